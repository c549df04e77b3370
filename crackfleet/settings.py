"""The sections of the settings file, and how the file is loaded."""

import datetime
from collections.abc import Mapping
from typing import Literal
from zoneinfo import ZoneInfo

import yaml
from cronsim import CronSim, CronSimError
from pydantic import (
    Field,
    NonNegativeFloat,
    PositiveFloat,
    PositiveInt,
    SecretStr,
    ValidationError,
    field_validator,
)

from crackfleet.archive.settings import Archive
from crackfleet.errors import MissingError, UsageError
from crackfleet.fusion.settings import Fusion
from crackfleet.settings_base import Section, explain
from crackfleet.states import Limits, WidthLimits
from crackfleet.storage import Where, locate
from crackfleet.texture.settings import TextureTraining
from crackfleet.vision.settings import Detection


class Trends(Section):
    """Settings for telling a crack's growth from temperature, and for forecasting it."""

    # How far temperature alone may open a crack between two inspections.
    mm_per_degree: NonNegativeFloat = 0.015  # as it cools: concrete's expansion over 1.5 m
    temperature_mm: PositiveFloat = 0.1  # when a temperature is not given
    temperature_share: NonNegativeFloat = 0.1  # of the width, when there is no scale either
    critical_length_mm: PositiveFloat | None = None  # of a fatigue crack in steel


class ReportSettings(Section):
    """Settings for the HTML report."""

    cracks_per_bridge: int = Field(default=12, ge=1, le=500)  # the worst ones get pictures


class SegmenterTraining(Section):
    """Settings for the size of the segmenter and for training it."""

    channels: tuple[PositiveInt, PositiveInt, PositiveInt] = (32, 48, 64)
    epochs: PositiveInt = 20
    steps_per_epoch: PositiveInt = 1000
    batch_size: PositiveInt = 16  # on each worker
    crop_px: int = Field(default=192, ge=64, le=1024, multiple_of=16)
    learning_rate: PositiveFloat = 0.003
    fine_tuning_share: float = Field(default=0.15, gt=0, le=1)  # of the steps and the rate
    start_share: float = Field(default=0, ge=0, lt=1)  # of the old weights, in a fine-tuned model
    refit_judge: bool = True  # if false, a fine-tuned model keeps the old judge
    overlays: PositiveInt = 3000  # generated cracks, and as many look-alikes, on each worker
    loaders: int = Field(default=0, ge=0)  # processes that cut crops; a GPU needs a dozen
    seed: int = Field(default=0, ge=0)
    credits: tuple[str, ...] = ()  # of the training data; they go into the bundle


class Cluster(Section):
    """Settings for where Ray runs and how many workers it gets."""

    address: str | None = None  # of a Ray cluster; without one, Ray runs embedded
    workers: PositiveInt | None = None  # for scoring; by default one a core, as memory allows
    workers_per_gpu: PositiveInt = 6  # each also decodes and measures, on a core of its own
    train_workers: PositiveInt | None = None  # by default one a GPU, or one in all
    use_gpus: bool = True


class Nightly(Section):
    """Settings for the scheduled run: when it starts, how it retries and whom it tells."""

    cron: str = "0 1 * * *"
    timezone: str = "UTC"
    max_hours: float = Field(default=20, ge=0, le=24 * 366)  # so a night ends before the next
    settle_minutes: float = Field(default=30, ge=0, le=60 * 24 * 7)
    retry_after_s: tuple[NonNegativeFloat, ...] = Field(default=(10, 60, 600), max_length=50)
    webhook: SecretStr | None = None  # its URL is its password
    cluster_file: str | None = None  # for `ray up`
    keep_cluster: bool = False
    report: str | None = None  # where it goes; by default TABLES/report

    @field_validator("cron")
    @classmethod
    def _is_cron(cls, cron: str) -> str:
        try:
            CronSim(cron, datetime.datetime.now())
        except CronSimError as error:
            raise ValueError(f"{error}; write five fields, such as '0 1 * * *'") from None
        return cron

    @field_validator("timezone")
    @classmethod
    def _is_zone(cls, name: str) -> str:
        try:
            ZoneInfo(name)
        except KeyError, ValueError, OSError:
            raise ValueError("no such time zone; write one such as America/Chicago") from None
        return name


class Settings(Section):
    """The whole settings file, in which every key has a default."""

    archive: Archive = Archive()
    inspection_days: int = Field(default=14, ge=0, le=366)
    limits: Limits = Limits()
    detection: Detection = Detection()
    state_from: Literal["width", "fusion"] = "width"  # what sets the state of a clip
    fusion: Fusion = Fusion()
    trends: Trends = Trends()
    cluster: Cluster = Cluster()
    report: ReportSettings = ReportSettings()
    nightly: Nightly = Nightly()
    train_segmenter: SegmenterTraining = SegmenterTraining()
    train_texture: TextureTraining = TextureTraining()

    @property
    def label_limits(self) -> WidthLimits:
        """Returns the width limits that the states of labelled clips stand for."""
        return getattr(self.limits, self.fusion.material)


def load_settings(
    config: Settings | Where | None = None, **options: Mapping[str, object]
) -> Settings:
    """Returns the settings in a YAML file, or those given, or else the defaults.

    `options` replace their keys, section by section. None leaves a key as it is.
    """
    file = None if config is None or isinstance(config, Settings) else locate(config)
    try:
        given_as = (yaml.safe_load(file.read()) if file else config) or {}
        stated = Settings.model_validate(given_as).model_dump(exclude_unset=True)
        for section, values in options.items():
            given = {key: value for key, value in values.items() if value is not None}
            stated[section] = stated.get(section, {}) | given
        return Settings.model_validate(stated)
    except MissingError as error:
        raise UsageError(str(error)) from None
    except yaml.YAMLError as error:
        raise UsageError(f"{file}: it is not YAML: {' '.join(str(error).split())}") from None
    except ValidationError as error:
        raise UsageError(f"{file or 'options'}: {explain(error)}") from None
