import json
from dataclasses import replace

import numpy as np
import pytest
from safetensors.torch import save

from crackfleet.errors import UsageError
from crackfleet.records import STRETCH_CLASSES
from crackfleet.settings import Settings
from crackfleet.storage import locate
from crackfleet.texture.look import load_texture_model
from crackfleet.texture.mobilenet import MobileNet
from crackfleet.texture.settings import TextureTraining
from crackfleet.training.texture import evaluate
from crackfleet.training.texture.classes import read_classes
from crackfleet.training.texture.data import examples, make_fold
from crackfleet.training.texture.evaluate import cross_validate, evaluate_bundle
from crackfleet.training.texture.trainer import look_trainer, texture_trainer
from crackfleet.training.worker import Worker
from tests.site import crackfleet, photo
from tests.texture.tiles import tiles, write_classes
from tests.training.labelled import write_index

TREES = TextureTraining(inputs="words", classifier="boosting", words=20)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return write_classes(tmp_path_factory.mktemp("tiles"), 240)


def test_with_shuffled_labels_accuracy_is_at_chance(folder):
    rows = read_classes(folder)
    labels = np.random.default_rng(0).permutation([row.cracked for row in rows])
    shuffled = [replace(row, cracked=bool(label)) for row, label in zip(rows, labels, strict=True)]
    assert cross_validate(rows, TREES, 3)["accuracy"] > 0.7
    assert cross_validate(shuffled, TREES, 3)["accuracy"] == pytest.approx(0.5, abs=0.09)


def test_a_fold_learns_nothing_from_its_held_out_images():
    data = examples(*tiles(40))
    one, other = (make_fold(data[:20], held, TREES) for held in (data[20:30], data[30:]))
    np.testing.assert_array_equal(one.train.words, other.train.words)


def test_no_group_is_on_both_sides(folder):
    rows = [replace(row, group=str(n // 7)) for n, row in enumerate(read_classes(folder))]
    for sides in evaluate._splits(rows, 10, 0):
        train, held_out = ({rows[n].group for n in side} for side in sides)
        assert train.isdisjoint(held_out)
    with pytest.raises(UsageError, match="30 folds need"):
        cross_validate(rows, TREES, 30)


@pytest.mark.parametrize(
    "names", [("Non-cracked", "Cracked"), ("D/UD", "D/CD"), ("train/NO_CRACK", "train/crack")]
)
def test_class_folders_are_read_as_public_sets_name_them(tmp_path, names):
    rows = read_classes(write_classes(tmp_path, 4, names))
    assert {row.image.name: row.cracked for row in rows} == {
        f"{number}.png": bool(number % 2) for number in range(4)
    }


def test_a_folder_that_names_no_class_is_refused(tmp_path):
    with pytest.raises(UsageError, match="names a class"):
        read_classes(write_classes(tmp_path, 4, ("a", "b")))


def test_the_command_reports_the_published_form(tmp_path):
    (tmp_path / "s.yaml").write_text(
        "train_texture:\n  {inputs: words, words: 9, epochs: 2, side_px: 32, copies: 1,\n"
        "  pretrained: null}"
    )
    options = "--folds", 2, "--json", "--config", tmp_path / "s.yaml"
    found = json.loads(
        crackfleet("evaluate", "texture", write_classes(tmp_path, 12), *options).stdout
    )
    assert np.sum(found["confusion"], axis=1).tolist() == [6, 6]
    assert found["accuracy"] == pytest.approx(np.trace(found["confusion"]) / 12)
    assert [len(curve) for curve in found["learning_curves"]] == [2, 2]
    assert 0 < found["words_selected"] <= 9


def test_a_bundle_from_a_named_folder_of_weights_answers_as_it_did_in_training(tmp_path):
    data = write_classes(tmp_path / "tiles", 16, ("train/sound", "train/cracked"))
    write_classes(data, 10, ("val/sound", "val/cracked"))
    weights = MobileNet().state_dict()
    weights["conv_stem.weight"] = weights["conv_stem.weight"].repeat(1, 3, 1, 1)
    (locate(tmp_path) / "weights/model.safetensors").write(save(weights))
    own = {"words": 9, "epochs": 2, "side_px": 48, "pretrained": str(tmp_path / "weights")}
    trainer = texture_trainer([data], [], TextureTraining(**own), locate(tmp_path / "s"))
    bundle = trainer(Worker(), lambda metrics, save: None, None)
    bundle.save(tmp_path / "bundle")
    found = evaluate_bundle(data, tmp_path / "bundle")
    assert found["images"] == 10
    assert found["accuracy"] == pytest.approx(bundle.card.metrics["history"][-1]["val_accuracy"])


def test_the_second_look_is_recorded_can_veto_and_can_be_turned_off(site):
    site.put("1/2026-05-04/a.jpg", photo())
    site.score()
    (crack,) = site.rows("cracks")
    assert 0.5 < crack["texture_probability"] <= 1
    site.score({"detection": {"veto_below": 1}}, rescore=True)
    assert site.column("state") == {"1/2026-05-04/a.jpg": "none"}
    site.score({"detection": {"texture": None}}, rescore=True)
    assert [row["texture_probability"] for row in site.rows("cracks")] == [None]


def test_a_second_look_is_trained_from_labels_and_then_scores(tmp_path):
    index = write_index(tmp_path)
    own = {"epochs": 1, "steps_per_epoch": 2, "batch_size": 2, "overlays": 20, "pretrained": None}
    trainer = look_trainer(
        [index], [], [index], Settings(train_texture=own), locate(tmp_path / "s")
    )
    bundle = trainer(Worker(), lambda metrics, save: None, None)
    assert bundle.card.settings["classes"] == STRETCH_CLASSES
    shares = load_texture_model(bundle).look_at(np.full((99, 99), 90, np.uint8), None)(
        np.ones(2), 3
    )
    assert (shares.shape, shares.sum()) == ((len(STRETCH_CLASSES),), pytest.approx(1, abs=0.01))


def test_the_shipped_second_look_is_evaluated_on_the_segmenters_finds(tmp_path):
    found = evaluate_bundle(write_index(tmp_path), "shipped")
    assert (found["images"], found["accuracy"]) == (4, 1)
