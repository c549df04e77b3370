"""The base class of every section of the settings file."""

from pydantic import BaseModel, ConfigDict, ValidationError


class Section(BaseModel):
    """A frozen group of settings that refuses unknown keys, so that no typing error is ignored."""

    # Defaults are validated so that 48 and 48.0 hash alike, whether stated or not.
    model_config = ConfigDict(
        frozen=True, extra="forbid", allow_inf_nan=False, validate_default=True
    )


def explain(error: ValidationError) -> str:
    """Returns one line that names each wrong key and what is wrong with it."""
    faults = []
    for fault in error.errors():
        key = ".".join(str(part) for part in fault["loc"])
        cause = "unknown key" if fault["type"] == "extra_forbidden" else fault["msg"]
        faults.append(f"{key}: {cause}" if key else cause)
    return "; ".join(faults)
