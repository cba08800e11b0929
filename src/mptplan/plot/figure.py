"""Pictures of results: the map and its costs, the guide's proposal, the search tree and the path."""

import math
from collections.abc import Sequence
from os import PathLike
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.colors import to_rgba
from matplotlib.figure import Figure, SubFigure
from matplotlib.layout_engine import ConstrainedLayoutEngine
from matplotlib.patches import Rectangle
from matplotlib.transforms import Affine2D, Transform
from numpy.typing import NDArray

from mptplan._runtime.files import replacing, require_writable
from mptplan.errors import InputError
from mptplan.feasibility.proof import Proof
from mptplan.geometry.segments import end_of
from mptplan.maps import Map
from mptplan.maps.frame import Frame
from mptplan.plot import elements
from mptplan.plot.elements import COLOURS, Window
from mptplan.plot.timeline import TIMELINE_INCHES, draw_timeline, require_trajectory
from mptplan.result import Result
from mptplan.robot import Robot

PLOT_SUFFIXES = (".png", ".jpg", ".jpeg", ".svg", ".pdf")
DOTS_PER_INCH = 130
MOST_PLOT_PIXELS = 1400
MOST_COLUMNS = 3
MOST_ARROWS = 600
MOST_KEYS_IN_A_ROW = 7
# A close-up of where a robot is stopped takes this share of a panel's shorter side. It is drawn only if it
# magnifies at least so many times.
CLOSE_UP_SHARE, LEAST_MAGNIFICATION = 0.42, 2.0


def require_plot_file(path: str | PathLike[str]) -> None:
    """Refuse a path that `save_plot` could not write, before any time goes into planning."""
    require_writable(path, PLOT_SUFFIXES)


def save_plot(
    path: str | PathLike[str],
    world: Map,
    robot: Robot,
    results: Result | Sequence[Result],
    *,
    titles: Sequence[str] | None = None,
    ends: Sequence[Sequence[float]] | None = None,
    trajectory: NDArray[np.float64] | None = None,
) -> None:
    """Draw one panel a result, in world coordinates. A tree needs `Planner(keep_tree=True)`.

    Keep-out zones are those of the planner that made the result. A result that was pickled has none.
    If an end is boxed in, the panel shows how far the robot can get and where it is stopped.

    Args:
        titles: One for each panel; by default its guide.
        ends: The start and the goal that were asked for; by default the ends of each path.
        trajectory: One result's rows. They are drawn over its path, with speed and steering below the map.
    """
    require_plot_file(path)
    results = [results] if isinstance(results, Result) else list(results)
    titles = [_default_title(result) for result in results] if titles is None else titles
    if not results or len(titles) != len(results):
        raise InputError(
            f"there are {len(results)} results and {len(titles)} titles; give one of each a panel"
        )
    if trajectory is not None:
        require_trajectory(trajectory, len(results))
    window = elements.known_window(world).fitting(MOST_PLOT_PIXELS)
    low, high = _limits(world, window, results, ends or ())
    is_timed = trajectory is not None and len(trajectory) > 1
    figure, panels, below = _lay_out(len(results), *(high - low).tolist(), has_timeline=is_timed)
    background = elements.map_image(world, window)
    for axes, result, title in zip(panels, results, titles, strict=True):
        axes.set(xlim=(low[0], high[0]), ylim=(low[1], high[1]), autoscale_on=False)
        _draw_cells(axes, world, window, background, result)
        _draw_search(axes, result)
        _draw_path(axes, robot, result, max(high - low))
        poses = dict(
            zip(("start", "goal"), ends or [*result.waypoints[:1], *result.waypoints[-1:]], strict=False)
        )
        if isinstance(proof := result.message, Proof):
            poses = {proof.end: proof.pose} | poses
            _draw_proof(axes, proof)
            _draw_close_up(axes, world, robot, result, proof, poses)
        _draw_stops(axes, result)
        # The start is drawn last, because on a lap the larger goal would hide it.
        for name, pose in sorted(poses.items()):
            _draw_end(axes, robot, pose, name)
        _label(axes, title, result)
    if trajectory is not None and below is not None:
        style: dict[str, Any] = {"color": COLOURS["trajectory"], "linewidth": 1.1, "zorder": 5.5}
        panels[0].plot(*trajectory[:, 1:3].T, label="trajectory", **style)
        draw_timeline(below, robot, trajectory)
    keys = _keys(panels)
    figure.legend(
        keys.values(),
        keys,
        loc="outside lower center",
        ncols=math.ceil(len(keys) / math.ceil(len(keys) / MOST_KEYS_IN_A_ROW)) if keys else 1,
        frameon=False,
        fontsize=9,
        columnspacing=1.2,
    )
    with replacing(path) as draft:
        figure.savefig(draft)


