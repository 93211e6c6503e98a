"""The process that a gateway starts for an audit.

It searches an index of its own, so that subscribers and Review see none of its searches, and the
gateway gets the memory back. It ends when its standard input does, and so with the gateway.
"""

import os
import select
import sys
import threading
from contextlib import suppress

from bestfirst.catalog import Catalog
from bestfirst_common.review import audits
from bestfirst_proto.errors import BestfirstError
from bestfirst_proto.scope import Scope
from bestfirst_services.settings import Settings

PROGRESS_SECONDS = 1.0
NICENESS = 10  # visitors' searches come first


def main(tag: str) -> None:
    os.nice(NICENESS)
    catalog = Catalog(Settings.load().catalog.get_secret_value(), create=False)
    database, scope = catalog.database, Scope(tag or None)
    done = 0

    def advance() -> None:
        nonlocal done
        done += 1

    def report() -> None:
        while not select.select([sys.stdin], [], [], PROGRESS_SECONDS)[0]:
            with suppress(BestfirstError):
                audits.advance(database, scope, done)
        try:
            audits.fail(database, scope, audits.STOPPED)
        finally:
            os._exit(1)

    threading.Thread(target=report, daemon=True).start()
    try:
        audits.finish(database, scope, catalog.audit(tag=scope.tag, advance=advance))
    except BestfirstError as error:
        audits.fail(database, scope, str(error))


if __name__ == "__main__":
    main(sys.argv[1])
