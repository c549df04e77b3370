"""A crack's chart: width over time, with its errors, the limits and the forecast."""

import datetime
import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from crackfleet.reporting.pictures import round_length

WIDTH, HEIGHT = 420, 250
LEFT, RIGHT, TOP, BOTTOM = 44, WIDTH - 14, 22, HEIGHT - 26
MOST_YEARS_AHEAD = 15


class Point(NamedTuple):
    date: datetime.date
    width: float
    error: float


class Forecast(NamedTuple):
    limit: float
    years: float
    soonest: float
    latest: float


class Chart(NamedTuple):
    """In the units of the SVG."""

    unit: str
    years: list[tuple[float, int]]
    widths: list[tuple[float, str]]
    limits: list[tuple[float, str]]
    points: list[
        tuple[float, float, float, float, Point]
    ]  # x, y, and the y of each end of its error
    forecast: list[tuple[float, float]]  # its start, and where it meets the limit
    band: list[tuple[float, float]]


def chart(
    points: Sequence[Point], unit: str, limits: Mapping[str, float], forecast: Forecast | None
) -> Chart:
    now, last = _year(points[-1].date), points[-1]
    first = math.floor(_year(points[0].date))
    end = math.floor(now + (min(forecast.latest, MOST_YEARS_AHEAD) if forecast else 0)) + 1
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
    return Chart(
        unit,
        [(x(year), year) for year in range(first, end + 1, math.ceil((end - first) / 7))],
        [(y(n * step), f"{n * step:g}") for n in range(int(top / step) + 1)],
        [(y(limit), f"{name} {limit:g}") for name, limit in limits.items() if limit < top],
        [
            (x(_year(p.date)), y(p.width), y(p.width - p.error), y(p.width + p.error), p)
            for p in points
        ],
        line,
        band,
    )


def _year(date: datetime.date) -> float:
    return date.year + date.timetuple().tm_yday / 366
