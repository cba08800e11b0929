"""Preparing a map for a robot, afresh or by redoing only what has changed."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from mptplan.costs import Costs
from mptplan.errors import InputError, require_number
from mptplan.maps import Map
from mptplan.maps.grid import GRADED_COST, LETHAL_COST
from mptplan.maps.raster import Values
from mptplan.maps.zones import Zone, zone_costs
from mptplan.robot import Robot
from mptplan.scene.changes import Changes, Window, find_changes, moved_copy
from mptplan.scene.components import Components, label_components
from mptplan.scene.roadmap import build_roadmap
from mptplan.scene.scene import Scene
from mptplan.scene.tiles import TILE, Boards, pack_tiles, unpack_tiles
from mptplan.space.collision.capsule import BitGrid, pack_cells
from mptplan.space.collision.clearance import Clearance, measure_clearance, possible_cells
from mptplan.space.collision.disc import Obstacles
from mptplan.space.collision.shape import Shape, grown, shape_in_cells
from mptplan.space.cost_field import COST_UNITS, NO_CELL_COSTS, UNIFORM_COST, CellCosts, CostField, gap_discs
from mptplan.space.motion import motion_in_cells
from mptplan.space.objective import preferences_for
from mptplan.space.region_constraint import UNCONSTRAINED
from mptplan.space.state_space import Space

# The most cells that a robot may reach from its origin, and that a preferred clearance may add.
MAX_REACH = 480
# The radii of arcs, in cells, between which curves are computed accurately.
MIN_TURNING, MAX_TURNING = 1e-6, 100_000
# Clearance is measured this many cells beyond the robot. More would lengthen strides and preparation.
STRIDE = 24
DEFAULT_COSTS = Costs()


def prepare(
    world: Map,
    robot: Robot,
    allow_unknown: bool = False,
    costs: Costs = DEFAULT_COSTS,
    zones: tuple[Zone, ...] | None = None,
    objective: str = "length",
    padding: float = 0.0,
) -> Scene:
    """`zones` are those of `costs`, if an earlier map has placed them. The robot grows by `padding` cells."""
    sizes = {"the robot's reach": robot.reach, "clearance": costs.clearance or 0.0, "margin": costs.margin}
    for name, metres in sizes.items():
        if metres > MAX_REACH * world.resolution:
            raise InputError(
                f"{name} is {metres / world.resolution:.6g} cells, and the limit is {MAX_REACH}; "
                "give it in metres, or use a coarser map"
            )
    arc_radius_in_cells("turning_radius", robot.turning_radius or 0.0, world)
    zones = tuple(zone.placed_on(world) for zone in costs.zones) if zones is None else zones
    painted = zone_costs(zones, world.frame) if zones else None
    shape = grown(shape_in_cells(robot, world.resolution), padding)
    steps = _Preparation(world, robot, allow_unknown, costs, zones, objective, painted, shape)
    return steps.scene(steps.layers(steps.everywhere), steps.cell_costs(steps.everywhere))


def padded(scene: Scene, padding: float) -> Scene:
    """Return the scene for a robot that is larger all round by some cells."""
    return prepare(
        scene.world, scene.robot, scene.allow_unknown, scene.costs, scene.zones, scene.objective, padding
    )


def under_length(scene: Scene) -> Scene:
    """Return the same scene under the objective "length"."""
    if scene.objective == "length":
        return scene
    settings = scene.robot, scene.costs, "length", scene.world.resolution
    return replace(
        scene,
        objective="length",
        space=_space(scene.obstacles, scene.shape, scene.space.cost_field.cells, *settings),
    )


def update(scene: Scene, world: Map, padding: float = 0.0) -> tuple[Scene, Changes | None]:
    """Return what `prepare` would for another map, measuring only round the cells that differ.

    Also return where the obstacles have changed, or None if nothing was kept.
    """
    old, settings = scene.world, (scene.robot, scene.allow_unknown, scene.costs, scene.zones, scene.objective)
    if world.resolution != old.resolution:
        return prepare(world, *settings, padding), None
    is_in_place = world.frame == old.frame
    painted = scene.zone_costs if is_in_place or not scene.zones else zone_costs(scene.zones, world.frame)
    steps = _Preparation(world, *settings, painted, scene.shape)
    packed = scene.obstacles.cells, steps.cells
    changes = find_changes(old.frame, scene.blocked, world.frame, steps.blocked, packed, 2 * steps.cap)
    cell_costs = _updated_costs(scene, steps) if is_in_place else steps.cell_costs(steps.everywhere)
    windows = [steps.around(window) for window in changes.windows] if changes else []
    # Each window is measured with a rim round it, so many windows are more work than the whole map.
    if (
        changes is None
        or sum(steps.blocked[steps.around(window)].size for window in windows) > steps.blocked.size
    ):
        return steps.scene(steps.layers(steps.everywhere), cell_costs), changes
    if not windows:
        space = steps.space(scene.obstacles, cell_costs)
        return replace(scene, world=world, zone_costs=painted, blocked=steps.blocked, space=space), changes
    has_moved = bool(changes.right or changes.up or world.shape != old.shape)
    free, possible = (
        pack_tiles(moved_copy(unpack_tiles(pieces.free, old.shape), world.shape, changes))
        if has_moved
        else pieces.free.copy()
        for pieces in (scene.roadmap.pieces, scene.possible.pieces)
    )
    layers = _Layers(moved_copy(scene.obstacles.clearance, world.shape, changes), free, possible)
    for window in windows:
        fresh, tiles = (
            steps.layers(window),
            tuple(slice(part.start // TILE, -(-part.stop // TILE)) for part in window),
        )
        layers.clearance[window], free[tiles], possible[tiles] = (
            fresh.clearance,
            fresh.free[:-1, :-1],
            fresh.possible[:-1, :-1],
        )
    rows = range(
        min(rows.start for rows, _ in windows) // TILE, -(-max(rows.stop for rows, _ in windows) // TILE)
    )
    # Tiles are counted from the map's corner, so after a move all of them hold other cells.
    return steps.scene(layers, cell_costs, None if has_moved else (scene, rows)), changes


def _updated_costs(scene: Scene, steps: "_Preparation") -> CellCosts:
    """Return the cells' costs for a map in the same frame, redoing only the rows that differ."""
    old, world, known = scene.world, steps.world, scene.space.cost_field.cells
    if not known.size or (world.costs is None) != (old.costs is None):
        return steps.cell_costs(steps.everywhere)
    differs = np.zeros(len(known), np.bool_)
    if world.costs is not None:
        differs |= (world.costs != old.costs).any(axis=1)
    if scene.costs.unknown_weight:
        differs |= (world.unknown != old.unknown).any(axis=1)
    if not len(rows := np.flatnonzero(differs)):
        return known
    window, cell_costs = (slice(rows[0], rows[-1] + 1), steps.everywhere[1]), known.copy()
    cell_costs[window] = steps.cell_costs(window)
    return cell_costs


