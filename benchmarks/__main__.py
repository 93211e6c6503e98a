"""`python -m benchmarks [NAME...]` runs the named benchmarks, or else all, one after another."""

import ast
import subprocess
import sys
from pathlib import Path


def scripts() -> dict[str, str]:
    """Each module that has a `main`, with the first line of its description."""
    found = {}
    for path in sorted(Path(__file__).parent.glob("[!_]*.py")):
        module = ast.parse(path.read_bytes())
        if any(isinstance(node, ast.FunctionDef) and node.name == "main" for node in module.body):
            found[path.stem] = (ast.get_docstring(module) or "").partition("\n")[0]
    return found


def main(names: list[str]) -> None:
    known = scripts()
    if unknown := [name for name in names if name not in known]:
        listing = "".join(f"\n  {name:20}{about}" for name, about in known.items())
        raise SystemExit(f"There is no benchmark {unknown[0]!r}; choose from:{listing}")
    failed = []
    for name in names or known:
        print(f"\n## {name}\n\n{known[name]}", flush=True)
        if subprocess.run([sys.executable, "-m", f"benchmarks.{name}"]).returncode:
            failed.append(name)
    if failed:
        raise SystemExit(f"These failed: {', '.join(failed)}.")


if __name__ == "__main__":
    main(sys.argv[1:])
