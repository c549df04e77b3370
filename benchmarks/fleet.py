"""What the size of a fleet costs: `python -m benchmarks.fleet`. It needs Chromium."""

import shutil
import tempfile
import time
from pathlib import Path

from playwright.sync_api import sync_playwright

from benchmarks.command import score, timed
from benchmarks.large_tables import write_large_tables
from crackfleet.actions.report import fleet_page
from crackfleet.storage import locate
from crackfleet.synthetic.fleet import write_fleet
from crackfleet.tables.folder import Tables

BRIDGES, FILES = 10_000, 1000


def questions(folder: Path) -> None:
    large = folder / "large"
    history = "select track_id, date, max_width_mm, state from readings order by all"
    for name, arguments in {
        "the 20 most urgent": ["query", large, "from bridges order by priority_rank limit 20"],
        "one bridge's history": ["query", large, history, "--bridge", "004321"],
        "all 10 million cracks, counted": ["query", large, "select count(*) from cracks"],
        "status": ["status", large],
    }.items():
        print(f"{name}: {timed(*arguments):.2f} s")
    tables, page = Tables(locate(large)), folder / "index.html"
    page.write_bytes(fleet_page(tables, tables.bridges(), {}))
    with sync_playwright() as playwright:
        offline = ["--host-resolver-rules=MAP * ~NOTFOUND"]
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=offline)
        tab, started = browser.new_page(), time.perf_counter()
        tab.goto(page.as_uri())
        tab.evaluate("new Promise(done => requestAnimationFrame(() => setTimeout(done)))")
        print(f"the fleet page, until painted: {time.perf_counter() - started:.2f} s")


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        write_fleet(locate(folder / "archive"))
        score(folder)
        write_large_tables(folder / "tables", folder / "large", BRIDGES)
        questions(folder)


if __name__ == "__main__":
    main()
