"""A real `ray up` of two nodes with infra/on-premises.yaml, against MinIO."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from types import SimpleNamespace

import pytest
import s3fs

from crackfleet.bundles import load_bundle
from drills.fleet import clean_tables, differences, fill, has_begun
from drills.nodes import OPERATOR, Node, make_network, sh
from tests.servers import Minio, Receiver, wait_for
from tests.site import COMMAND, Site, crackfleet, need, photo

ROOT = Path(__file__).parents[1]
RAY = Path(sys.executable).with_name("ray")


@pytest.fixture(scope="module")
def lab():
    need("rsync", "`ray up` needs it")
    with tempfile.TemporaryDirectory(dir="/var/tmp") as name, pytest.MonkeyPatch.context() as patch:
        folder = Path(name)
        make_network()
        sh(f"ssh-keygen -q -t ed25519 -N '' -f {folder}/key")
        head, worker = (Node(number, folder, folder / "key") for number in (2, 3))
        with Minio(folder, OPERATOR) as minio:
            own = {"HOME": name, "RAY_TMPDIR": name, "TMPDIR": name, "PREFECT_HOME": name}
            for variable, value in (minio.variables | own).items():
                patch.setenv(variable, value)
            s3fs.S3FileSystem(skip_instance_cache=True).mkdir("drill")
            fill("s3://drill/archive")
            file = fill_in(folder, head, worker, minio)
            yield SimpleNamespace(folder=folder, head=head, worker=worker, file=file)
            head.power_off()
            worker.power_off()


def fill_in(folder, head, worker, minio):
    """What the file's own comments ask of an operator."""
    for name in ("infra", "dist"):
        shutil.copytree(ROOT / name, folder / name)
    shutil.copy(ROOT / "constraints.txt", folder)
    variables = minio.variables | {"RAY_OVERRIDE_RESOURCES": """'{"CPU": 1}'"""}  # they share cores
    (folder / "infra/node.env").write_text("".join(f"{k}={v}\n" for k, v in variables.items()))
    file = folder / "infra/on-premises.yaml"
    text = file.read_text().replace("SSH_USER", "root").replace("SSH_KEY_FILE", f"{folder}/key")
    file.write_text(
        text.replace("HEAD_ADDRESS", head.address).replace("WORKER_ADDRESS", worker.address)
    )
    return file


def ray(lab, command, *arguments):
    return subprocess.Popen(
        [RAY, command, lab.file, *map(str, arguments)],
        cwd=lab.file.parent,
        env=os.environ | {"RAY_UP_enable_autoscaler_v2": "0"},
        stdin=subprocess.DEVNULL,
    )


def submit(lab, job, *arguments):
    return ray(lab, "submit", ROOT / "jobs" / job, "--", *arguments)


@pytest.fixture(scope="class")
def up(lab):
    assert ray(lab, "up", "--yes", "--no-config-cache").wait(600) == 0
    yield
    assert ray(lab, "down", "--yes").wait(300) == 0


@pytest.mark.usefixtures("up")
class TestStandingCluster:
    def test_score_uses_both_nodes_and_writes_the_tables_of_an_embedded_run(self, lab):
        site = Site("s3://drill/archive", "s3://drill/tables")
        assert submit(lab, "score.py", site.archive, "--out", site.tables).wait(600) == 0
        assert site.rows("runs")[0]["nodes"] == 2
        embedded = site.beside("embedded")
        assert crackfleet("score", site.archive, "--out", embedded.tables).returncode == 0
        assert not (found := differences(site, embedded.snapshot())), str(found)

    def test_every_node_has_the_python_that_built_the_wheel(self, lab):
        assert lab.head.has_this_python()
        assert lab.worker.has_this_python()

    def test_usage_reports_are_off(self, lab):
        """`ray up` ran without the flag, so the file alone must turn them off."""
        daemons = [*lab.head.processes("python"), *lab.worker.processes("raylet")]
        assert any("dashboard.py" in " ".join(process.cmdline()) for process in daemons)
        assert {process.environ()["RAY_USAGE_STATS_ENABLED"] for process in daemons} == {"0"}
        log = "/tmp/ray/session_latest/logs/dashboard.log"
        assert ray(lab, "exec", f"grep 'Usage reporting is disabled' {log}").wait(60) == 0

    def test_the_dashboard_is_on_localhost_and_wants_the_token(self, lab):
        assert lab.head.listens(6379)
        assert not lab.head.listens(8265)
        ask = "import urllib.request as r; r.urlopen('http://127.0.0.1:8265/api/jobs/')"
        assert ray(lab, "exec", f'python -c "{ask}" 2>&1 | grep "Error 401"').wait(60) == 0

    def test_train_fusion_has_one_worker_on_each_node(self, lab):
        site = Site("s3://drill/models", "s3://drill/models/fusion")
        site.put("quick.yaml", "fusion: {recipe: {epochs: 1, batch_size: 2}}")
        shards, config = site.archive / "shards", ("--config", site.archive / "quick.yaml")
        assert submit(lab, "prepare.py", "--generate", 40, "--out", shards).wait(600) == 0
        job = submit(
            lab, "train.py", "fusion", shards, "--out", site.tables, "--workers", 2, *config
        )
        wait_for(
            lambda: [n.runs("ray::RayTrainW") for n in (lab.head, lab.worker)] == [1, 1], 300, 1
        )
        assert job.wait(600) == 0
        assert load_bundle("fusion", site.tables).card.metrics["best_epoch"] == 1

    def test_a_node_is_lost(self, lab):
        site = Site("s3://drill/archive", "s3://drill/after-loss")
        job = submit(lab, "score.py", site.archive, "--out", site.tables)
        wait_for(lambda: has_begun(site) and lab.worker.runs("ray::MapWorker"), 300)
        lab.worker.power_off()
        try:
            assert job.wait(600) == 0
        finally:
            lab.worker.boot()
        assert not (found := differences(site, clean_tables())), str(found)


def test_nightly_takes_the_cluster_up_and_down_also_when_its_job_fails(lab):
    site = Site("s3://drill/uploads", "s3://drill/nightly")
    site.put("1/2026-05-04/a.jpg", photo())
    config = lab.folder / "night.yaml"

    def night(**settings):
        own = {"cluster_file": str(lab.file), "settle_minutes": 0, "retry_after_s": []}
        config.write_text(json.dumps({"nightly": own | {"webhook": hook.url}} | settings))
        places = site.archive.url, "--out", site.tables.url
        command = [*COMMAND, "nightly", *places, "--once", "--config", config]
        status = subprocess.run(command, timeout=900).returncode
        assert not lab.head.runs("gcs_server")
        return status

    with Receiver() as hook, tempfile.TemporaryDirectory(dir="/tmp") as only_here:
        assert night() == 0
        assert site.column("status") == {"1/2026-05-04/a.jpg": "scored"}
        site.put("1/2026-05-04/b.jpg", photo(1))
        load_bundle("segmenter").save(only_here)
        assert night(detection={"model": only_here}) == 2
    (alert,) = hook.taken
    assert "not a model bundle" in alert["text"]
    wait_for(lambda: not lab.worker.runs("raylet"), 120, 1)
