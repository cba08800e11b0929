"""Putting a set of queries to an outside program, and checking its paths."""

import logging
import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from mptplan.bench.outcomes.outcome import PEER_NAME, Outcome
from mptplan.bench.outcomes.paths import count_cusps, joins_ends, overlap_fault
from mptplan.bench.outcomes.peer_program import PeerAnswer, PeerError, running_peer
from mptplan.bench.outcomes.query_sets import QuerySet
from mptplan.bench.outcomes.shared_maps import Inflation

# How often a peer is started for one map, before its remaining queries count as failed.
MOST_PEER_STARTS = 3
# In cells. Checking a longer path could take minutes.
LONGEST_PEER_PATH = 1e6

logger = logging.getLogger("mptplan")


class Peer(NamedTuple):
    command: Sequence[str]
    # The kind of map that both sides plan on.
    map_kind: str
    # Seconds to wait for an answer, beyond the time limit.
    patience: float


def peer_outcomes(
    suite: str, query_set: QuerySet, inflation: Inflation, peer: Peer, time_limit: float
) -> list[Outcome]:
    """Return none if the peer cannot plan for this robot. A peer that fails on a query is started again."""
    world, blanks = query_set.world, Outcome.blanks(suite, query_set, PEER_NAME)
    ends = np.nan_to_num([[world.to_grid(pose) for pose in query] for query in query_set.queries])
    metres_per_unit = np.array([world.resolution, world.resolution, 1.0])
    answers: list[PeerAnswer] = []
    preparing = math.nan
    for starts in range(1, MOST_PEER_STARTS + 1):
        is_ready = False
        try:
            with running_peer(peer.command, peer.patience) as program:
                if (seconds := program.prepare(world, query_set.robot, inflation)) is None:
                    return []
                is_ready, preparing = True, seconds
                for query in ends[len(answers) :]:
                    answers.append(program.plan(query * metres_per_unit, time_limit))
        except PeerError as error:
            stage = f"on query {len(answers)} of" if is_ready else "while preparing"
            logger.warning("The peer failed (%s) %s %s: %s.", error.status, stage, query_set.source, error)
            lost = 1 if is_ready and starts < MOST_PEER_STARTS else len(ends) - len(answers)
            answers += [PeerAnswer(error.status, math.nan, np.empty((0, 3)))] * lost
        if len(answers) == len(ends):
            break

    outcomes = []
    for blank, query, answer in zip(blanks, ends, answers, strict=True):
        outcome = blank._replace(status=answer.status, seconds=answer.seconds, preparing_seconds=preparing)
        poses = answer.poses / metres_per_unit
        outcomes.append(_with_path(outcome, query_set, poses, query) if len(poses) else outcome)
    return outcomes


def _with_path(outcome: Outcome, query_set: QuerySet, poses: np.ndarray, ends: np.ndarray) -> Outcome:
    world, robot = query_set.world, query_set.robot
    if not joins_ends(world, robot, poses, ends):
        return outcome._replace(status="wrong_ends", faults="the path does not join the start to the goal")
    length = float(np.hypot(*np.diff(poses[:, :2], axis=0).T).sum())
    if length > LONGEST_PEER_PATH:
        return outcome._replace(
            status="nonsense", faults=f"the path is over {LONGEST_PEER_PATH:,.0f} cells long"
        )
    return outcome._replace(
        length=length * world.resolution,
        cusps=count_cusps(robot, poses),
        faults=overlap_fault(world, robot, poses),
    )
