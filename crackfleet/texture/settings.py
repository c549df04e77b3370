"""Defines the `train_texture` section of the settings."""

from typing import Literal, Self

from pydantic import Field, PositiveFloat, PositiveInt, model_validator

from crackfleet.settings_base import Section

HUB_MODEL = "timm/mobilenetv3_large_100.ra_in1k"
type Inputs = Literal["words", "image", "both"]


class TextureTraining(Section):
    """These settings choose the texture model's form and how it is trained."""

    inputs: Inputs = "both"  # `words` is the published form
    classifier: Literal["mobilenet", "boosting"] = "mobilenet"
    words: int = Field(default=100, ge=2, le=1000)
    min_support: float | None = Field(default=0.9, gt=0, le=1)  # null keeps every word
    side_px: int = Field(default=100, ge=32, le=512)  # of the network's input
    pretrained: str | None = HUB_MODEL  # or a folder with model.safetensors; null is none
    frozen_stages: int = Field(default=2, ge=0, le=7)  # if pretrained; 2 save 40% of the time
    copies: int = Field(default=0, ge=0, le=16)  # altered copies of each training image
    epochs: PositiveInt = 6
    batch_size: int = Field(default=32, ge=2)  # on each worker
    learning_rate: PositiveFloat = 0.0007
    # Only the second look, which `--finds` trains, reads these three.
    steps_per_epoch: PositiveInt = 500
    overlays: PositiveInt = 5000  # generated cracks and look-alikes, on each worker
    loaders: int = Field(default=0, ge=0)  # processes that stage examples; a GPU needs a dozen
    seed: int = Field(default=0, ge=0, lt=2**32)
    credits: tuple[str, ...] = ()

    @model_validator(mode="after")
    def _boosting_reads_words(self) -> Self:
        if self.classifier == "boosting" and self.inputs != "words":
            raise ValueError("the boosting classifier needs `inputs: words`")
        return self
