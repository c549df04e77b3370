import os
import secrets
import socket
import subprocess
import time
import urllib.request
import uuid

import pytest
import s3fs
from hypothesis import settings

from crackfleet.actions.settings import Cluster
from crackfleet.bundles import load_bundle
from crackfleet.pipelines.cluster import connected
from crackfleet.vision.detector import Detector
from crackfleet.vision.settings import Detection
from tests.site import Site, need

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("seeded")

# No test may reach a developer's own cluster or account.
for name in list(os.environ):
    if name.startswith("AWS_") or name == "RAY_ADDRESS":
        del os.environ[name]
os.environ["AWS_EC2_METADATA_DISABLED"] = "true"
os.environ["AWS_CONFIG_FILE"] = os.environ["AWS_SHARED_CREDENTIALS_FILE"] = os.devnull


@pytest.fixture(scope="session")
def detector():
    return Detector(load_bundle("segmenter"), Detection())


@pytest.fixture
def site(tmp_path):
    return Site(tmp_path / "archive", tmp_path / "tables")


@pytest.fixture(scope="session")
def cluster():
    """One Ray for the whole run, with two logical GPUs. Yields its address."""
    with connected(Cluster(), num_cpus=4, num_gpus=2, _memory=16 * 1024**3):
        import ray

        yield ray.get_runtime_context().gcs_address


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


@pytest.fixture(scope="session")
def minio(tmp_path_factory):
    program = need("minio", "install conda-forge's minio-server to run the S3 tests")
    folder, address, secret = (
        tmp_path_factory.mktemp("minio"),
        f"127.0.0.1:{free_port()}",
        secrets.token_hex(),
    )
    quiet = {"MINIO_UPDATE": "off", "MINIO_CALLHOME_ENABLE": "off", "MINIO_BROWSER": "off"}
    server = subprocess.Popen(
        [program, "server", "--quiet", "--address", address, folder / "data"],
        env={
            **os.environ,
            **quiet,
            "HOME": str(folder),
            "MINIO_ROOT_USER": "tester",
            "MINIO_ROOT_PASSWORD": secret,
        },
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
    )
    try:
        for _ in range(300):
            try:
                urllib.request.urlopen(f"http://{address}/minio/health/cluster", timeout=1).close()
                break
            except OSError:
                time.sleep(0.1)
        yield {
            "AWS_ENDPOINT_URL": f"http://{address}",
            "AWS_ACCESS_KEY_ID": "tester",
            "AWS_SECRET_ACCESS_KEY": secret,
        }
    finally:
        server.kill()
        server.wait()


@pytest.fixture
def bucket(minio, monkeypatch):
    for name, value in minio.items():
        monkeypatch.setenv(name, value)
    name = f"test-{uuid.uuid4().hex}"
    s3fs.S3FileSystem(skip_instance_cache=True).mkdir(name)
    return f"s3://{name}"
