import json
import subprocess
import sys

import numpy as np
import pytest
from PIL import Image

from crackfleet.reporting.overlay import COLOURS
from tests.site import crackfleet, photo
from tests.training.labelled import write_index


def test_detect_measures_draws_and_goes_on_past_a_bad_file(site, tmp_path):
    files = {"x/a.jpg": photo(), "y/a.jpg": photo(1, 16.0), "cut.jpg": photo()[:999]}
    for path, data in files.items():
        site.put(path, data)
    done = crackfleet(
        "detect",
        *files,
        "--mm-per-px",
        0.1,
        "--out",
        tmp_path / "o",
        "--json",
        cwd=site.archive.url,
    )
    first, second = json.loads(done.stdout)
    assert (done.returncode, first["state"], second["state"]) == (3, "medium", "macro")
    assert "cut.jpg" in done.stderr
    for answer in (first, second):
        pixels = np.asarray(Image.open(answer["overlay"]), int)[40:]  # below the legend
        assert (abs(pixels - COLOURS[answer["state"]]).max(axis=2) < 25).sum() > 200


def test_score_and_status_report_a_rejected_file(site):
    site.put("1/spring/[red]\x1b.jpg", photo())
    arguments = ["score", site.archive, "--out", site.tables]
    assert "does not start with a date" in crackfleet(*arguments, "--dry-run").stdout
    first, second = crackfleet(*arguments), crackfleet(*arguments)
    assert (first.returncode, second.returncode) == (3, 0)
    assert "1 rejected" in first.stdout
    assert "Nothing new" in second.stdout
    assert (
        "1/spring/[red]\\x1b.jpg  rejected  the folder" in crackfleet("status", site.tables).stdout
    )


def test_evaluate_prints_json(tmp_path):
    done = crackfleet("evaluate", "segmenter", write_index(tmp_path), "--split", "all", "--json")
    assert json.loads(done.stdout)["images"] == 12


@pytest.mark.parametrize(
    ("arguments", "status", "cause"),
    [
        ("score nowhere --out t", 1, "nowhere: no such file"),
        ("score . --out t", 2, "never written"),
        ("score a --out t --config none.yaml", 2, "none.yaml"),
        ("status nowhere", 1, "no tables"),
        ("detect a.jpg", 1, "a.jpg: no such file"),
        ("detect a.jpg --mm-per-px 0", 2, "between"),
        ("train segmenter none.csv --out m", 1, "none.csv"),
    ],
)
def test_a_mistake_gives_one_line(tmp_path, arguments, status, cause):
    done = crackfleet(*arguments.split(), cwd=tmp_path)
    (line,) = done.stderr.splitlines()
    assert (done.returncode, done.stdout, list(tmp_path.iterdir())) == (status, "", [])
    assert cause in line


@pytest.mark.parametrize(
    ("module", "absent"),
    [
        ("cli", "numpy pydantic"),
        ("pipelines.score", "ray torch cv2 openvino"),
        ("scoring.observe", "ray torch"),
    ],
)
def test_heavy_libraries_load_only_where_needed(module, absent):
    script = f"import sys, crackfleet.{module}; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert set(loaded).isdisjoint(absent.split())
