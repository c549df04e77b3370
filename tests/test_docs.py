import re
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from crackfleet import query
from crackfleet.settings import Settings

ROOT = Path(__file__).parents[1]


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / "docs" / page).read_text(), re.DOTALL)


def test_the_settings_page_gives_every_default():
    stated = yaml.safe_load(blocks("settings.md", "yaml")[0])
    assert stated == Settings().model_dump(mode="json")


def test_links_lead_somewhere():
    for page in [ROOT / "README.md", *ROOT.glob("docs/*.md")]:
        for target in re.findall(r"\]\(([^)#]+)", page.read_text()):
            assert (page.parent / target).exists(), f"{page.name}: {target}"


def test_the_python_examples_run(fleet):
    pages = "python.md", "tables.md", "queries.md"
    script = "\n".join(block for page in pages for block in blocks(page, "python"))
    folder = fleet.tables.parent.parent.url
    printed = subprocess.check_output([sys.executable, "-c", script], cwd=folder, text=True)
    assert "0 done" in printed
    assert "medium" in printed


@pytest.mark.parametrize("number", range(10))
def test_each_of_the_ten_queries_has_an_answer(fleet, number):
    assert list(query(fleet.tables, blocks("queries.md", "sql")[number]))
