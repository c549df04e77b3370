"""docs/own-clips.md, command by command."""

import shlex
from pathlib import Path

from crackfleet.synthetic.clips import write_clip
from tests.filming import short
from tests.site import crackfleet
from tests.test_docs import blocks

WIDTHS_MM = {"none": None, "micro": 0.18, "medium": 0.6, "macro": 2.5}


def test_the_page_takes_labelled_clips_through_to_the_tables(site, cluster, tmp_path):
    lines = [blocks("own-clips.md", "csv")[0].splitlines()[0]]
    for bridge in (101, 102, 103):
        for state, width_mm in WIDTHS_MM.items():
            path = f"{bridge}/2026-05-04/{state}"
            write_clip(site.archive / path, short(width_mm and width_mm + bridge % 100 / 100, 2))
            lines.append(f"archive/{path},{state},{bridge}")
    (tmp_path / "labels.csv").write_text("\n".join(lines))
    here = f"cluster: {{address: '{cluster}', use_gpus: false, workers: 1}}\n"
    for name, text in zip(("settings", "scoring"), blocks("own-clips.md", "yaml"), strict=True):
        Path(tmp_path, f"{name}.yaml").write_text(text + here)
    printed = []
    for line in "".join(blocks("own-clips.md", "sh")).splitlines():
        done = crackfleet(*shlex.split(line)[1:], cwd=tmp_path)
        assert done.returncode == 0, done.stderr
        printed.append(done.stdout)
    assert "Wrote 12 windows" in printed[0]
    assert "Macro F1 1.000" in printed[2]
    rows = site.rows("observations")
    assert {row["state_source"] for row in rows} == {"fusion"}
    assert [row["state"] for row in rows] == [row["path"].rpartition("/")[2] for row in rows]
