"""Ways to divide a plane and to join its parts. A point is the complex number x + iy, in cells."""

from collections.abc import Iterator
from typing import NamedTuple

from mptplan.worlds.scalar_random import ScalarRandom

LatticeNode = tuple[int, int]  # A column and a row of a lattice.


class Box(NamedTuple):
    left: float
    bottom: float
    right: float
    top: float

    @classmethod
    def around(cls, centre: complex, width: float, height: float) -> "Box":
        x, y = centre.real, centre.imag
        return cls(x - width / 2, y - height / 2, x + width / 2, y + height / 2)

    @property
    def width(self) -> float:
        return self.right - self.left

    @property
    def height(self) -> float:
        return self.top - self.bottom

    @property
    def short_side(self) -> float:
        return min(self.width, self.height)

    @property
    def area(self) -> float:
        return self.width * self.height

    @property
    def centre(self) -> complex:
        return complex(self.left + self.right, self.bottom + self.top) / 2

    def at(self, across: float, up: float) -> complex:
        """Return the point at these shares of the width and the height."""
        return complex(self.left + across * self.width, self.bottom + up * self.height)

    def random_point(self, random: ScalarRandom) -> complex:
        return self.at(random.random(), random.random())

    def contains(self, point: complex) -> bool:
        return self.left <= point.real <= self.right and self.bottom <= point.imag <= self.top

    def inset(self, margin: float) -> "Box":
        return Box(self.left + margin, self.bottom + margin, self.right - margin, self.top - margin)

    def overlap(self, other: "Box") -> "Box":
        left, bottom = max(self.left, other.left), max(self.bottom, other.bottom)
        return Box(left, bottom, min(self.right, other.right), min(self.top, other.top))

    def cut(self, share: float, gap: float = 0.0, *, lengthwise: bool = False) -> tuple["Box", "Box", "Box"]:
        """Cut crosswise or lengthwise. Return one part, the strip between the parts, and the other."""
        left, bottom, right, top = self
        if (self.width >= self.height) != lengthwise:
            x = left + share * (self.width - gap)
            return Box(left, bottom, x, top), Box(x, bottom, x + gap, top), Box(x + gap, bottom, right, top)
        y = bottom + share * (self.height - gap)
        return Box(left, bottom, right, y), Box(left, y, right, y + gap), Box(left, y + gap, right, top)

    def surround(self, inner: "Box") -> list["Box"]:
        """Return four boxes that fill this one, but for `inner`."""
        return [
            Box(self.left, self.bottom, self.right, inner.bottom),
            Box(self.left, inner.top, self.right, self.top),
            Box(self.left, inner.bottom, inner.left, inner.top),
            Box(inner.right, inner.bottom, self.right, inner.top),
        ]

    def count_tiles(self, pitch: float, least: int = 1) -> tuple[int, int]:
        """Return the columns and rows of tiles about `pitch` wide that fill the box."""
        return max(least, round(self.width / pitch)), max(least, round(self.height / pitch))

    def tiles(self, cols: int, rows: int) -> dict[LatticeNode, "Box"]:
        xs = [self.left + self.width * col / cols for col in range(cols + 1)]
        ys = [self.bottom + self.height * row / rows for row in range(rows + 1)]
        return {
            (col, row): Box(xs[col], ys[row], xs[col + 1], ys[row + 1])
            for col in range(cols)
            for row in range(rows)
        }


def subdivide(random: ScalarRandom, box: Box, size: float) -> Iterator[Box]:
    """Yield boxes of uneven sizes about `size` that fill `box`."""
    if max(box.width, box.height) < size * random.uniform(1.2, 2.0):
        yield box
        return
    first, _, second = box.cut(random.uniform(0.38, 0.62))
    yield from subdivide(random, first, size)
    yield from subdivide(random, second, size)


def lattice_links(
    random: ScalarRandom, cols: int, rows: int, *, branching: float = 0.0, loops: float = 0.0
) -> list[tuple[LatticeNode, LatticeNode]]:
    """Grow a random spanning tree over a lattice, and return its links in the order of growth.

    With no `branching` this is randomised depth-first search. Each link that the tree leaves out
    is then added with probability `loops`.
    """
    growing = [(random.randrange(cols), random.randrange(rows))]
    unvisited = {(col, row) for col in range(cols) for row in range(rows)} - {growing[0]}
    links = []
    while unvisited:
        index = random.randrange(len(growing)) if random.chance(branching) else -1
        col, row = node = growing[index]
        neighbours = ((col + 1, row), (col - 1, row), (col, row + 1), (col, row - 1))
        if choices := [neighbour for neighbour in neighbours if neighbour in unvisited]:
            chosen = random.choice(choices)
            unvisited.remove(chosen)
            growing.append(chosen)
            links.append((node, chosen))
        else:
            growing.pop(index)
    if loops:
        in_tree = {(min(link), max(link)) for link in links}
        every = [((col, row), (col + 1, row)) for col in range(cols - 1) for row in range(rows)]
        every += [((col, row), (col, row + 1)) for col in range(cols) for row in range(rows - 1)]
        links += [link for link in every if link not in in_tree and random.chance(loops)]
    return links
