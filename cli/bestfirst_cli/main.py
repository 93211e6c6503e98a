"""The entry point: lists the commands, and turns errors into one line and an exit status."""

import gc
import io
import os
import sys
from typing import Annotated, Any

import typer
from typer.core import TyperCommand

from bestfirst_cli.commands.catalog import add, export, list_objects, remove
from bestfirst_cli.commands.evaluate import evaluate
from bestfirst_cli.commands.keys import keys
from bestfirst_cli.commands.review import review
from bestfirst_cli.commands.sample import sample
from bestfirst_cli.commands.search import scan, search, watch
from bestfirst_cli.commands.serve import serve, service, status
from bestfirst_cli.terminal import complain
from bestfirst_proto.errors import BestfirstError

_NOT_REPEATABLE = ("--tag", "--view", "--id", "--meta", "--csv", "--source", "--public-tag")


class _Command(TyperCommand):
    """Refuses these options when they are repeated. Typer would silently keep only the last."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        *_, given = self.make_parser(ctx).parse_args(list(args))
        for option in given:
            is_single = option.opts[0] in _NOT_REPEATABLE and not option.multiple
            if is_single and given.count(option) > 1 and not ctx.resilient_parsing:
                ctx.fail(f"{option.opts[0]} is given twice, and this command takes only one.")
        return super().parse_args(ctx, args)


# Plain help: rich's takes longer to load than a search takes.
app = typer.Typer(no_args_is_help=True, rich_markup_mode=None, pretty_exceptions_enable=False)

for command in (
    add,
    remove,
    export,
    review,
    search,
    scan,
    serve,
    status,
    watch,
    service,
    evaluate,
    sample,
):
    app.command(cls=_Command)(command)
app.command("list", cls=_Command)(list_objects)
app.add_typer(keys, name="keys")


def _show_version(is_asked: bool) -> None:
    if is_asked:
        from importlib.metadata import version

        print(f"bestfirst {version('bestfirst')}")
        raise typer.Exit


@app.callback()
def _bestfirst(
    _version: Annotated[
        bool,
        typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    """Name the object in a photo, from a few hundred bytes of its features."""


def main() -> None:
    # Our matrices are too small for BLAS's threads to help, and starting them takes time.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Imported objects live until exit, so collecting garbage among them only wastes time.
    gc.set_threshold(100_000)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # for an id that the locale lacks
    try:
        app(prog_name="bestfirst")
    except BestfirstError as error:
        complain(str(error))
        sys.exit(1)
    except OSError as error:
        complain(f"{error.filename}: {error.strerror}." if error.filename else f"{error}.")
        sys.exit(1)
    finally:
        gc.freeze()
