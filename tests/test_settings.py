from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from crackfleet.archive.sources import Source
from crackfleet.bundles import load_bundle
from crackfleet.errors import UsageError
from crackfleet.scoring.engine import MAX_BATCH_BYTES, make_batches
from crackfleet.scoring.job import FileTask
from crackfleet.settings import Settings, load_settings
from crackfleet.vision.version import model_version


@pytest.mark.parametrize(
    "file", sorted(Path(__file__).parents[1].glob("configs/*.yaml")), ids=lambda file: file.name
)
def test_each_example_loads_and_sets_something(file):
    assert load_settings(file) != Settings()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("cluster: {wokers: 2}", "cluster.wokers: unknown key"),
        ("limits: {reinforced: {medium_from_mm: 2, macro_above_mm: 1}}", "must be below"),
        ("detection: {threshold: .nan}", "detection.threshold"),
        ("a: [", "not YAML"),
    ],
)
def test_a_wrong_setting_is_named(tmp_path, text, message):
    (tmp_path / "settings.yaml").write_text(text)
    with pytest.raises(UsageError, match=message):
        load_settings(tmp_path / "settings.yaml")


def test_stating_a_default_does_not_make_a_new_model():
    bundle, stated = load_bundle("segmenter"), Settings(detection={"min_length_px": 48})
    assert model_version(bundle, stated.detection) == model_version(bundle, Settings().detection)


@given(st.lists(st.integers(0, 10**8)), st.integers(1, 64))
def test_batches_keep_every_file_in_order_and_stay_small(sizes, workers):
    tasks = [
        FileTask("1", Source(str(n), "photo", size, "", None), frozenset())
        for n, size in enumerate(sizes)
    ]
    batches = make_batches(tasks, workers)
    assert [task for batch in batches for task in batch] == tasks
    assert all(len(b) == 1 or sum(t.source.size for t in b) <= MAX_BATCH_BYTES for b in batches)
