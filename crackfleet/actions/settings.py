"""The one settings file."""

import yaml
from pydantic import Field, PositiveInt, ValidationError

from crackfleet.errors import MissingError, UsageError
from crackfleet.sections import Section, explain
from crackfleet.states import Limits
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
    cluster: Cluster = Cluster()
    train_segmenter: SegmenterTraining = SegmenterTraining()

    def override(self, section: str, **values: object) -> "Settings":
        """A copy with these keys of one section replaced. None leaves a key as it is."""
        whole = self.model_dump()
        whole[section] |= {key: value for key, value in values.items() if value is not None}
        try:
            return Settings.model_validate(whole)
        except ValidationError as error:
            raise UsageError(explain(error)) from None


def load_settings(where: Where | None = None) -> Settings:
    if where is None:
        return Settings()
    file = locate(where)
    try:
        return Settings.model_validate(yaml.safe_load(file.read()) or {})
    except MissingError as error:
        raise UsageError(str(error)) from None
    except yaml.YAMLError as error:
        raise UsageError(f"{file}: it is not YAML: {' '.join(str(error).split())}") from None
    except ValidationError as error:
        raise UsageError(f"{file}: {explain(error)}") from None
