import cv2
import numpy as np
import pytest
from safetensors.numpy import load

from crackfleet.bundles import WEIGHTS, load_bundle
from crackfleet.errors import BadFileError, UsageError
from crackfleet.settings import SegmenterTraining, Settings
from crackfleet.training.labels import read_index
from crackfleet.training.metrics import CentrelineScore
from crackfleet.training.segmenter.evaluate import compare_segmenters, evaluate_segmenter
from crackfleet.training.segmenter.trainer import segmenter_trainer
from crackfleet.training.worker import Worker
from tests.training.labelled import write_index


def test_centreline_f1_counts_what_lies_within_the_tolerance():
    mask, found = np.zeros((2, 100, 220), np.uint8)
    mask[50, 10:210] = 255
    found[54, 10:110] = found[55, 110:210] = found[56, 110:210] = 1
    score = CentrelineScore()
    score.add(found, mask)
    assert (score.found, score.right, score.true, score.recalled) == (300, 100, 200, 200)
    assert score.summary()["centreline_f1"] == pytest.approx(0.5)


def test_the_shipped_model_finds_generated_cracks(tmp_path):
    metrics = evaluate_segmenter(write_index(tmp_path))
    assert (metrics["images"], metrics["accuracy"], metrics["sound_flagged"]) == (4, 1, 0)
    assert metrics["centreline_f1"] > 0.95


@pytest.mark.parametrize(
    ("rows", "cause"),
    [("a.png,,1,g,train\nb.png,,1,g,val", "two splits"), ("a.png,,maybe,,", "line 2: cracked")],
)
def test_a_wrong_index_is_named(tmp_path, rows, cause):
    (tmp_path / "index.csv").write_text(f"image,mask,cracked,group,split\n{rows}")
    with pytest.raises(BadFileError, match=cause):
        read_index(tmp_path / "index.csv")


def test_a_mask_of_another_size_is_named(tmp_path):
    index = write_index(tmp_path)
    cv2.imwrite(str(tmp_path / "mask-8.png"), np.zeros((64, 64), np.uint8))
    with pytest.raises(BadFileError, match=r"mask-8\.png"):
        evaluate_segmenter(index)


def test_a_bundle_is_checked_when_it_is_loaded(tmp_path):
    with pytest.raises(UsageError, match="not a model bundle"):
        load_bundle("segmenter", tmp_path)
    load_bundle("segmenter").save(tmp_path)
    assert load_bundle("segmenter", tmp_path).card.credits
    (tmp_path / "int8.onnx").write_bytes(b"half a copy")
    with pytest.raises(BadFileError, match="copy the bundle again"):
        load_bundle("segmenter", tmp_path)


def test_fine_tuning_starts_from_the_shipped_model_and_is_compared_with_it(tmp_path):
    index, brief = (
        write_index(tmp_path),
        SegmenterTraining(epochs=1, steps_per_epoch=20, overlays=4, batch_size=4),
    )
    bundle = segmenter_trainer([index], [], brief, "shipped")(Worker(), lambda *epoch: None, None)
    bundle.save(tmp_path / "new")
    both = compare_segmenters([index], tmp_path / "new", Settings())
    assert list(both) == ["shipped", "new"]
    assert both["shipped"]["model_version"] != both["new"]["model_version"]
    assert both["new"]["centreline_f1"] > 0.9
    assert bundle.card.credits == load_bundle("segmenter").card.credits


def test_fine_tuning_can_keep_the_old_judge_and_a_share_of_the_old_weights(tmp_path):
    def tuned(**recipe):
        brief = SegmenterTraining(epochs=1, steps_per_epoch=7, overlays=2, batch_size=2, **recipe)
        return segmenter_trainer([index], [], brief, "shipped")(Worker(), lambda *_: None, None)

    index, old = write_index(tmp_path), load_bundle("segmenter")
    bundles = old, tuned(), tuned(start_share=0.25, refit_judge=False, loaders=1)
    before, after, mixed = (load(one.files[WEIGHTS])["head.weight"] for one in bundles)
    assert abs(after - before).max() > 1e-4
    assert mixed == pytest.approx(0.25 * before + 0.75 * after, abs=1e-6)
    assert bundles[2].files["judge.json"] == old.files["judge.json"]
