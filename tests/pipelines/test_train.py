import pytest

from crackfleet.pipelines.train import train_segmenter
from crackfleet.settings import Settings
from crackfleet.storage import locate
from crackfleet.training.segmenter.evaluate import evaluate_segmenter
from tests.training.labelled import write_index

pytestmark = pytest.mark.usefixtures("cluster")
QUICK = {
    "channels": (16, 16, 16),
    "epochs": 4,
    "steps_per_epoch": 60,
    "batch_size": 8,
    "crop_px": 96,
    "overlays": 40,
    "learning_rate": 0.01,
}


def settings(workers):
    return Settings(cluster={"use_gpus": False, "train_workers": workers}, train_segmenter=QUICK)


def test_two_workers_train_a_bundle_that_finds_cracks(tmp_path, bucket):
    index, epochs, out = write_index(tmp_path), [], f"{bucket}/model"
    bundle = train_segmenter([index], out, settings(2), on_epoch=epochs.append)
    assert epochs == bundle.card.metrics["history"]
    assert epochs[-1]["loss"] < epochs[0]["loss"]
    assert len(list(locate(out).walk())) == 4
    trained = Settings(detection={"model": out, "min_confidence": 0.5})
    assert evaluate_segmenter(index, trained)["centreline_f1"] > 0.8
