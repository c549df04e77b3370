import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from crackfleet.errors import UsageError
from crackfleet.fusion.classifier import load_network
from crackfleet.fusion.network import FusionNetwork
from crackfleet.fusion.settings import Fusion, Recipe
from crackfleet.storage import locate
from crackfleet.training.fusion.feed import deal
from crackfleet.training.fusion.task import FusionTask, learning_rate
from crackfleet.training.fusion.trainer import fusion_trainer
from crackfleet.training.loop import fit
from crackfleet.training.metrics import state_scores
from crackfleet.training.worker import Worker
from tests.training import shards
from tests.training.shards import tiny


@pytest.fixture(scope="module")
def prepared(tmp_path_factory):
    folder = locate(tmp_path_factory.mktemp("shards"))
    return folder, shards.write(folder)


def train(folder, start=None, on_epoch=lambda metrics, save: None, resume=None, **recipe):
    return fusion_trainer(folder, Fusion(**tiny(**recipe)), start)(Worker(), on_epoch, resume)


@given(st.integers(1, 16))
def test_every_window_goes_to_exactly_one_worker(prepared, count):
    runs = [deal(*prepared, prepared[1].of("train"), Worker(rank, count)) for rank in range(count)]
    clips = [[sample.clip for sample in samples] for samples, _ in runs]
    assert [clip for run in clips for clip in run] == list(range(16))
    assert {most for _, most in runs} == {max(map(len, clips))}


def test_the_rate_halves_after_five_epochs_without_a_lower_loss():
    history = [{"val_loss": loss} for loss in [3, 2, *[2] * 10, 1]]
    rates = [learning_rate(Recipe(), history[:count]) for count in (6, 7, 11, 12, 13)]
    assert rates == [1e-4, 5e-5, 5e-5, 2.5e-5, 2.5e-5]


def test_training_stops_early_and_keeps_the_best_epoch(prepared):
    settings, seen = Fusion(**tiny(patience_epochs=2)), []

    class Scripted(FusionTask):
        def validate(self):
            seen.append(self.model.head[0].weight.clone())
            return {"val_f1": [0.3, 0.8, 0.8, 0.5, 0.9][len(seen) - 1], "val_loss": 1}

    model = FusionNetwork(settings.framing, settings.architecture)
    history, weights = fit(
        Scripted(model, *prepared, settings.recipe, Worker()), Worker(), lambda *_: None
    )
    assert len(history) == 4
    assert [torch.equal(weights["head.0.weight"], each) for each in seen] == [
        False,
        True,
        False,
        False,
    ]


def test_a_resumed_run_ends_like_an_unbroken_one(prepared, tmp_path):
    def keep_the_first(metrics, save):
        if metrics["epoch"] == 1:
            save(tmp_path)

    whole = train(prepared[0], on_epoch=keep_the_first, epochs=3)
    assert train(prepared[0], resume=tmp_path, epochs=3) == whole


def test_it_learns_and_fine_tuning_starts_from_the_bundle(prepared, tmp_path):
    first = train(
        prepared[0], epochs=12, batch_size=4, learning_rate=0.003, plateau_epochs=9, augment=False
    )
    assert first.card.metrics["validation"]["macro_f1"] == 1
    first.save(tmp_path)
    second = train(prepared[0], tmp_path, epochs=1, learning_rate=1e-6)
    torch.testing.assert_close(
        *(load_network(b).head[0].weight for b in (first, second)), atol=1e-5, rtol=0
    )
    with pytest.raises(UsageError, match="side_px=32"):
        fusion_trainer(prepared[0], Fusion(), "shipped")


def test_scores_by_state():
    scores = state_scores(np.array([[8, 2, 0, 0], [1, 3, 0, 0], [0, 0, 0, 0], [0, 0, 0, 5]]))
    assert scores["states"]["micro"] == {"precision": 0.6, "recall": 0.75, "f1": 6 / 9, "count": 4}
    assert scores["macro_f1"] == pytest.approx((16 / 19 + 6 / 9 + 1) / 3)
