"""The paper's figures. Each shows the longest query on a scenario's first world, however it turns out."""

from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from mptplan import Map, Result
from mptplan._runtime.files import replacing
from mptplan.bench.paper.entries import Entry
from mptplan.bench.paper.letter_values import letter_value_figure
from mptplan.bench.paper.protocol import Runner
from mptplan.bench.paper.scenarios import CAR_SCENARIO, FOREST, MAZE, Case, Scenario, solve_as_expert
from mptplan.bench.paper.shards import Shard
from mptplan.bench.paper.tables import BY_AREA, Rows, size_name
from mptplan.plot import elements
from mptplan.plot.elements import COLOURS
from mptplan.plot.figure import DOTS_PER_INCH, save_plot

OUTSIDE_SHADE = 0.72


class Picture(NamedTuple):
    title: str
    caption: str
    path: Path


class Example:
    def __init__(self, shard: Shard) -> None:
        self._shard, self.scenario = shard, shard.scenario
        self.world = shard.scenario.world(shard.seed, 0)
        on_world = (case for case in shard.cases if case.world_number == 0)
        self.case: Case = max(on_world, key=lambda case: case.expert_length)

    def expert(self) -> Result:
        solved = solve_as_expert(self.scenario, self._shard.seed, 0, self._shard.time_limit)
        return next(islice(solved, self.case.number, None))[2]

    def plan(self, entry: Entry) -> Result:
        runner = Runner(entry, self.scenario, self.world, self._shard.time_limit, keep_tree=True)
        return runner.plan(self.case)[0]


def paper_figures(folder: Path, drawn: Sequence[Shard], rows: dict[str, Rows]) -> Iterator[Picture]:
    examples = {shard.scenario.name: Example(shard) for shard in drawn if shard.numbers.start == 0}

    def shown(scenarios: Sequence[Scenario], entry: Entry) -> list[Example]:
        return [examples[each.name] for each in scenarios if each.name in examples and entry.runs_in(each)]

    entries = {entry.label: entry for lines in rows.values() for entry, _ in lines}.values()
    strict = [entry for entry in entries if _is_featured(entry)]
    for number, entry in enumerate(strict, start=1):
        if panels := shown((FOREST, MAZE), entry):
            yield Picture(
                f"From expert to plan: {entry.label}",
                "From the dot to the star: the expert's path, the guide's probabilities, and the search tree "
                "confined to the region. Grey lies outside it.",
                _saved(_three_panels(panels, entry), folder / f"three-panels-{number}.png"),
            )
    for scenario, name in ((FOREST, "forests"), (MAZE, "mazes"), (CAR_SCENARIO, "the Dubins car")):
        if scenario.name in rows:
            figure = letter_value_figure(name[0].upper() + name[1:], rows[scenario.name])
            yield Picture(
                f"Time and vertices: {name}",
                "Solved queries. The line is the median and the thickest box holds the middle half. "
                "Each thinner box takes in half of what is left.",
                _saved(figure, folder / f"letter-values-{scenario.name}.png"),
            )
    for number, entry in enumerate(strict, start=1):
        if len(panels := shown(BY_AREA, entry)) > 1:
            yield Picture(
                f"Maps of several sizes: {entry.label}",
                "One guide on every size, drawn to one scale. Grey lies outside the region.",
                _saved(_sizes(panels, entry), folder / f"map-sizes-{number}.png"),
            )
    if CAR_SCENARIO.name in rows:
        caption = "Trees are drawn with straight edges, though the car drives curves. Times are wall-clock."
        cars = [entry for entry, _ in rows[CAR_SCENARIO.name]]
        yield Picture(
            "Car paths", caption, _cars(examples[CAR_SCENARIO.name], cars, folder / "car-paths.png")
        )


def _is_featured(entry: Entry) -> bool:
    """Whether it is the strict RRT* of a transformer or of the user's own guide."""
    method = entry.method
    is_control = method.guide in ("none", "unet", "geodesic")
    return method.algorithm == "rrtstar" and not (method.explore or is_control)


