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
