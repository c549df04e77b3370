import copy

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from skimage.morphology import thin

from crackfleet.archive.photos import decode_grey
from crackfleet.bundles import load_bundle
from crackfleet.synthetic.fleet import photograph
from crackfleet.synthetic.surfaces import clouds
from crackfleet.vision import runtimes
from crackfleet.vision.centrelines import trace
from crackfleet.vision.runtimes import TorchRuntime
from crackfleet.vision.segment import segment
from crackfleet.vision.settings import Detection
from crackfleet.vision.thinning import skeleton
from tests.site import photo


@pytest.mark.parametrize("tile_px", [400, 640])
def test_tiles_leave_no_seam(detector, tile_px):
    grey = decode_grey(photograph(1, 3.0, (1003, 1290)))
    tiled = copy.copy(detector.runtime)
    tiled.tile_px, tiled.batch_size = tile_px, 5
    assert np.array_equal(segment(grey, tiled), segment(grey, detector.runtime))


def test_a_network_compiled_for_the_shape_answers_like_the_general_one(detector, monkeypatch):
    grey = decode_grey(photograph(1, 3.0, (1003, 1290)))
    expected = segment(grey, detector.runtime)
    monkeypatch.setattr(runtimes, "FIXED_FROM_PIXELS", 0)
    assert np.array_equal(segment(grey, runtimes.CpuRuntime(load_bundle("segmenter"), 1)), expected)


def test_half_precision_batches_measure_like_the_cpu_runtime(detector):
    grey, other = decode_grey(photo()), copy.copy(detector)
    other.runtime = TorchRuntime(load_bundle("segmenter"), "cpu")
    other.runtime.tile_px = 400
    (expected,), (found,) = detector(grey), other(grey)
    assert found.width_px == pytest.approx(expected.width_px, rel=0.01)
    assert found.length_px == pytest.approx(expected.length_px, rel=0.03)


@given(st.integers(32, 300), st.integers(32, 300), st.sampled_from([0, 127, 255]))
def test_a_blank_photo_of_any_size_has_no_crack(detector, height, width, level):
    assert detector(np.full((height, width), level, np.uint8)) == ()


@given(st.integers(0, 10**6))
def test_thinning_equals_scikit_images(seed):
    mask = clouds(np.random.default_rng(seed), (40, 50), 6) > 0.2
    assert np.array_equal(skeleton(mask), np.argwhere(thin(mask)))


def traced(*lines):
    logits = np.full((100, 100), -9, np.float32)
    for line in lines:
        cv2.line(logits, *line, 9, 2)
    return sorted(len(found.branches) for found in trace(logits, Detection()))


def test_a_short_gap_is_bridged_and_a_long_one_is_not():
    assert traced([(5, 50), (45, 50)], [(52, 51), (95, 55)]) == [1]
    assert traced([(5, 50), (40, 50)], [(60, 51), (95, 55)]) == [1, 1]


def test_a_branch_belongs_to_its_crack_and_a_neighbour_does_not():
    assert traced([(5, 50), (95, 50)], [(50, 50), (60, 80)]) == [2]
    assert traced([(5, 50), (95, 50)], [(5, 57), (95, 57)]) == [1, 1]
