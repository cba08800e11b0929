from enum import StrEnum


class Status(StrEnum):
    """Why planning stopped. `no_path` is a proof; a search that merely failed says `timeout`."""

    SOLVED = "solved"
    NO_PATH = "no_path"
    TIMEOUT = "timeout"
    CANCELLED = "cancelled"
    START_OUTSIDE = "start_outside"
    GOAL_OUTSIDE = "goal_outside"
    START_BLOCKED = "start_blocked"
    GOAL_BLOCKED = "goal_blocked"


def no_way_through(has_zones: bool = False, has_margin: bool = False) -> str:
    """Return the message for a start and a goal that free space does not join."""
    walls = "a wall or a keep-out zone" if has_zones else "a wall"
    robot = "the robot and its margin" if has_margin else "the robot"
    return f"every way to the goal is closed by {walls}, or is too narrow for {robot}"


MESSAGES = {
    Status.SOLVED: "found a path",
    Status.NO_PATH: no_way_through(),
    Status.TIMEOUT: "the search found no path, but could not prove that there is none",
    Status.CANCELLED: "the caller cancelled the search",
    Status.START_OUTSIDE: "the start lies outside the map",
    Status.GOAL_OUTSIDE: "the goal lies outside the map",
    Status.START_BLOCKED: "at the start the robot overlaps an obstacle, unknown space or the map's edge",
    Status.GOAL_BLOCKED: "at the goal the robot overlaps an obstacle, unknown space or the map's edge",
}
