"""Running containers as plain processes: ports and hosts on loopback, volumes in folders."""

import os
import re
import subprocess
import tempfile
from collections import defaultdict
from pathlib import Path

import httpx

from tests.support.processes import free_port, wait_for

_PLACES = re.compile(
    r"(?<=tcp://)(?P<peer>[a-z-]+:74\d\d)"
    r"|^(?P<port>74\d\d)$"
    r"|^(?P<anywhere>0\.0\.0\.0)$"
    r"|(?:^|(?<=://))(?P<path>/(?:catalog|keys|sockets|tmp))\b"
    r"|^(?P<prefix>/opt/bestfirst)"
)


class Host:
    """A Compose project or a pod. `image` is the folder that stands for /opt/bestfirst."""

    def __init__(self, image):
        self.ports = defaultdict(free_port)
        self.peers = {}
        """The real port behind each `name:port` that containers may connect to."""
        self.processes = {}
        self._image = image
        self._folder = tempfile.TemporaryDirectory()  # short, as a socket's path must be
        self.folder = Path(self._folder.name)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.kill()
        for log in sorted(self.folder.glob("*.log")):
            print(log.name, *log.read_text().splitlines()[-12:], sep="\n  ")
        self._folder.cleanup()

    def volume(self, name):
        (self.folder / name).mkdir(exist_ok=True)
        return self.folder / name

    def start(self, container):
        with (self.folder / f"{container.name}.log").open("a") as log:
            launch = self._launch(container, container.command)
            self.processes[container.name] = subprocess.Popen(**launch, stdout=log, stderr=log)

    def run(self, container, command):
        """As `docker exec` would."""
        return subprocess.run(**self._launch(container, command), capture_output=True, text=True)

    def wait_for(self, condition):
        """Fails as soon as a process does."""

        def check():
            assert not [name for name, process in self.processes.items() if process.poll()]
            return condition()

        return wait_for(check, 120)

    def passes(self, probe):
        url = f"http://127.0.0.1:{self.ports[probe['httpGet']['port']]}{probe['httpGet']['path']}"
        try:
            return _PROBER.get(url).is_success
        except httpx.TransportError:
            return False

    def stop(self, name):
        """Its exit status after SIGTERM."""
        self.processes[name].terminate()
        return self.processes[name].wait()

    def kill(self):
        for process in self.processes.values():
            process.kill()
        for process in self.processes.values():
            process.wait()

    def _launch(self, container, command):
        def moved(text):
            return _PLACES.sub(lambda place: str(self._place(place, container)), text)

        variables = {name: moved(value) for name, value in container.environment.items()}
        variables["PATH"] = variables.get("PATH", "$PATH").replace("$PATH", os.environ["PATH"])
        cwd = self.volume(container.mounts["/tmp"])
        return {"args": [moved(word) for word in command], "env": variables, "cwd": cwd}

    def _place(self, place, container):
        match place.lastgroup:
            case "peer":
                return f"127.0.0.1:{self.peers[place[0]]}"
            case "port":
                return self.ports[int(place[0])]
            case "anywhere":
                return "127.0.0.1"
            case "prefix":
                return self._image
        # With no volume, the path is on the read-only root.
        return (
            self.volume(container.mounts[place[0]]) if place[0] in container.mounts else os.devnull
        )


_PROBER = httpx.Client(trust_env=False)