def _three_panels(examples: list[Example], entry: Entry) -> Figure:
    figure = Figure((11.5, 3.85 * len(examples)), layout="constrained")
    for example, panels in zip(examples, figure.subplots(len(examples), 3, squeeze=False), strict=True):
        expert, result = example.expert(), example.plan(entry)
        _draw_map(panels[0], example, f"Expert: {_outcome(expert)}", _pixels(example.world))
        _draw_search(panels[0], expert)
        _draw_map(panels[1], example, "Probability", _pixels(example.world))
        assert result.probabilities is not None
        heat = np.ma.masked_where(example.world.blocked, result.probabilities)
        image = panels[1].imshow(
            heat, "YlOrBr", vmin=0, vmax=1, origin="lower", extent=_extent(example.world)
        )
        figure.colorbar(image, ax=panels[1], shrink=0.8, pad=0.02)
        _draw_masked_plan(panels[2], example, "Masked plan", result)
    return figure


def _sizes(examples: list[Example], entry: Entry) -> Figure:
    widths = [example.world.shape[1] for example in examples]
    figure = Figure((13, 0.6 + 12.5 * max(widths) / sum(widths)), layout="constrained")
    for example, axes in zip(examples, figure.subplots(1, len(widths), width_ratios=widths), strict=True):
        _draw_masked_plan(axes, example, size_name(example.scenario), example.plan(entry), ":\n")
        axes.set_anchor("S")
    return figure


def _cars(example: Example, entries: list[Entry], path: Path) -> Path:
    kept = [entry for entry in entries if entry.label != "Geodesic-RRT*-EE"] or entries
    results, ends = [example.plan(entry) for entry in kept], (example.case.start, example.case.goal)
    save_plot(
        path, example.world, CAR_SCENARIO.robot, results, titles=[entry.label for entry in kept], ends=ends
    )
    return path


def _draw_masked_plan(axes: Axes, example: Example, title: str, result: Result, colon: str = ": ") -> None:
    assert result.region is not None
    shade = np.where(result.region, 1.0, OUTSIDE_SHADE)[..., None]
    _draw_map(
        axes, example, title + colon + _outcome(result), (shade * _pixels(example.world)).astype(np.uint8)
    )
    _draw_search(axes, result)


def _draw_map(axes: Axes, example: Example, title: str, pixels: np.ndarray) -> None:
    axes.imshow(pixels, origin="lower", extent=_extent(example.world))
    axes.set_title(title, loc="left", fontsize=10)
    axes.set(xticks=[], yticks=[], autoscale_on=False)
    for pose, name, marker, size in (
        (example.case.start, "start", "o", 8),
        (example.case.goal, "goal", "*", 14),
    ):
        axes.plot(*pose[:2], marker, color=COLOURS[name], markeredgecolor="white", markersize=size, zorder=3)


def _draw_search(axes: Axes, result: Result) -> None:
    if result.tree is not None:
        edges = np.pad(result.tree, ((0, 0), (0, 2)), constant_values=np.nan).reshape(-1, 2)
        axes.plot(*edges.T, color=COLOURS["tree"], linewidth=0.4)
    axes.plot(*result.waypoints[:, :2].T, color=COLOURS["path"], linewidth=1.8)


def _outcome(result: Result) -> str:
    length = f"{result.length:.1f} m" if len(result.waypoints) else "no path"
    return f"{length}, {result.vertices:,} vertices"


def _pixels(world: Map) -> np.ndarray:
    return elements.map_image(world, elements.known_window(world))


def _extent(world: Map) -> tuple[float, float, float, float]:
    rows, cols = world.shape
    return 0, cols * world.resolution, 0, rows * world.resolution


def _saved(figure: Figure, path: Path) -> Path:
    with replacing(path) as draft:
        figure.savefig(draft, dpi=DOTS_PER_INCH)
    return path
