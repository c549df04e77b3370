"""The `report` section of the settings."""

from pydantic import Field

from crackfleet.sections import Section


class Report(Section):
    cracks_per_bridge: int = Field(default=12, ge=1, le=500)  # the worst; they get pictures
