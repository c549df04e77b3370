"""The one settings file."""

from collections.abc import Mapping
from typing import Literal

import yaml
from pydantic import Field, PositiveInt, ValidationError

from crackfleet.errors import MissingError, UsageError
from crackfleet.fusion.settings import Fusion
from crackfleet.history.settings import Trends
from crackfleet.sections import Section, explain
from crackfleet.states import Limits, WidthLimits
from crackfleet.storage import Where, locate
from crackfleet.training.settings import SegmenterTraining
from crackfleet.vision.settings import Detection


class Cluster(Section):
    address: str | None = None  # of a Ray cluster; without one, Ray runs embedded
    workers: PositiveInt | None = None  # for scoring; by default one a core, as memory allows
    workers_per_gpu: PositiveInt = 6  # each also decodes and measures, on a core of its own
    train_workers: PositiveInt | None = None  # by default one a GPU, or one in all
    use_gpus: bool = True


class Settings(Section):
    inspection_days: int = Field(default=14, ge=0, le=366)
    limits: Limits = Limits()
    detection: Detection = Detection()
    state_from: Literal["width", "fusion"] = "width"  # what sets the state of a clip
    fusion: Fusion = Fusion()
    trends: Trends = Trends()
    cluster: Cluster = Cluster()
    train_segmenter: SegmenterTraining = SegmenterTraining()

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
