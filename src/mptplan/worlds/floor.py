"""Turning boxes that tile a floor into walled spaces joined by doors."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from mptplan.worlds.canvas import FREE_PIXEL, Canvas
from mptplan.worlds.layout import Box
from mptplan.worlds.scalar_random import ScalarRandom

_NARROWEST_OPENING = 12


class FloorStyle(NamedTuple):
    wall: float  # Thickness in cells.
    door: float  # Usual width in cells.
    spare_doors: float  # The chance of a door that is not needed to join the floor up.
    open_plan: float  # The chance that a door takes up its whole wall.


def draw_floor(
    random: ScalarRandom, canvas: Canvas, corridors: Sequence[Box], rooms: Sequence[Box], style: FloorStyle
) -> list[Box]:
    """Carve the largest group of spaces that doors can join, and return the doorways.

    Rooms prefer to open on corridors.
    """
    spaces = [*corridors, *rooms]
    groups = list(range(len(spaces)))

    def group_of(space: int) -> int:
        while groups[space] != space:
            groups[space] = groups[groups[space]]
            space = groups[space]
        return space

    def count_rooms(pair: tuple[int, int]) -> int:
        return (pair[0] >= len(corridors)) + (pair[1] >= len(corridors))

    pairs = _find_neighbours(spaces, style.wall + min(style.door, _NARROWEST_OPENING))
    random.shuffle(pairs)
    doors = []
    for pair in sorted(pairs, key=count_rooms):
        first, second = pair
        is_junction = count_rooms(pair) == 0
        first_group, second_group = group_of(first), group_of(second)
        if first_group != second_group or is_junction or random.chance(style.spare_doors):
            groups[first_group] = second_group
            is_open = is_junction or random.chance(style.open_plan)
            width = np.inf if is_open else style.door * random.uniform(1.0, 1.4)
            doors.append((first, _place_door(random, spaces[first], spaces[second], width, style.wall)))

    main_group, _ = Counter(map(group_of, range(len(spaces)))).most_common(1)[0]
    for space, opening in [*enumerate(box.inset(style.wall / 2) for box in spaces), *doors]:
        if group_of(space) == main_group:
            canvas.box(opening, FREE_PIXEL)
    return [doorway for space, doorway in doors if group_of(space) == main_group]


def _find_neighbours(spaces: Sequence[Box], least_contact: float) -> list[tuple[int, int]]:
    """Return pairs of spaces where the second adjoins the right or the top of the first."""
    left, bottom, right, top = np.array(spaces).T
    pairs: list[tuple[int, int]] = []
    for ends, starts, low, high in ((right, left, bottom, top), (top, bottom, left, right)):
        first, second = np.nonzero(ends.round(3)[:, None] == starts.round(3))
        contact = np.minimum(high[first], high[second]) - np.maximum(low[first], low[second])
        enough = contact >= least_contact
        pairs += zip(first[enough].tolist(), second[enough].tolist(), strict=True)
    return pairs


def _place_door(random: ScalarRandom, first: Box, second: Box, width: float, wall: float) -> Box:
    shared = first.overlap(second)
    room = max(shared.width, shared.height) - wall
    width = min(width, room)
    shift, depth = random.uniform(-0.5, 0.5) * (room - width), wall + 4
    if shared.width > shared.height:
        return Box.around(shared.centre + shift, width, depth)
    return Box.around(shared.centre + shift * 1j, depth, width)
