"""The examples in the docs, and running a page's examples in order as its reader would."""

import io
import os
import re
import subprocess
import sys
from contextlib import ExitStack, contextmanager, redirect_stdout
from pathlib import Path

from tests.support.processes import environment

DOCS = Path(__file__).parents[2] / "docs"


def examples(page, *languages):
    """The language and the code of each fenced block in one of these languages."""
    blocks = re.findall(r"^```(\w*)\n(.*?)^```$", (DOCS / page).read_text(), re.M | re.S)
    return [(language, code) for language, code in blocks if language in languages]


def run_examples(page, languages, replacements, **variables):
    """In the current folder. A `text` block must be in what the example before it printed.

    `replacements` maps the page's addresses to those of the test. `bestfirst serve` runs on until
    the page ends, as it would in another terminal.
    """
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    variables = environment(PATH=path, no_proxy="127.0.0.1", **variables)
    blocks, printed, names = examples(page, *languages, "text"), "", {}
    assert blocks
    with ExitStack() as servers:
        for language, code in blocks:
            for usual, ours in replacements.items():
                code = code.replace(usual, ours)
            if language == "text":
                assert code.strip() in printed
            elif language == "python":
                with redirect_stdout(io.StringIO()) as output:
                    exec(code, names)
                printed = output.getvalue()
            elif code.startswith("bestfirst serve"):
                servers.enter_context(_serving(code, variables))
            else:
                command = [*_INTERPRETERS[language], code]
                run = subprocess.run(command, env=variables, capture_output=True, text=True)
                assert run.returncode == 0, f"{code}\n{run.stderr}"
                printed = run.stdout


_INTERPRETERS = {
    "sh": ["bash", "-eo", "pipefail", "-c"],
    "js": ["node", "--input-type=module", "-e"],
}


@contextmanager
def _serving(code, variables):
    command = ["bash", "-c", f"exec {code}"]
    with subprocess.Popen(command, env=variables, stdout=subprocess.PIPE, text=True) as server:
        try:
            assert any("Ctrl-C stops" in line for line in server.stdout)
            yield
        finally:
            server.kill()  # its children go with it
