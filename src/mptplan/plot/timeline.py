"""A trajectory's speed and steering against time."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import SubFigure
from numpy.typing import NDArray

from mptplan.errors import InputError
from mptplan.plot.elements import COLOURS
from mptplan.robot import Robot
from mptplan.trajectory.timing import TRAJECTORY_COLUMNS

TIMELINE_INCHES = 2.8


def require_trajectory(rows: object, results: int) -> None:
    if not (results == 1 and isinstance(rows, np.ndarray) and rows.shape[1:] == (len(TRAJECTORY_COLUMNS),)):
        raise InputError(
            "a plot shows a trajectory for one result only; give that result's trajectory(limits)"
        )


def draw_timeline(figure: SubFigure, robot: Robot, trajectory: NDArray[np.float64]) -> None:
    """Draw the speed above the steering: a car's curvature, or another robot's turn rate."""
    columns = dict(zip(TRAJECTORY_COLUMNS, trajectory.T, strict=True))
    above = figure.add_subplot(2, 1, 1)
    below = figure.add_subplot(2, 1, 2, sharex=above)
    _draw_series(above, columns["time"], columns["speed"], "Speed, m/s")
    if robot.motion == "holonomic" and robot.footprint is not None:
        for name, colour in (("forward", "start"), ("sideways", "goal")):
            above.plot(
                columns["time"], columns[f"{name}_speed"], color=COLOURS[colour], linewidth=0.9, label=name
            )
        above.legend(
            loc="lower right", bbox_to_anchor=(1, 1), ncols=2, frameon=False, fontsize=8, borderpad=0
        )
    if robot.turning_radius is None:
        _draw_series(below, columns["time"], columns["turn_rate"], "Turn rate, rad/s")
    else:
        _draw_series(below, columns["time"], columns["curvature"], "Steering as curvature, 1/m")
    above.tick_params(labelbottom=False)
    below.xaxis.set_major_formatter("{x:.10g} s")


def _draw_series(axes: Axes, time: NDArray[np.float64], values: NDArray[np.float64], title: str) -> None:
    axes.axhline(0, color=COLOURS["text"], linewidth=0.6)
    axes.plot(time, values, color=COLOURS["trajectory"], linewidth=1.6)
    axes.set_title(title, loc="left", fontsize=9, color=COLOURS["text"])
    axes.grid(color=COLOURS["unknown"])
    axes.margins(x=0, y=0.1)
    axes.tick_params(labelsize=8, length=0, colors=COLOURS["text"])
    axes.spines[:].set_visible(False)
