"""Install outside the checkout, from a wheel and from a git URL, then add, serve and search."""

import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from benchmarks.photo_sets import ROOT
from benchmarks.served import print_table
from tests.support.processes import Server


def run(*command: object, cwd: Path) -> str:
    return subprocess.check_output(list(map(str, command)), cwd=cwd, text=True)


def try_out(requirement: str, folder: Path) -> list[object]:
    folder.mkdir()
    run(sys.executable, "-m", "venv", "venv", cwd=folder)
    run(folder / "venv/bin/pip", "install", "--quiet", requirement, cwd=folder)
    command = folder / "venv/bin/bestfirst"
    run(command, "sample", "sample", cwd=folder)
    run(command, "add", "sample/catalog", "--catalog", "catalog", cwd=folder)
    photos = sorted(folder.glob("sample/queries/*/*.jpg"))
    starts = []
    for _ in range(2):
        started = time.perf_counter()
        with Server(folder / "catalog", command=[command]) as server:
            starts.append(f"{time.perf_counter() - started:.1f}")
            lines = run(
                command, "search", *photos, "--server", server.address, "--json", cwd=folder
            )
    results = map(json.loads, lines.splitlines())
    right = sum(result["object"] == Path(result["photo"]).parent.name for result in results)
    return [folder.name, f"{right} of {len(photos)}", *starts]


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        run(sys.executable, "-m", "build", "--outdir", folder, cwd=ROOT)
        (wheel,) = folder.glob("*.whl")
        sources = {"wheel": str(wheel), "git": f"git+{ROOT.as_uri()}"}
        rows = [try_out(requirement, folder / kind) for kind, requirement in sources.items()]
    print_table(["From", "Sample queries right", "First `serve`, s", "Next `serve`, s"], rows)


if __name__ == "__main__":
    main()
