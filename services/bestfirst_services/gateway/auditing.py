"""Starting an audit in a process of its own, one at a time."""

import os
import subprocess
import sys
import threading
from contextlib import ExitStack, suppress

from bestfirst.catalog import Catalog
from bestfirst_common.review import audits
from bestfirst_proto.errors import BestfirstError, BusyError
from bestfirst_proto.scope import Scope
from bestfirst_services.settings import Settings

ENDING_SECONDS = 5  # a process that has given its findings takes a moment to exit


class Audits:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._turn = threading.Lock()

    def start(self, catalog: Catalog, scope: Scope) -> None:
        """Unless that scope's audit is running already, on any gateway. It blocks."""
        with catalog.database.reading() as connection:
            if audits.read_audit(connection, scope).running:
                return
        if not self._turn.acquire(timeout=ENDING_SECONDS):
            raise BusyError("The server is checking another part of the catalog; try again later.")
        with ExitStack() as stack:
            stack.callback(self._turn.release)
            if audits.begin(catalog.database, scope, catalog.count()):
                process = subprocess.Popen(
                    [sys.executable, "-P", "-m", "bestfirst_services.audit", scope.tag or ""],
                    stdin=subprocess.PIPE,
                    env=os.environ | self._settings.as_environment(),
                    start_new_session=True,  # Ctrl-C ends it through its input, with no traceback
                )
                ending = process, catalog, scope, stack.pop_all()
                threading.Thread(target=_wait_for_exit, args=ending, daemon=True).start()


def _wait_for_exit(
    process: subprocess.Popen[bytes], catalog: Catalog, scope: Scope, turn: ExitStack
) -> None:
    with turn, process, suppress(BestfirstError):
        if process.wait():  # it crashed, perhaps for lack of memory
            audits.fail(catalog.database, scope, audits.STOPPED)