def _limits(
    world: Map, window: Window, results: list[Result], ends: Sequence[Sequence[float]]
) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """Return the corners of a view of the known cells, the paths, and the ends that are not far away."""
    left, right, bottom, top = window.extent
    corners = world.to_world([(left, bottom), (left, top), (right, bottom), (right, top)])
    reach = np.ptp(corners, axis=0).max()
    near = [pose[:2] for pose in ends if math.dist(pose[:2], corners.mean(axis=0)) < 2 * reach]
    points = np.vstack([corners, *near, *(result.poses(reach / 100)[:, :2] for result in results)])
    return points.min(axis=0) - reach / 100, points.max(axis=0) + reach / 100


def _lay_out(
    count: int, width: float, height: float, *, has_timeline: bool
) -> tuple[Figure, list[Axes], SubFigure | None]:
    columns = 1 if width > 2.5 * height else min(count, MOST_COLUMNS)
    rows = math.ceil(count / columns)
    inches = (8.5 if columns == 1 else 4.4) / max(width, height)
    size = max(columns * max(width * inches + 0.6, 3.4), 8.5), rows * (height * inches + 1.0) + 0.4
    figure = Figure(size, DOTS_PER_INCH, layout=ConstrainedLayoutEngine(h_pad=0.1, w_pad=0.1))
    if not has_timeline:
        return figure, [figure.add_subplot(rows, columns, index + 1) for index in range(count)], None
    figure.set_figheight(size[1] + TIMELINE_INCHES)
    grid = figure.add_gridspec(2, 1, height_ratios=(size[1] - 0.4, TIMELINE_INCHES))
    return figure, [figure.add_subfigure(grid[0]).add_subplot()], figure.add_subfigure(grid[1])


def _from_cells(axes: Axes, frame: Frame) -> Transform:
    x, y, yaw = frame.origin
    return Affine2D().scale(frame.resolution).rotate(yaw).translate(x, y) + axes.transData


def _draw_cells(
    axes: Axes, world: Map, window: Window, background: NDArray[np.uint8], result: Result
) -> None:
    frame = _from_cells(axes, world.frame)
    layers = elements.cost_layers(world, window, result)
    if result.probabilities is not None and result.region is not None:
        layers["probability"] = window.sample(result.probabilities)
        # A rim of zeros closes the outline where the region meets the window's edge.
        region = np.pad(window.sample(result.region), 1).view(np.uint8)
        extent = np.add(window.extent, np.multiply((-1, 1, -1, 1), window.stride))
        if region.any():
            axes.contour(
                region,
                [0.5],
                colors=COLOURS["region"],
                linewidths=0.9,
                origin="lower",
                extent=extent,
                transform=frame,
            )
            axes.plot([], [], color=COLOURS["region"], linewidth=0.9, label="region")
    for name in layers:
        axes.fill([], [], color=COLOURS[name], label=name)
    axes.imshow(elements.tinted(background, layers), origin="lower", extent=window.extent, transform=frame)


def _draw_search(axes: Axes, result: Result) -> None:
    if result.tree is not None and len(result.tree):
        # One line broken by NaN draws many times faster than a collection of lines.
        points = np.pad(result.tree, ((0, 0), (0, 2)), constant_values=np.nan).reshape(-1, 2)
        width = min(max(14 / math.sqrt(len(result.tree)), 0.35), 0.8)
        axes.plot(*points.T, color=COLOURS["tree"], linewidth=width, alpha=0.7, label="search tree")
    if len(result.headings):
        kept = np.random.default_rng(0).permutation(len(result.headings))[:MOST_ARROWS]
        x, y, yaw = result.headings[kept].T
        size: dict[str, Any] = {
            "units": "inches",
            "scale_units": "inches",
            "scale": 10,
            "width": 0.009,
            "headwidth": 4.5,
        }
        axes.quiver(
            x, y, np.cos(yaw), np.sin(yaw), color=COLOURS["heading"], pivot="middle", zorder=2.5, **size
        )
        axes.plot(
            [],
            [],
            color=COLOURS["heading"],
            linestyle="",
            marker=r"$\rightarrow$",
            markersize=11,
            label="headings",
        )


def _draw_path(axes: Axes, robot: Robot, result: Result, span: float) -> None:
    if not len(result.waypoints):
        return
    x, y, _ = result.poses(span / 500).T
    axes.plot(x, y, color="white", linewidth=3.6, alpha=0.8, solid_capstyle="round", zorder=3)
    axes.plot(x, y, color=COLOURS["path"], linewidth=2, solid_capstyle="round", zorder=5, label="path")
    if robot.has_heading:
        _draw_robots(axes, robot, elements.spaced_poses(robot, result), COLOURS["path"])


def _draw_proof(axes: Axes, proof: Proof) -> None:
    squares, frame = proof.area
    colour, (rows, cols) = to_rgba(COLOURS["reachable"], 0.55), squares.shape
    image = np.where(squares[..., None], colour, (*colour[:3], 0.0))
    axes.imshow(image, origin="lower", extent=(0, cols, 0, rows), transform=_from_cells(axes, frame))
    axes.fill([], [], color=colour, label="reachable" if proof.end == "start" else "leads to the goal")
    style: dict[str, Any] = {"color": COLOURS["stopped"], "markeredgecolor": "white", "linestyle": ""}
    axes.plot(*proof.place, marker="X", markersize=13, zorder=5.5, label="stopped", **style)


