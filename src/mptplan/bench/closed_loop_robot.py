"""A simulated robot that follows a trajectory imperfectly. It shares no code with the planner.

The controller is Kanayama's: the trajectory's speeds, plus feedback on the error from its pose at that time.
It sees the robot's pose with an error that wanders. The robot's speeds lag behind its commands, and a car's
steering has a rate limit as well. The controller knows of neither.
"""

import cmath
import math

import numpy as np

from mptplan import Robot

# The standard deviations of the localisation error along each axis and in yaw, in metres and radians, and
# the seconds over which it changes.
POSITION_ERROR, YAW_ERROR, ERROR_SECONDS = 0.03, 0.01, 2.0
# The time constant of the speeds and the steering, in seconds.
LAG = 0.1
# The feedback on the error along the way and on the spot, in 1/s; across it, in 1/m²; and in yaw, in 1/m.
SPEED_GAIN, CROSS_GAIN, HEADING_GAIN = 1.5, 1.5, 2.2
# A car can steer this many times as fast as its trajectory may, but it cannot turn more tightly.
RESERVE = 1.5
# The robot goes on for this long after the trajectory's end.
SETTLING_SECONDS = 1.0


def follow_trajectory(
    rows: np.ndarray, robot: Robot, curvature_rate: float, rng: np.random.Generator
) -> np.ndarray:
    """Return the robot's true pose at each row's time, and while it settles afterwards."""
    turning_radius, strafes = robot.turning_radius, robot.motion == "holonomic"
    dt = rows[1, 0] - rows[0, 0]
    rows = np.vstack([rows, np.repeat(rows[-1:], round(SETTLING_SECONDS / dt), axis=0)])
    response, memory = 1 - math.exp(-dt / LAG), math.exp(-dt / ERROR_SECONDS)
    noise = rng.normal(0, (POSITION_ERROR, POSITION_ERROR, YAW_ERROR), (len(rows) + 1, 3))
    position_error, yaw_error = complex(*noise[0, :2]), noise[0, 2]
    noise *= math.sqrt(1 - memory**2)
    position, yaw, velocity, turn_rate, curvature = complex(*rows[0, 1:3]), rows[0, 3], 0j, 0.0, 0.0
    poses = []
    for row, (noise_x, noise_y, noise_yaw) in zip(rows.tolist(), noise[1:].tolist(), strict=True):
        _, x, y, aimed_yaw, speed, aimed_turn_rate, aimed_curvature, forward, sideways = row
        poses.append((position.real, position.imag, yaw))
        position_error = memory * position_error + complex(noise_x, noise_y)
        yaw_error = memory * yaw_error + noise_yaw
        # What the controller believes it must make up, in the robot's frame.
        behind = (complex(x, y) - position - position_error) * cmath.exp(-1j * (yaw + yaw_error))
        askew = math.remainder(aimed_yaw - yaw - yaw_error, math.tau)
        command = complex(forward, sideways) * cmath.exp(1j * askew) + SPEED_GAIN * behind
        velocity += response * ((command if strafes else command.real) - velocity)
        correction = CROSS_GAIN * behind.imag + math.copysign(HEADING_GAIN, speed) * math.sin(askew)
        if turning_radius is not None:
            wanted = _within(aimed_curvature + (correction if speed else 0.0), 1 / turning_radius)
            curvature += _within(response * (wanted - curvature), RESERVE * curvature_rate * dt)
            turn_rate = velocity.real * curvature
        else:
            steering = 0.0 if strafes else speed * correction
            turn_rate += response * (aimed_turn_rate + steering + SPEED_GAIN * askew - turn_rate)
        position += velocity * cmath.exp(1j * (yaw + turn_rate * dt / 2)) * dt
        yaw += turn_rate * dt
    return np.array(poses)


def _within(value: float, most: float) -> float:
    return min(max(value, -most), most)