def map_obstacles(world: Map, allow_unknown: bool, window: Window = np.s_[:, :]) -> NDArray[np.bool_]:
    """Return the cells that block a robot, apart from keep-out zones."""
    return world.blocked[window] & ~world.unknown[window] if allow_unknown else world.blocked[window]


def arc_radius_in_cells(name: str, metres: float, world: Map) -> float:
    """Convert a radius, of which 0 stands for no arcs, or refuse it."""
    cells = require_number(name, metres) / world.resolution
    if metres and not MIN_TURNING <= cells <= MAX_TURNING:
        raise InputError(f"{name} is {metres}; give between {MIN_TURNING:g} and {MAX_TURNING:,} cells' worth")
    return cells


class _Layers(NamedTuple):
    """What is known of each cell. It depends only on the cells near by, so a window can be redone alone."""

    clearance: Clearance
    # The cells whose centre certainly holds the inscribed circle, and the cells that possibly hold it.
    free: Boards
    possible: Boards


@dataclass(frozen=True)
class _Preparation:
    """The steps that a fresh scene and an updated one share."""

    world: Map
    robot: Robot
    allow_unknown: bool
    costs: Costs
    zones: tuple[Zone, ...]
    objective: str
    zone_costs: Values | None
    shape: Shape

    @cached_property
    def blocked(self) -> NDArray[np.bool_]:
        blocked = map_obstacles(self.world, self.allow_unknown)
        return blocked if self.zone_costs is None else blocked | (self.zone_costs == LETHAL_COST)

    @cached_property
    def cells(self) -> BitGrid:
        return pack_cells(self.blocked)

    @property
    def everywhere(self) -> Window:
        return slice(0, self.world.shape[0]), slice(0, self.world.shape[1])

    @property
    def fits_any_cell(self) -> bool:
        """Whether the inscribed circle fits in one cell, so that the free cells are the possible ones too."""
        return self.shape.inradius <= 0.5

    @cached_property
    def graded(self) -> Values | None:
        """Each passable cell's Nav2 cost: the higher of the map's and the zones', as in Nav2."""
        if self.zone_costs is None or not (graded := self.zone_costs * (self.zone_costs < LETHAL_COST)).any():
            return self.world.costs
        return graded if self.world.costs is None else np.maximum(graded, self.world.costs)

    @cached_property
    def cap(self) -> int:
        cell, clearance = (
            self.world.resolution,
            preferences_for(self.robot, self.costs, self.objective).clearance,
        )
        preferred = math.ceil(min(clearance / cell, MAX_REACH)) + 2
        return math.ceil(self.robot.reach / cell) + max(
            STRIDE + math.ceil(self.costs.margin / cell), preferred
        )

    def around(self, window: Window) -> Window:
        """Return the whole tiles within reach of a window."""
        rows, cols = (
            slice(
                max(part.start - self.cap, 0) // TILE * TILE,
                min(-(-(part.stop + self.cap) // TILE) * TILE, side),
            )
            for part, side in zip(window, self.world.shape, strict=True)
        )
        return rows, cols

    def layers(self, window: Window) -> _Layers:
        outer, radius = self.around(window), self.shape.inradius
        inner = tuple(
            slice(part.start - rim.start, part.stop - rim.start)
            for part, rim in zip(window, outer, strict=True)
        )
        clearance, free = measure_clearance(self.blocked[outer], self.cap, radius)
        tiles = pack_tiles(free[inner])
        possible = (
            tiles if self.fits_any_cell else pack_tiles(possible_cells(self.blocked[outer], radius)[inner])
        )
        return _Layers(clearance[inner], tiles, possible)

    def cell_costs(self, window: Window) -> CellCosts:
        costs, world = self.costs, self.world
        is_graded = costs.costmap_weight and self.graded is not None
        if not (costs.unknown_weight * self.allow_unknown or is_graded or costs.speed_mask):
            return NO_CELL_COSTS
        field = np.zeros(self.blocked[window].shape, np.uint16)
        if self.graded is not None:
            field += _units(costs.costmap_weight * np.arange(256) / GRADED_COST)[self.graded[window]]
        if costs.unknown_weight:
            field += world.unknown[window] * _units(np.array(costs.unknown_weight))
        if mask := costs.speed_mask:
            # A crawl can cost more than the field holds, so it gets whatever room is left.
            most = np.iinfo(field.dtype).max
            delays = _units(np.minimum(mask.slowness - 1, most / COST_UNITS))
            field += np.minimum(delays[mask.levels_on(world.frame)[window]], most - field)
        return field

    def space(self, obstacles: Obstacles, cell_costs: CellCosts) -> Space:
        return _space(
            obstacles, self.shape, cell_costs, self.robot, self.costs, self.objective, self.world.resolution
        )

    def scene(
        self, layers: _Layers, cell_costs: CellCosts, earlier: tuple[Scene, range] | None = None
    ) -> Scene:
        """`earlier` is the scene of a map whose layers differ only in a range of tile rows."""
        obstacles, radius = Obstacles(self.cells, layers.clearance), self.shape.inradius
        roadmap = build_roadmap(layers.free, obstacles, radius, earlier and (earlier[0].roadmap, earlier[1]))
        if self.fits_any_cell:
            possible, pairs = Components(roadmap.pieces, roadmap.components[0]), np.empty((0, 2), np.int32)
        else:
            known = earlier and (earlier[0].possible.pieces, earlier[0].possible_pairs, earlier[1])
            possible, pairs = label_components(layers.possible, obstacles, radius, known)
        return Scene(
            self.world,
            self.robot,
            self.allow_unknown,
            self.costs,
            self.objective,
            self.zones,
            self.zone_costs,
            self.blocked,
            self.cap,
            self.space(obstacles, cell_costs),
            roadmap,
            possible,
            pairs,
        )


def _space(
    obstacles: Obstacles,
    shape: Shape,
    cells: CellCosts,
    robot: Robot,
    costs: Costs,
    objective: str,
    resolution: float,
) -> Space:
    preferences = preferences_for(robot, costs, objective)
    field = UNIFORM_COST._replace(is_uniform=not cells.size, cells=cells)
    if preferences.clearance * costs.clearance_weight:
        discs, barrier = gap_discs(robot, resolution), preferences.barrier / resolution
        field = CostField(
            is_uniform=False,
            cells=cells,
            distances=obstacles.clearance,
            discs=discs,
            inradius=discs[:, 2].max().item(),
            circumradius=robot.reach / resolution,
            preferred=min(preferences.clearance / resolution, float(MAX_REACH)),
            barrier=barrier,
            weight=float(costs.clearance_weight),
            recovery=preferences.barrier
            / (preferences.barrier + 2 * robot.reach + (robot.turning_radius or 0.0) + resolution),
        )
    return Space(obstacles, shape, motion_in_cells(robot, preferences, resolution), UNCONSTRAINED, field)


def _units(weights: NDArray[np.floating]) -> CellCosts:
    return np.rint(weights * COST_UNITS).astype(np.uint16)
