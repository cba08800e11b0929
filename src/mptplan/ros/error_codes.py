"""Why a request got no path, in the terms of Nav2's error codes."""

import logging

from mptplan import InputError, Status

logger = logging.getLogger("mptplan")

CODE_OF_STATUS = {
    Status.NO_PATH: "NO_VALID_PATH",
    Status.TIMEOUT: "TIMEOUT",
    # Nav2 has no code for a goal that was cancelled or pre-empted.
    Status.CANCELLED: "NONE",
    Status.START_OUTSIDE: "START_OUTSIDE_MAP",
    Status.GOAL_OUTSIDE: "GOAL_OUTSIDE_MAP",
    Status.START_BLOCKED: "START_OCCUPIED",
    Status.GOAL_BLOCKED: "GOAL_OCCUPIED",
}


class PlanningError(Exception):
    """`code` names a constant of the action's result, because each action numbers them differently."""

    def __init__(self, code: str, message: str) -> None:
        super().__init__(message)
        self.code = code


def describe(error: Exception) -> str:
    """Return an error's message for a client. An error that was not foreseen is logged with its traceback."""
    if isinstance(error, (InputError, PlanningError)):
        return str(error)
    logger.error("Unexpected error", exc_info=error)
    return repr(error)


def require_fresh(name: str, age: float, max_age: float, code: str) -> None:
    """Refuse data that is too old, or dated so far ahead that the clocks must differ."""
    if abs(age) > max_age:
        raise PlanningError(
            code,
            f"{name} is {age:.1f} s old, and the limit is {max_age:g} s; check its publisher, and that every "
            "node has the same use_sim_time",
        )