def _draw_close_up(
    axes: Axes, world: Map, robot: Robot, result: Result, proof: Proof, ends: dict[str, Sequence[float]]
) -> None:
    """Magnify the place that stops the robot, in the corner of the panel that hides least."""
    low, high = np.array([axes.get_xlim(), axes.get_ylim()]).T
    side, place = CLOSE_UP_SHARE * min(high - low), np.array(proof.place)
    half = max(2 * robot.reach + (robot.turning_radius or 0.0), 12 * world.resolution)
    if side < LEAST_MAGNIFICATION * 2 * half:
        return
    shown = np.array([place, *(pose[:2] for pose in ends.values())])
    corners = [np.array([x, y]) for x in (low[0], high[0] - side) for y in (low[1], high[1] - side)]
    area = proof.area.frame.to_world(np.argwhere(proof.area.squares)[:, ::-1])

    def hidden(corner: NDArray[np.float64]) -> tuple[int, int, float]:
        marks, squares = (abs(points - corner - side / 2).max(axis=1) for points in (shown, area))
        return int((marks < side / 2 + half).sum()), int((squares < side / 2).sum()), -marks.min()

    corner = min(corners, key=hidden)
    inset = axes.inset_axes((corner[0], corner[1], side, side), transform=axes.transData, zorder=8)
    (left, bottom), (right, top) = place - half, place + half
    inset.set(xlim=(left, right), ylim=(bottom, top), xticks=[], yticks=[], autoscale_on=False)
    inset.set_facecolor(COLOURS["unknown"])
    cell = np.array([world.to_grid(proof.place)[:2]])
    window = Window(*world.frame.cells_near(cell, math.sqrt(2) * half / world.resolution)).fitting(
        MOST_PLOT_PIXELS
    )
    _draw_cells(inset, world, window, elements.map_image(world, window), result)
    _draw_proof(inset, proof)
    for name, pose in ends.items():
        _draw_end(inset, robot, pose, name)
    inset.spines[:].set(color=COLOURS["stopped"], linewidth=1.2)
    axes.add_patch(
        Rectangle((left, bottom), 2 * half, 2 * half, fill=False, color=COLOURS["stopped"], zorder=7)
    )


def _default_title(result: Result) -> str:
    return f"{result.robot.motion.capitalize()} robot" if result.guide == "none" else f"Guide: {result.guide}"


def _draw_stops(axes: Axes, result: Result) -> None:
    if ends := [end_of(leg) for leg in result._legs[:-1] if len(leg)]:
        x, y, _ = result._frame.to_world(np.array(ends)).T
        axes.plot(
            x, y, "D", markersize=5, color=COLOURS["goal"], markeredgecolor="white", zorder=6, label="stop"
        )


def _draw_end(axes: Axes, robot: Robot, pose: Sequence[float], name: str) -> None:
    if len(pose) > 2 or not robot.has_heading:
        _draw_robots(axes, robot, np.array([(*pose, 0.0)[:3]]), COLOURS[name])
    marker, size = ("o", 7) if name == "start" else ("*", 13)
    style: dict[str, Any] = {
        "color": COLOURS[name],
        "markeredgecolor": "white",
        "markeredgewidth": 0.8,
        "linestyle": "",
    }
    axes.plot(*pose[:2], marker=marker, markersize=size, zorder=6, label=name, **style)


def _draw_robots(axes: Axes, robot: Robot, poses: NDArray[np.float64], colour: str) -> None:
    bodies = list(elements.placed(elements.outline(robot), poses))
    axes.add_collection(
        PolyCollection(bodies, facecolors=(colour, 0.16), edgecolors=colour, linewidths=0.7, zorder=4)
    )
    if robot.has_heading:
        noses = list(elements.placed(elements.nose(robot), poses))
        axes.add_collection(PolyCollection(noses, facecolors=colour, linewidths=0, zorder=4))


def _label(axes: Axes, title: str, result: Result) -> None:
    # Dollar signs in a title would otherwise start a formula.
    axes.set_title(
        title,
        loc="left",
        fontsize=11,
        fontweight="bold",
        color=COLOURS["wall"],
        pad=20,
        parse_math=False,
        usetex=False,
    )
    axes.annotate(
        elements.summary(result),
        (0, 1),
        (0, 6),
        "axes fraction",
        "offset points",
        fontsize=9,
        color=COLOURS["text"],
    )
    axes.set_facecolor(COLOURS["unknown"])
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_formatter("{x:.10g} m")
    axes.tick_params(labelsize=8, length=2, colors=COLOURS["text"])
    axes.spines[:].set_visible(False)


def _keys(panels: list[Axes]) -> dict[str, Artist]:
    """Return the legend's entries: whatever any panel shows, once."""
    return {str(line.get_label()): line for axes in panels for line in axes.get_legend_handles_labels()[0]}
