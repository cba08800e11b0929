"""The learned guide: a Motion Planning Transformer proposes the region, and a car's headings in it."""

import functools
import math
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from mptplan._runtime.jit import kernel
from mptplan.guides import features
from mptplan.guides.features import GOAL_CHANNEL, LINKS, NEIGHBOURS, OWN, START_CHANNEL, View
from mptplan.guides.model import Floats, load_model
from mptplan.guides.model_file import ModelSource
from mptplan.guides.proposal import Proposal
from mptplan.planners.region import REGION_THRESHOLD
from mptplan.robot import CARS
from mptplan.scene.query import Query
from mptplan.scene.roadmap import Roadmap
from mptplan.scene.scene import Scene
from mptplan.scene.tiles import TILE

# The network is sure of a route once pixels of this chance join the two ends, and then it stops. Two routes
# of like length stay in doubt, so from this pass on it also stops if the region joins the ends.
SURE, SETTLED_PASS = 0.7, 3
# Training calibrates each pass, but whether the network became sure is further evidence. So the log-odds get
# a slope and a shift for either case, which logistic regression fitted on 1,376 queries in generated worlds.
CALIBRATION = {True: (1.23, -0.53), False: (0.81, -0.27)}
# A model of version 1 does not give chances, and is read as the release that trained it did.
VERSION_1_READING = {True: (1.0, math.log(8)), False: (1.0, math.log(30))}
# Where the network is not sure, the region keeps every pixel that has this share of the odds of the weakest
# pixel on the likeliest route. Those odds are found by halving a range of their logarithm a few times.
KEPT_ODDS, LEAST_LOG_ODDS, HALVINGS = 1 / 8, -16.0, 8
# A pixel that the region keeps despite a lower chance has the threshold as its value, plus this share of its
# chance. So the values from the threshold up to HIGHEST_RAISED are those pixels', in their order.
RAISED_SCALE = 0.01
HIGHEST_RAISED = REGION_THRESHOLD / (1 - RAISED_SCALE)
KEPT_VIEWS = 16

# Says whether a mask of pixels joins the start to the goal.
JoinTest = Callable[[NDArray[np.bool_]], bool]


