"""The `trends` section of the settings."""

from pydantic import NonNegativeFloat, PositiveFloat

from crackfleet.sections import Section


class Trends(Section):
    # How far temperature alone may open a crack between two inspections.
    mm_per_degree: NonNegativeFloat = 0.015  # as it cools: concrete's expansion over 1.5 m
    temperature_mm: PositiveFloat = 0.1  # when a temperature is not given
    temperature_share: NonNegativeFloat = 0.1  # of the width, when there is no scale either
    critical_length_mm: PositiveFloat | None = None  # of a fatigue crack in steel
