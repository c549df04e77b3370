"""Defines the `detection` section of the settings."""

from pydantic import Field

from crackfleet.settings_base import Section


class Detection(Section):
    """These settings choose the detection models, and what counts as a crack."""

    model: str | None = None  # a segmenter bundle; the shipped one by default
    threshold: float = Field(default=0.5, gt=0, lt=1)  # a centreline follows blocks above this
    min_confidence: float = Field(default=0.65, ge=0, lt=1)  # a whole find must reach this
    min_length_px: float = Field(default=48, ge=8)
    texture: str | None = "shipped"  # the texture bundle for the second look; null turns it off
    veto_below: float = Field(default=0.3, ge=0, le=1)  # a stretch must exceed this probability
