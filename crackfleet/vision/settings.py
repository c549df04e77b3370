"""Defines the `detection` section of the settings."""

from pydantic import Field

from crackfleet.settings_base import Section


class Detection(Section):
    """These settings choose the detection models, and what counts as a crack."""

    model: str | None = None  # a segmenter bundle; the shipped one by default
    threshold: float = Field(default=0.5, gt=0, lt=1)  # a centreline follows blocks above this
    min_confidence: float = Field(default=0.65, ge=0, lt=1)  # a whole find must reach this
    min_length_px: float = Field(default=48, ge=8)
    texture: str | None = None  # a texture bundle, or "shipped", for a second opinion
    veto_below: float = Field(default=0.1, ge=0, le=1)  # a crack must exceed this probability
