"""Drills take minutes, and root. `make drills` runs them with no way out of the machine."""

import socket

import pytest

from tests.conftest import bucket, cluster, minio, site  # noqa: F401


def pytest_sessionstart():
    if [name for _, name in socket.if_nameindex()] != ["lo"]:
        pytest.exit("run the drills with `make drills`, which seals them off from the network")
