"""Remaining fatigue life beside the fleet's mean curve, leaving one crack out at a time."""

import csv
import sys
from pathlib import Path

import numpy as np

from crackfleet.assessment.fatigue import Readings, remaining_lives

SHARES = (0.25, 0.5, 0.75)  # of its life at which a crack's readings are cut


def virkler(data: Path) -> dict[str, Readings]:
    rows: dict[str, list[tuple[float, float]]] = {}
    with (data / "crack-growth/virkler.csv").open() as file:
        for row in csv.DictReader(file):
            rows.setdefault(row["specimen"], []).append(
                (float(row["cycles"]), float(row["crack_length_mm"]))
            )
    return {name: Readings(*np.array(own).T) for name, own in rows.items()}


def simulated(count: int = 40, seed: int = 0, noise: float = 0.01) -> dict[str, Readings]:
    """Paris's law with an exponent of 3.4 from 5 to 50 mm, loads 20% apart, a pace that wanders,
    and a gauge with this relative error."""
    rng, sizes, cracks = np.random.default_rng(seed), np.geomspace(5, 50, 400), {}
    for number in range(count):
        wander = np.exp(np.interp(np.arange(399), np.linspace(0, 399, 12), rng.normal(0, 0.1, 12)))
        times = np.append(0, np.cumsum(np.diff(sizes) / sizes[1:] ** 1.7 * wander))
        times *= rng.lognormal(0, 0.2) ** -3.4
        visits = np.linspace(0, times[-1], 41)
        read = np.interp(visits, times, sizes) * np.append(rng.normal(1, noise, 40), 1)
        cracks[str(number)] = Readings(visits, read)
    return cracks


def left_out(cracks: dict[str, Readings], limit: float) -> dict[str, np.ndarray]:
    """For each share: our mean relative error, the fleet mean's, and our interval's coverage."""
    figures = np.empty((len(SHARES), len(cracks), 3))
    for column, (name, (times, sizes)) in enumerate(cracks.items()):
        others = [own for other, own in cracks.items() if other != name]
        for row, share in enumerate(SHARES):
            seen = times <= share * times[-1]
            cut = Readings(times[seen], sizes[seen])
            true, life = (
                times[-1] - cut.times[-1],
                remaining_lives(cracks | {name: cut}, limit, [name])[name],
            )
            mean = np.mean([t[-1] - np.interp(cut.sizes[-1], np.sort(s), t) for t, s in others])
            covered = (life.remaining_low or 0) <= true <= (life.remaining_high or 0)
            figures[row, column] = (
                abs((life.remaining or 0) / true - 1),
                abs(mean / true - 1),
                covered,
            )
    return dict(
        zip(("error", "fleet mean's error", "covered"), figures.mean(axis=1).T, strict=True)
    )


def main(data: Path) -> None:
    for name, cracks, limit in (
        ("crack-growth", virkler(data), 49.8),
        ("simulated", simulated(), 50),
    ):
        for figure, values in left_out(cracks, limit).items():
            print(f"{name}, {figure}: {values.mean():.1%}", *(f"{value:.1%}" for value in values))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
