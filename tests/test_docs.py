import re
import subprocess
import sys
from pathlib import Path

import yaml

from crackfleet.actions.settings import Settings
from crackfleet.synthetic.fleet import write_fleet
from tests.site import Site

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


def test_the_python_examples_run(tmp_path):
    site = Site(tmp_path / "crackfleet-demo/archive", tmp_path / "crackfleet-demo/tables")
    write_fleet(site.archive)
    site.score()
    script = "\n".join(blocks("running.md", "python") + blocks("tables.md", "python"))
    printed = subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path, text=True)
    assert "0 done" in printed
    assert "medium" in printed
