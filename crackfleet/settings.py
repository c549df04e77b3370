"""The one settings file."""

import datetime
from collections.abc import Mapping
from typing import Literal
from zoneinfo import ZoneInfo

import yaml
from cronsim import CronSim, CronSimError
from pydantic import (
    Field,
    NonNegativeFloat,
    PositiveInt,
    SecretStr,
    ValidationError,
    field_validator,
)

from crackfleet.archive.settings import Archive
from crackfleet.assessment.settings import Trends
from crackfleet.errors import MissingError, UsageError
from crackfleet.fusion.settings import Fusion
from crackfleet.reporting.settings import Report
from crackfleet.sections import Section, explain
from crackfleet.states import Limits, WidthLimits
from crackfleet.storage import Where, locate
from crackfleet.texture.settings import TextureTraining
from crackfleet.training.segmenter.settings import SegmenterTraining
from crackfleet.vision.settings import Detection


class Cluster(Section):
    address: str | None = None  # of a Ray cluster; without one, Ray runs embedded
    workers: PositiveInt | None = None  # for scoring; by default one a core, as memory allows
    workers_per_gpu: PositiveInt = 6  # each also decodes and measures, on a core of its own
    train_workers: PositiveInt | None = None  # by default one a GPU, or one in all
    use_gpus: bool = True


class Nightly(Section):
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
    archive: Archive = Archive()
    inspection_days: int = Field(default=14, ge=0, le=366)
    limits: Limits = Limits()
    detection: Detection = Detection()
    state_from: Literal["width", "fusion"] = "width"  # what sets the state of a clip
    fusion: Fusion = Fusion()
    trends: Trends = Trends()
    cluster: Cluster = Cluster()
    report: Report = Report()
    nightly: Nightly = Nightly()
    train_segmenter: SegmenterTraining = SegmenterTraining()
    train_texture: TextureTraining = TextureTraining()

    @property
    def label_limits(self) -> WidthLimits:
        """The width limits that the states of labelled clips stand for."""
        return getattr(self.limits, self.fusion.material)


def load_settings(where: Where | None = None, **options: Mapping[str, object]) -> Settings:
    """`options` replace keys of the file, section by section. None leaves a key as it is."""
    file = None if where is None else locate(where)
    try:
        stated = (yaml.safe_load(file.read()) or {}) if file else {}
        Settings.model_validate(stated)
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
