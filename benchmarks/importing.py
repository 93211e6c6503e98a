"""A folder and a workbook, loaded through the page in Chromium and by `bestfirst add`.

python -m benchmarks.importing [PHOTOS]
"""

import shutil
import sys
import tempfile
import time
from pathlib import Path

from benchmarks.adding import Cost, lay_out, run_add
from benchmarks.served import children_cpu_seconds, print_table
from bestfirst import Catalog
from tests.support.browsers import chromium
from tests.support.pages import drop
from tests.support.processes import Server
from tests.support.workbooks import write_xlsx

PHOTOS = 3000
STEPS = {"Upload": "Checking|Nothing has", "Check": "Nothing has changed", "Load": "objects added"}


def main() -> None:
    count = int(sys.argv[1]) if sys.argv[1:] else PHOTOS
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        lay_out(folder / "links", count)
        photos = shutil.copytree(folder / "links", folder / "photos")
        rows = [[(number, "00000"), f"Object {number}", number % 40] for number in range(count)]
        sheet = write_xlsx(photos / "titles.xlsx", Objects=[["Id", "Title", "Room"], *rows])
        megabytes = sum(path.stat().st_size for path in photos.iterdir()) / 1e6
        page, steps = import_in_page(photos, folder / "page")
        command = run_add([photos, "--csv", sheet], folder / "command")
        with Catalog(folder / "command") as by_command, Catalog(folder / "page") as by_page:
            if by_command.list() != by_page.list() or by_page.count() != count:
                raise SystemExit("The page and the command made different catalogs.")
    costs = {"`add`": command, "The page": page}
    print_table(
        [f"{count:,} photos, {megabytes:.0f} MB", "Seconds", "CPU seconds"],
        [(name, f"{cost.seconds:.1f}", f"{cost.cpu:.1f}") for name, cost in costs.items()]
        + [(f"{step}, in the page", f"{seconds:.1f}", "") for step, seconds in steps.items()],
    )
    times, cpu = page.seconds / command.seconds, page.cpu / command.cpu
    print(f"\nThe page takes {times:.2f} times the command's time, and {cpu:.2f} times its CPU.")


def import_in_page(photos: Path, catalog: Path) -> tuple[Cost, dict[str, float]]:
    """From the drop to the trained vocabulary. The CPU is the server's and the browser's."""
    with Server(catalog) as server, chromium() as browser:
        page = browser.new_page()
        page.set_default_timeout(0)
        page.goto(f"{server.url}/#import")
        page.wait_for_selector(".dropzone")
        steps, cpu, start = {}, children_cpu_seconds(), time.perf_counter()
        drop(page, ".dropzone", photos)
        for step, ending in STEPS.items():
            if step == "Load":
                page.locator("#import-actions .primary").click()
            page.wait_for_selector(f"#import-status:text-matches('{ending}')")
            steps[step] = time.perf_counter() - start - sum(steps.values())
        return Cost(sum(steps.values()), children_cpu_seconds() - cpu), steps


if __name__ == "__main__":
    main()
