import os
import uuid

import pytest
import s3fs
from hypothesis import settings

from crackfleet.pipelines.cluster import connected
from crackfleet.scoring.models import load_detection_models
from crackfleet.settings import Cluster
from crackfleet.synthetic.fleet import write_fleet
from crackfleet.vision.settings import Detection
from tests.servers import Minio
from tests.site import Site

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("seeded")

# No test may reach a developer's own cluster or account.
for name in list(os.environ):
    if name.startswith(("AWS_", "PREFECT_")) or name in ("RAY_ADDRESS", "CRACKFLEET_WEBHOOK"):
        del os.environ[name]
os.environ["AWS_EC2_METADATA_DISABLED"] = "true"
os.environ["AWS_CONFIG_FILE"] = os.environ["AWS_SHARED_CREDENTIALS_FILE"] = os.devnull


def pytest_collection_modifyitems(items):
    """The slowest first, so that parallel processes end together."""
    items.sort(key=lambda item: item.path.parent.name != "pipelines")


@pytest.fixture(scope="session")
def detector():
    return load_detection_models(Detection()).detector()


@pytest.fixture
def site(tmp_path):
    return Site(tmp_path / "archive", tmp_path / "tables")


@pytest.fixture
def scaled(site):
    site.put("inspection.yaml", "mm_per_px: 0.1")
    return site


@pytest.fixture(scope="session")
def fleet(tmp_path_factory):
    """The demo's fleet, scored. Copy it before changing it."""
    folder = tmp_path_factory.mktemp("fleet") / "crackfleet-demo"
    site = Site(folder / "archive", folder / "tables")
    write_fleet(site.archive)
    site.score()
    return site


@pytest.fixture(scope="module")
def cluster():
    """Yields the address of a Ray with two logical GPUs. Left idle, it would slow other tests."""
    with connected(Cluster(), num_cpus=4, num_gpus=2, _memory=16 * 1024**3):
        import ray

        yield ray.get_runtime_context().gcs_address


@pytest.fixture(scope="session")
def minio(tmp_path_factory):
    with Minio(tmp_path_factory.mktemp("minio")) as server:
        yield server


@pytest.fixture
def bucket(minio, monkeypatch):
    for name, value in minio.variables.items():
        monkeypatch.setenv(name, value)
    name = f"test-{uuid.uuid4().hex}"
    s3fs.S3FileSystem(skip_instance_cache=True).mkdir(name)
    return f"s3://{name}"