class TransformerGuide:
    name = "mpt"

    def __init__(self, scene: Scene, model: ModelSource | None = None) -> None:
        self._model = load_model(model)
        self._model.file.require_motion(scene.robot.motion)
        self._draw = functools.lru_cache(KEPT_VIEWS)(functools.partial(draw_view, scene.roadmap))

    def propose(self, query: Query) -> Proposal:
        scene, start_piece, goal_piece = query.scene, query.start_entry[0], query.goal_entry[0]
        piece = start_piece if start_piece >= 0 else goal_piece
        if piece < 0:
            return Proposal(np.zeros((1, 1), np.float32), TILE)
        view, blank = self._draw(scene.roadmap.components[0].item(piece))
        start = features.pixel_of(scene.roadmap, view, start_piece, query.start)
        goal = features.pixel_of(scene.roadmap, view, goal_piece, query.goal)
        image = blank.copy()
        image[START_CHANNEL].flat[start] = image[GOAL_CHANNEL].flat[goal] = 1
        vector = features.describe_query(view, scene.robot, scene.world.resolution, query.start, query.goal)

        stack = np.empty(image[0].size, np.int32)

        def joins(pixels: NDArray[np.bool_]) -> bool:
            return pixels_join(view.tiles, pixels, start, goal, stack)

        probability, heading, is_sure = self._infer(image, vector, joins, query.is_over)
        if self._model.gives_chances:
            # Pixels that join the ends may still leave a car no room to turn.
            has_route = is_sure and scene.robot.motion not in CARS
            kept = probability >= (REGION_THRESHOLD if has_route else least_kept(probability, joins))
            chances = _rescaled(probability, *CALIBRATION[is_sure])
            values = np.where(kept, np.maximum(chances, REGION_THRESHOLD + RAISED_SCALE * chances), chances)
        else:
            values = _rescaled(probability, *VERSION_1_READING[is_sure])
        anchors = np.empty_like(probability)
        paint_anchors(view.tiles, view.merged_pieces, values, anchors)
        headings = None if scene.robot.motion == "holonomic" else heading.transpose(1, 2, 0).copy()
        return Proposal(anchors, view.tile, view.row, view.col, headings)

    def _infer(
        self, image: Floats, vector: Floats, joins: JoinTest, is_over: Callable[[], bool]
    ) -> tuple[Floats, Floats, bool]:
        """Run passes. Return each pixel's probability and heading, and whether the network became sure."""
        gives_chances, unsure = self._model.gives_chances, []
        for probability, heading in self._model.passes(image, vector):
            if joins(probability >= SURE):
                return probability, heading, True
            unsure.append(probability)
            if gives_chances and len(unsure) >= SETTLED_PASS and joins(probability >= REGION_THRESHOLD):
                return probability, heading, False
            if is_over():
                break
        # The passes may disagree, so the answer keeps every route that the later ones considered.
        later = np.stack(unsure[len(unsure) // 2 :])
        return later.mean(axis=0) if gives_chances else later.max(axis=0), heading, False


def chances_of(values: Floats) -> Floats:
    """Return the chances behind a proposal's values, undoing the raising of those that the region keeps."""
    is_raised = (values >= REGION_THRESHOLD) & (values < HIGHEST_RAISED)
    return np.where(is_raised, (values - REGION_THRESHOLD) / RAISED_SCALE, values)


def least_kept(probability: Floats, joins: JoinTest) -> float:
    """Return a threshold that keeps the likeliest route, and any route that is nearly as likely."""
    low, high = LEAST_LOG_ODDS, math.log(SURE / (1 - SURE))
    for _ in range(HALVINGS):
        middle = (low + high) / 2
        low, high = (middle, high) if joins(probability >= 1 / (1 + math.exp(-middle))) else (low, middle)
    return 1 / (1 + math.exp(-low) / KEPT_ODDS)


@np.errstate(all="ignore")  # A broken model may give any number.
def _rescaled(probability: Floats, slope: float, shift: float) -> Floats:
    """Multiply the log-odds by `slope`, and add `shift`."""
    return np.reciprocal(1 + math.exp(-shift) * (1 / probability - 1) ** slope)


def draw_view(roadmap: Roadmap, component: int) -> tuple[View, Floats]:
    view = features.view_component(roadmap, component)
    return view, features.image_of(view)


@kernel
def pixels_join(
    tiles: NDArray[np.uint8], unseen: NDArray[np.bool_], start: int, goal: int, stack: NDArray[np.int32]
) -> bool:
    """Return whether links lead from start to goal through the pixels in `unseen`, which this clears."""
    cols = tiles.shape[2]
    stack[0], stacked = start, 1
    unseen[start // cols, start % cols] = False
    while stacked:
        stacked -= 1
        if stack[stacked] == goal:
            return True
        row, col = divmod(stack[stacked], cols)
        for bit in range(len(NEIGHBOURS)):
            next_col, next_row = col + NEIGHBOURS[bit][0], row + NEIGHBOURS[bit][1]
            if tiles[LINKS, row, col] >> bit & 1 and unseen[next_row, next_col]:
                unseen[next_row, next_col], stack[stacked] = False, next_row * cols + next_col
                stacked += 1
    return False


@kernel
def paint_anchors(
    tiles: NDArray[np.uint8],
    merged_pieces: NDArray[np.int32],
    probability: Floats,
    anchors: Floats,
) -> None:
    """Give each tile the highest probability among its pieces.

    A tight path also clips tiles that hold no free cell centre, so those follow their neighbours.
    """
    rows, cols = anchors.shape
    for row in range(rows):
        for col in range(cols):
            reach, best = 0 if tiles[OWN, row, col] else 1, 0.0
            for near_row in range(max(row - reach, 0), min(row + reach + 1, rows)):
                for near_col in range(max(col - reach, 0), min(col + reach + 1, cols)):
                    if tiles[OWN, near_row, near_col]:
                        best = max(best, probability[near_row, near_col])
            anchors[row, col] = best
    for index in range(len(merged_pieces)):
        own, joined = divmod(merged_pieces[index, 0], cols), divmod(merged_pieces[index, 1], cols)
        anchors[own] = max(anchors[own], probability[joined])
