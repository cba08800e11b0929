"""The report as one HTML page that needs no other file, and its tables as Markdown."""

import base64
from collections.abc import Iterable, Sequence
from html import escape

from mptplan.bench.paper.ceiling import CEILING
from mptplan.bench.paper.figures import Picture
from mptplan.bench.paper.tables import Table
from mptplan.bench.report import escaped, markdown_table

TITLE = "Motion Planning Transformers, reproduced"
PROTOCOL = (
    "The experiments of Johnson et al. (2022, arXiv 2106.02791), on generated maps that no model has seen. "
    "Each planner works until its path is as short as that of an expert, an earlier RRT* run, or until it "
    f"has {CEILING:,} vertices for every 480 x 480 cells. Any path by then is a success. MPNet and NEXT-KS "
    "have lower ceilings, and end on their first path. No path is tightened, except in the row Default."
)
GLOSSARY = {
    "MPT, UNet, Geodesic": "The guide: the transformer, a convolutional network, or a coarse search that "
    "learns nothing. The path must stay in its region, except in the explore-exploit rows, marked EE.",
    "even": "Draws evenly in the region, as the paper does. Once they have a path, the other guided rows "
    "send two draws in three to the likeliest anchors that still join start and goal.",
    "compact, paper's network": "The small transformer that mptplan ships, and the paper's large one.",
    "Default": "What mptplan does unless told otherwise: a graph search and tightening, with no target.",
    "Vertices, Time": "Medians over solved queries. Time is one thread's CPU time, inference included.",
    "In brackets": "The 95% confidence interval.",
    "RRT* over this": "RRT*'s median vertices over this row's, on the queries that this row solved.",
    "Guide, Region": "The guide's median time, which is inference for a network, and its region's mean share "
    "of free space.",
    "Matched, Length": "The share of all queries that ended as short as the expert's path, and the median "
    "length over the expert's.",
    "Published": "The authors' figures, for their network. Their times use a Python collision check and "
    "leave inference out, so compare success and vertices only.",
}
STYLE = """
body { font: 15px/1.5 system-ui, sans-serif; color: #2b3240; background: white; }
body { max-width: 1280px; margin: 2em auto; padding: 0 1em; }
p, dl { max-width: 60em; }
h2 { margin: 2em 0 0; font-size: 1.2em; }
div { overflow-x: auto; }
table { border-collapse: collapse; font-size: 13px; font-variant-numeric: tabular-nums; }
th, td { padding: 0.3em 0.6em; text-align: right; border-bottom: 1px solid #e3e6eb; }
th { vertical-align: bottom; border-bottom-color: #2b3240; }
td { white-space: nowrap; }
.name { text-align: left; }
tr:hover td { background: #f5f6f8; }
dl { display: grid; grid-template-columns: max-content auto; gap: 0.3em 0; }
dt { font-weight: 600; }
img { max-width: 100%; }
"""
NAME_COLUMNS = ("Map", "Position codes", "Planner")


def markdown(tables: Iterable[Table]) -> str:
    parts = []
    for table in tables:
        parts += [f"## {table.title}", table.note]
        if table.lines:
            rows = [[*map(escaped, row)] for row in table.cells]
            names = sum(name in NAME_COLUMNS for name in table.header)
            parts.append(markdown_table([*map(escaped, table.header)], rows, names))
    return "\n\n".join(parts)


def web_page(summary: str, tables: Sequence[Table], pictures: Sequence[Picture]) -> str:
    terms = "".join(_tag("dt", term) + _tag("dd", meaning) for term, meaning in GLOSSARY.items())
    parts = [
        '<!DOCTYPE html>\n<html lang="en"><meta charset="utf-8">',
        f"{_tag('title', TITLE)}<style>{STYLE}</style>",
        _tag("h1", TITLE) + _tag("p", PROTOCOL) + _tag("p", summary),
        f"<dl>{terms}</dl>",
        *map(_table, tables),
        *map(_picture, pictures),
        "</html>\n",
    ]
    return "\n".join(parts)


def _table(table: Table) -> str:
    kinds = [' class="name"' * (name in NAME_COLUMNS) for name in table.header]
    rows = "\n".join(
        f"<tr>{''.join(_tag(tag, cell, kind) for cell, kind in zip(cells, kinds, strict=True))}</tr>"
        for tag, cells in [("th", table.header), *(("td", cells) for cells in table.cells)]
    )
    return f"{_tag('h2', table.title)}{_tag('p', table.note)}<div><table>{rows}</table></div>"


def _picture(picture: Picture) -> str:
    source = f"data:image/png;base64,{base64.b64encode(picture.path.read_bytes()).decode()}"
    image = f'<img alt="{escape(picture.title)}" src="{source}">'
    return _tag("h2", picture.title) + _tag("p", picture.caption) + image


def _tag(name: str, text: str, attributes: str = "") -> str:
    return f"<{name}{attributes}>{escape(text)}</{name}>"
