"""This module lays out a crack's chart: width over time, with errors, limits and the forecast."""

import datetime
import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from crackfleet.reporting.pictures import round_length

WIDTH, HEIGHT = 420, 250
LEFT, RIGHT, TOP, BOTTOM = 44, WIDTH - 14, 22, HEIGHT - 26
MOST_YEARS_AHEAD = 15


class Point(NamedTuple):
    """A point is one measured width and its error, in the chart's unit."""

    date: datetime.date
    width: float
    error: float


class Forecast(NamedTuple):
    """A forecast gives the years until the width reaches `limit`, with their interval."""

    start: Point
    limit: float
    years: float
    soonest: float
    latest: float


class Chart(NamedTuple):
    """A chart holds all that the template draws, in the coordinates of the SVG."""

    unit: str
    years: list[tuple[float, int]]
    widths: list[tuple[float, str]]
    limits: list[tuple[float, str]]
    points: list[tuple[float, float, float, float, Point]]  # x, y, and the y of each error bar end
    forecast: list[tuple[float, float]]  # the line's start, and where it meets the limit
    band: list[tuple[float, float]]


def chart(
    points: Sequence[Point], unit: str, limits: Mapping[str, float], forecast: Forecast | None
) -> Chart:
    """Lays out the chart of `points`, which are in order of date."""
    last = forecast.start if forecast else points[-1]
    now = _year(last.date)
    first = math.floor(_year(points[0].date))
    ahead = min(forecast.latest, MOST_YEARS_AHEAD) if forecast else 0
    end = math.floor(max(now + ahead, _year(points[-1].date))) + 1
    widest = max(point.width + point.error for point in points)
    above = min((limit for limit in limits.values() if limit > last.width), default=0)
    top = 1.15 * max(widest, above)

    def x(year: float) -> float:
        return round(LEFT + (RIGHT - LEFT) * (year - first) / (end - first), 1)

    def y(width: float) -> float:
        return round(BOTTOM - (BOTTOM - TOP) * max(width, 0) / top, 1)

    line, band, step = [], [], round_length(top / 3)
    if forecast:
        start, limit = (x(now), y(last.width)), y(forecast.limit)
        line = [start, (x(now + forecast.years), limit)]
        band = [start, (x(now + forecast.soonest), limit), (x(now + forecast.latest), limit)]
    years = [(x(year), year) for year in range(first, end + 1, math.ceil((end - first) / 7))]
    widths = [(y(n * step), f"{n * step:g}") for n in range(int(top / step) + 1)]
    levels = [(y(limit), f"{name} {limit:g}") for name, limit in limits.items() if limit < top]
    marks = [
        (x(_year(p.date)), y(p.width), y(p.width - p.error), y(p.width + p.error), p)
        for p in points
    ]
    return Chart(unit, years, widths, levels, marks, line, band)


def _year(date: datetime.date) -> float:
    return date.year + date.timetuple().tm_yday / 366
