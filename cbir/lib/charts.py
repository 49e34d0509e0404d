"""Line charts, as the Plotly figures that static/js/chart.js draws."""

import html
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

PALETTE = (
    *("#e0531f", "#2f8fd6", "#1fa67a", "#b86fd0", "#d6a100"),
    *("#d4578f", "#26a9b8", "#8f7a5a", "#7b83eb", "#8a8a8a"),
)
"""Readable on the light page, the dark page and paper."""


@dataclass(frozen=True)
class Line:
    name: str
    colour: str
    x: Sequence[float]
    y: Sequence[float]
    low: Sequence[float] = ()
    """With `high`, a band around the line."""
    high: Sequence[float] = ()
    dash: str = "solid"


@dataclass(frozen=True)
class Chart:
    title: str
    x_title: str
    y_title: str
    lines: Sequence[Line]

    @property
    def figure(self) -> dict[str, Any]:
        return {
            "title": _plain(self.title),
            "data": [trace for line in self.lines for trace in _traces(line)],
            "layout": {
                "xaxis": {"title": {"text": _plain(self.x_title)}},
                "yaxis": {"title": {"text": _plain(self.y_title)}},
            },
        }


def _traces(line: Line) -> list[dict[str, Any]]:
    shared = {"type": "scatter", "name": _plain(line.name), "legendgroup": line.name}
    curve = shared | {
        "x": _numbers(line.x),
        "y": _numbers(line.y),
        "mode": "lines+markers" if len(line.x) < 8 else "lines",
        "line": {"color": line.colour, "dash": line.dash, "width": 2},
    }
    if not len(line.low):
        return [curve]
    band = shared | {
        "x": _numbers([*line.x, *reversed(line.x)]),
        "y": _numbers([*line.high, *reversed(line.low)]),
        "mode": "none",
        "fill": "toself",
        "fillcolor": f"{line.colour}26",
        "hoverinfo": "skip",
        "showlegend": False,
    }
    return [band, curve]


def _numbers(values: Sequence[float]) -> list[float | None]:
    """JSON has neither NumPy's types nor NaN, which becomes a gap in the line."""
    return [float(value) if math.isfinite(value) else None for value in values]


def _plain(text: str) -> str:
    """Plotly would read tags, and links among them, in a user's words."""
    return html.escape(text, quote=False)
