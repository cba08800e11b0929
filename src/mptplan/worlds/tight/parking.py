"""A passenger car parks among others, or now and then leaves its slot. The lane runs along the x axis."""

import cmath
import itertools
import math

import numpy as np
from numpy.typing import NDArray

from mptplan.worlds.tight.manoeuvre import ComplexPoints, Manoeuvre, rectangle
from mptplan.worlds.tight.problem import TightProblem, rasterised
from mptplan.worlds.tight.vehicles import passenger_car

# The chance that the car leaves its slot, and that a slot which is not next to it is empty.
_LEAVES, _IS_VACANT = 0.25, 0.15


def parallel_parking(rng: np.random.Generator, resolution: float) -> TightProblem:
    """The slot is a little longer than the car's diagonal, so the shortest ones take many moves."""
    parked = Manoeuvre.at((0.0, 0.0, 0.0), passenger_car(rng), resolution)
    length, width = parked.length, parked.width
    slot = math.hypot(length, width) + length * rng.uniform(0.03, 0.3)
    back, front = parked.middle - slot / 2, parked.middle + slot / 2
    leaving = _leave_parallel_slot(parked, back, front).drive(length * rng.uniform(-3.0, 1.0))

    heights = leaving.outline_points().imag
    kerb, far_side = heights.min(), heights.max() + width * rng.uniform(0.0, 0.5)
    cars = []
    for edge, direction in ((back, -1), (front, 1)):
        for _ in range(4):
            far_edge = edge + direction * length * rng.uniform(0.8, 1.0)
            cars.append(rectangle(edge, -width / 2, far_edge, width / 2))
            edge = far_edge + direction * length * rng.uniform(0.1, 0.25)
    street = rectangle(back - 3.5 * length, kerb, front + 3.5 * length, far_side)
    return rasterised(rng, leaving if rng.random() < _LEAVES else leaving.backwards(), [street], cars)


def perpendicular_parking(rng: np.random.Generator, resolution: float) -> TightProblem:
    return _slot_in_a_row(rng, resolution, math.pi / 2)


def angled_parking(rng: np.random.Generator, resolution: float) -> TightProblem:
    return _slot_in_a_row(rng, resolution, math.radians(rng.uniform(35, 70)))


def _leave_parallel_slot(parked: Manoeuvre, back: float, front: float) -> Manoeuvre:
    """Shunt between the neighbours, turning left with each move, until the car can pull out.

    The slot is longer than the car's diagonal, so the car can always turn further.
    """
    length = parked.length

    def touches(move: Manoeuvre) -> NDArray[np.bool_]:
        points = move.outline_points()
        is_beyond = (points.real < back) | (points.real > front)
        return np.asarray((is_beyond & (points.imag < parked.width / 2)).any(axis=1))

    def turn_until_contact(manoeuvre: Manoeuvre, gear: int) -> Manoeuvre:
        angle = math.pi / 2 - manoeuvre.end[2]
        contacts = touches(manoeuvre.continuation().turn(angle, gear))
        if contacts.any():
            step = angle / max(len(contacts) - 1, 1)
            angle = step * max(int(contacts.argmax()) - 1, 0)
            for _ in range(5):
                step /= 2
                if not touches(manoeuvre.turn(angle + step, gear).continuation()).any():
                    angle += step
        return manoeuvre.turn(angle, gear)

    manoeuvre = parked.drive(0.999 * (back - parked.body.real.min()))
    while True:
        yaw = manoeuvre.end[2]
        for straight, steepest in itertools.product((0.0, length / 2, 2 * length), np.linspace(yaw, 1.2, 6)):
            angle = max(steepest, yaw)
            way_out = manoeuvre.continuation().turn(angle - yaw).drive(straight).turn(-angle)
            if way_out.end[1] > parked.width and not touches(way_out).any():
                return manoeuvre.turn(angle - yaw).drive(straight).turn(-angle)
        manoeuvre = turn_until_contact(turn_until_contact(manoeuvre, 1), -1)
        x, _, new_yaw = manoeuvre.end
        if new_yaw == yaw:
            # A body wider than its turning circle swings into a neighbour either way, until it moves off.
            manoeuvre = manoeuvre.drive((parked.middle - x) / math.cos(yaw) - parked.middle)


def _slot_in_a_row(rng: np.random.Generator, resolution: float, angle: float) -> TightProblem:
    """The car turns in nose first or tail first, from a lane that is just wide enough for one arc."""
    car = Manoeuvre.at((0.0, 0.0, 0.0), passenger_car(rng), resolution)
    length, width = car.length, car.width
    gear = 1 if rng.random() < 0.5 else -1
    approach, side_gap = length * rng.uniform(0.5, 3.0), width * rng.uniform(0.03, 0.3)
    turning_in = car.drive(approach).turn(gear * angle, gear)

    # The lane holds all that the turn sweeps, except what is in line with the slot.
    x, y, yaw = turning_in.end
    inwards = gear * cmath.rect(1.0, yaw)
    points = turning_in.outline_points()
    heights = points.imag[np.abs(((points - complex(x, y)) / inwards).imag) > width / 2 + side_gap]
    row_depth = length * math.sin(angle) + width * math.cos(angle)
    near_row, far_row = heights.max() + row_depth / 2, heights.min() - row_depth / 2
    depth = max((near_row - y) / inwards.imag - gear * car.middle, 0.0)
    slot_x = x + inwards.real * (near_row - y) / inwards.imag

    pitch = (width + side_gap) / math.sin(angle)
    left, right = -1.5 * length, approach + 2.5 * length
    cars: list[ComplexPoints] = []
    for place, row in itertools.product(range(-15, 16), (near_row, far_row)):
        is_taken, half_length = rng.random() > _IS_VACANT, length * rng.uniform(0.4, 0.5)
        if (place, row) != (0, near_row) and (is_taken or abs(place) <= 1):
            outline = rectangle(-half_length, -width / 2, half_length, width / 2)
            cars.append(complex(slot_x + place * pitch, row) + outline * inwards)
    lot = rectangle(left, far_row - 0.55 * row_depth, right, near_row + 0.55 * row_depth)
    parking = turning_in.drive(gear * depth)
    return rasterised(rng, parking.backwards() if rng.random() < _LEAVES else parking, [lot], cars)
