"""Child processes that are restarted when they die, and never outlive their parent."""

import shutil
import subprocess
import tempfile
import time
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Self

RESTART_SECONDS = 1.0
"""The least time between two starts of one child, so that a broken one does not spin."""

# It leads the children's process group. Its input closes however the parent ends, even by SIGKILL.
_REAPER = 'trap "" INT TERM HUP; read -r _; rm -rf -- "$0"; kill -KILL 0'


@dataclass
class _Child:
    command: list[str]
    environment: Mapping[str, str] | None
    process: subprocess.Popen[bytes]
    started: float


class Family:
    def __enter__(self) -> Self:
        # A Unix socket's path holds about 100 bytes, which a long TMPDIR would use up.
        parent = None if len(tempfile.gettempdir()) < 60 else "/tmp"
        self.folder = Path(tempfile.mkdtemp(prefix="bestfirst-", dir=parent))
        self._reaper = subprocess.Popen(
            ["/bin/sh", "-c", _REAPER, self.folder], stdin=subprocess.PIPE, process_group=0
        )
        self._children: dict[str, _Child] = {}
        return self

    def __exit__(self, *_: object) -> None:
        self._reaper.communicate()
        for child in self._children.values():
            child.process.kill()
            child.process.wait()
        shutil.rmtree(self.folder, ignore_errors=True)

    def start(self, name: str, command: list[str], environment: Mapping[str, str] | None) -> None:
        process = subprocess.Popen(
            command,
            env=environment,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            process_group=self._reaper.pid,
        )
        self._children[name] = _Child(command, environment, process, time.monotonic())

    def dead(self) -> list[str]:
        return [name for name, child in self._children.items() if child.process.poll() is not None]

    def revive(self) -> list[str]:
        """Restart the dead children that are due, and return their names."""
        due = time.monotonic() - RESTART_SECONDS
        names = [name for name in self.dead() if self._children[name].started < due]
        for name in names:
            self.start(name, self._children[name].command, self._children[name].environment)
        return names

    def stop(self, names: list[str], patience: float) -> None:
        """Ask these children to finish, and wait for them a while."""
        processes = [self._children[name].process for name in names if name in self._children]
        deadline = time.monotonic() + patience
        for process in processes:
            process.terminate()
        for process in processes:
            with suppress(subprocess.TimeoutExpired):
                process.wait(deadline - time.monotonic())
