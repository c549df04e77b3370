from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from crackfleet.errors import BadFileError
from crackfleet.states import RATED, Limits
from crackfleet.training.fusion.clips import generated_clips, read_clips
from crackfleet.training.fusion.splits import split_groups

samples = st.lists(
    st.tuples(st.integers(0, 30).map(str), st.sampled_from(RATED), st.just("")), min_size=1
)


def test_the_split_is_seven_two_one_in_every_state():
    rng = np.random.default_rng(0)
    rows = [
        (str(rng.integers(150)), RATED[rng.choice(4, p=[0.6, 0.05, 0.25, 0.1])], "")
        for _ in range(1500)
    ]
    splits = split_groups(rows, 0)
    for state in RATED:
        counts = Counter(splits[group] for group, own, _ in rows if own is state)
        shares = [counts[name] / counts.total() for name in ("train", "val", "test")]
        assert shares == pytest.approx([0.7, 0.2, 0.1], abs=0.04)


@given(samples)
def test_no_split_is_empty_and_the_order_of_rows_does_not_matter(rows):
    splits = split_groups(rows, 0)
    assert splits == split_groups(rows[::-1], 0)
    assert set(splits.values()) == set(("train", "val", "test")[: len(splits)])


def labels(tmp_path, text):
    (tmp_path / "labels.csv").write_text(text)
    return read_clips(tmp_path / "labels.csv")


def test_labels_as_a_spreadsheet_saves_them(tmp_path):
    clean = labels(
        tmp_path,
        "clip,state,group,split,first_frame,last_frame\na/b,micro,1,val,3,20\nc,none,1,,,\n",
    )
    saved = (
        "\ufeffMy clips\n\nClip;State;Group;Split;First frame;Last frame\n"
        "a\\b\\;Micro-crack;1;Validation;3,0;20\n;;\nc;No crack;1\n"
    )
    assert labels(tmp_path, saved) == clean
    assert [(clip.split, clip.first_frame, clip.last_frame) for clip in clean] == [
        ("val", 3, 20),
        ("val", 0, None),
    ]


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ("a,huge,1,,,", "line 2: state is 'huge'"),
        ("a,none,1,,9,3", "before first_frame"),
        ("a,none,1,train,,\nb,none,1,test,,", "group 1 lies in two splits"),
        ("a,none,1,train,0,9\na,macro,2,test,10,20", "two splits"),
        ("", "names no clip"),
    ],
)
def test_a_wrong_label_is_named(tmp_path, rows, cause):
    with pytest.raises(BadFileError, match=cause):
        labels(tmp_path, f"clip,state,group,split,first_frame,last_frame\n{rows}")


def test_generated_clips_repeat_exactly_and_keep_hairlines_out_of_the_depth():
    clips = generated_clips(8, [], Limits().reinforced)
    assert Counter(clip.state for clip in clips) == dict.fromkeys(RATED, 2)
    with clips[1].frames() as once, clips[1].frames() as twice:
        assert np.array_equal(next(once).rgb, next(twice).rgb)
    scene, rng = clips[1].source, np.random.default_rng(0)
    assert scene._wall(rng, None, 0.3, 0.1).groove_mm is None
    assert scene._wall(rng, None, 3.0, 0.1).groove_mm.max() > 0.5
