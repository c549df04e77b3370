"""The `train_segmenter` section of the settings."""

from pydantic import Field, PositiveFloat, PositiveInt

from crackfleet.sections import Section


class SegmenterTraining(Section):
    channels: tuple[PositiveInt, PositiveInt, PositiveInt] = (32, 48, 64)
    epochs: PositiveInt = 20
    steps_per_epoch: PositiveInt = 1000
    batch_size: PositiveInt = 16  # on each worker
    crop_px: int = Field(default=192, ge=64, le=1024, multiple_of=16)
    learning_rate: PositiveFloat = 0.003
    fine_tuning_share: float = Field(default=0.15, gt=0, le=1)  # of the steps and the rate
    overlays: PositiveInt = 3000  # generated cracks, and as many look-alikes, on each worker
    seed: int = Field(default=0, ge=0)
    credits: tuple[str, ...] = ()  # of the training data; they go into the bundle
