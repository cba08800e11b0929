"""The learned guide: a Motion Planning Transformer proposes the region, and a car's headings in it."""

import functools
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from mptplan._runtime.jit import kernel
from mptplan.guides import features
from mptplan.guides.features import GOAL_CHANNEL, LINKS, NEIGHBOURS, OWN, START_CHANNEL, View
from mptplan.guides.model import Floats, load_model
from mptplan.guides.model_file import ModelSource
from mptplan.guides.proposal import Proposal
from mptplan.scene.query import Query
from mptplan.scene.roadmap import Roadmap
from mptplan.scene.scene import Scene
from mptplan.scene.tiles import TILE

# The network stops once pixels this probable join the two ends. Until it is sure of a route, it spreads a
# lower probability over all that it has not ruled out.
SURE = 0.7
# A missed route costs far more than a wide region, so the network's odds are raised by these factors.
SURE_ODDS, UNSURE_ODDS = 8.0, 30.0
KEPT_VIEWS = 16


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

        probability, heading, odds = self._infer(view, image, vector, start, goal, query.is_over)
        anchors = np.empty_like(probability)
        paint_anchors(view.tiles, view.merged_pieces, probability, odds, anchors)
        headings = None if scene.robot.motion == "holonomic" else heading.transpose(1, 2, 0).copy()
        return Proposal(anchors, view.tile, view.row, view.col, headings)

    def _infer(
        self, view: View, image: Floats, vector: Floats, start: int, goal: int, is_over: Callable[[], bool]
    ) -> tuple[Floats, Floats, float]:
        """Run passes until the network is sure. Return its answer, and the factor for the answer's odds."""
        stack, unsure = np.empty(image[0].size, np.int32), []
        for probability, heading in self._model.passes(image, vector):
            if pixels_join(view.tiles, probability >= SURE, start, goal, stack):
                return probability, heading, SURE_ODDS
            unsure.append(probability)
            if is_over():
                break
        # The passes disagree, so the region keeps every route that the later ones considered.
        return np.max(unsure[len(unsure) // 2 :], axis=0), heading, UNSURE_ODDS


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
    odds: float,
    anchors: Floats,
) -> None:
    """Give each tile the highest probability among its pieces, and multiply its odds.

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
    for row in range(rows):
        for col in range(cols):
            anchors[row, col] *= odds / (1 + (odds - 1) * anchors[row, col])
