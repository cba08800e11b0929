"""Small obstacles, such as furniture."""

from mptplan.worlds.canvas import BLOCKED, Canvas
from mptplan.worlds.layout import Box
from mptplan.worlds.scalar_random import ScalarRandom


def add_clutter(random: ScalarRandom, canvas: Canvas, area: Box, count: float, size: float) -> None:
    """Scatter about `count` crates, pillars and tables, up to `size` cells across."""
    for _ in range(int(count + random.random())):
        centre, length = area.random_point(random), size * random.log_uniform(0.25, 1.0)
        kind = random.random()
        if kind < 0.4:
            canvas.box(Box.around(centre, length, size * random.uniform(0.2, 1.0)), BLOCKED)
        elif kind < 0.65:
            canvas.rectangle(centre, length, length * random.uniform(0.1, 1.0), random.direction(), BLOCKED)
        elif kind < 0.85:
            canvas.disc(centre, length / 2, BLOCKED)
        else:
            # A laser sees only a table's legs.
            leg = random.direction() * length / 2
            for quarter in (1, 1j, -1, -1j):
                canvas.disc(centre + leg * quarter, 0.7, BLOCKED)
