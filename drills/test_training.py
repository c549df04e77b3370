"""Faults during training, on two real Ray Train workers."""

import os
import time

import numpy as np
import pytest

from crackfleet.bundles import load_bundle
from crackfleet.errors import StorageError
from crackfleet.pipelines.train import run_trainer, train_segmenter
from crackfleet.settings import Settings
from crackfleet.training.fusion.trainer import fusion_trainer
from tests.pipelines.test_train import settings
from tests.pipelines.test_train_fusion import TWO
from tests.training import shards
from tests.training.labelled import write_index
from tests.training.shards import tiny

pytestmark = pytest.mark.usefixtures("cluster")


def test_a_sharded_run_whose_worker_is_killed_resumes_from_s3(tmp_path, bucket):
    shards.write(f"{bucket}/shards")
    settings = Settings(cluster=TWO, fusion=tiny(epochs=3, batch_size=3, fsdp=True))
    trainer = fusion_trainer(f"{bucket}/shards", settings.fusion)

    def fragile(worker, on_epoch, resume):
        def report(metrics, save):
            if metrics["epoch"] == 3 and worker.rank == 1 and not resume:
                time.sleep(3)  # Ray takes note of a checkpoint at its next poll
                os.kill(os.getpid(), 9)
            on_epoch(metrics, save)

        (tmp_path / f"resumed-{bool(resume)}").touch()
        return trainer(worker, report, resume)

    run_trainer(fragile, f"{bucket}/model", settings)
    metrics = load_bundle("fusion", f"{bucket}/model").card.metrics
    assert (tmp_path / "resumed-True").exists()
    assert [row["epoch"] for row in metrics["history"]] == [1, 2, 3]
    assert np.sum(metrics["validation"]["confusion"]) == 7


def test_a_missing_photo_is_named(tmp_path):
    index = write_index(tmp_path)
    (tmp_path / "3.png").unlink()
    with pytest.raises(StorageError, match=r"3\.png"):
        train_segmenter([index], tmp_path / "model", settings(2))
