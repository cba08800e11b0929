"""Why a request got no path, in the terms of Nav2's error codes."""

from mptplan.status import Status

CODES = {
    Status.NO_PATH: "NO_VALID_PATH",
    Status.TIMEOUT: "TIMEOUT",
    # Nav2 has no code for a goal that was cancelled or pre-empted: that is nobody's fault.
    Status.CANCELLED: "NONE",
    Status.START_OUTSIDE: "START_OUTSIDE_MAP",
    Status.GOAL_OUTSIDE: "GOAL_OUTSIDE_MAP",
    Status.START_BLOCKED: "START_OCCUPIED",
    Status.GOAL_BLOCKED: "GOAL_OCCUPIED",
}


class Refusal(Exception):
    """`code` names a constant of the action's result, because each action numbers them differently."""

    def __init__(self, code: str, message: str) -> None:
        super().__init__(message)
        self.code = code


def require_fresh(name: str, age: float, max_age: float, code: str) -> None:
    """Refuse data that is too old, or dated so far ahead that the clocks must differ."""
    if abs(age) > max_age:
        raise Refusal(
            code,
            f"{name} is {age:.1f} s old, and the limit is {max_age:g} s; check its publisher, and that every "
            "node has the same use_sim_time",
        )
