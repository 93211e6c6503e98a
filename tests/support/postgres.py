"""A real PostgreSQL on a free loopback port, for as long as a block lasts."""

import os
import secrets
import shutil
import signal
import subprocess
import tempfile
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil
import psycopg
import pytest
from sqlalchemy import make_url

from tests.support.processes import free_port, is_listening, wait_for

PASSWORD = "not-to-be-shown"


@contextmanager
def postgres():
    """Yields the URL of an empty database. `another_database` makes more."""
    programs = _programs()
    # PostgreSQL refuses to run as root.
    user = {"user": "nobody", "extra_groups": []} if os.geteuid() == 0 else {}
    with tempfile.TemporaryDirectory() as name:
        folder, port = Path(name), free_port()
        (folder / "password").write_text(PASSWORD)
        if user:
            shutil.chown(folder, "nobody")
            shutil.chown(folder / "password", "nobody")
        setup = ["-U", "bestfirst", "--pwfile=password", "-A", "scram-sha-256", "-E", "UTF8", "-N"]
        command = [programs / "initdb", "-D", "data", "--no-locale", *setup]
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL, cwd=folder, **user)
        listen = ["-h", "127.0.0.1", "-p", str(port), "-k", "", "-F"]
        server = subprocess.Popen(
            [programs / "postgres", "-D", "data", *listen], cwd=folder, **user
        )
        try:
            url = f"postgresql://bestfirst:{PASSWORD}@127.0.0.1:{port}/postgres"
            wait_for(lambda: server.poll() is not None or _answers(url))
            yield url
        finally:
            server.send_signal(signal.SIGQUIT)  # with no checkpoint
            server.wait()


def another_database(url, options=""):
    """The URL of a new, empty database on the same server."""
    name = f"catalog_{secrets.token_hex(4)}"
    with psycopg.connect(url, autocommit=True) as connection:
        connection.execute(f"CREATE DATABASE {name} {options}")
    return f"{url.rpartition('/')[0]}/{name}"


@contextmanager
def pgbouncer(url):
    """The URL of the same database behind PgBouncer, which lends one connection a transaction."""
    if not (program := shutil.which("pgbouncer")):
        pytest.skip("PgBouncer is not installed")
    server, port = make_url(url), free_port()
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "pgbouncer.ini").write_text(
            f"[databases]\n* = host=127.0.0.1 port={server.port} user=bestfirst "
            f"password={PASSWORD}\n[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {port}\n"
            "unix_socket_dir =\nauth_type = any\npool_mode = transaction\ndefault_pool_size = 2\n"
        )
        user = ["-u", "nobody"] if os.geteuid() == 0 else []
        with subprocess.Popen([program, *user, "pgbouncer.ini"], cwd=folder) as process:
            try:
                wait_for(lambda: is_listening(port))
                yield url.replace(f":{server.port}/", f":{port}/")
            finally:
                process.kill()


@contextmanager
def frozen(url):
    """The server of `postgres` keeps its connections open, and answers nothing."""
    with psycopg.connect(url) as connection:
        server = psutil.Process(connection.info.backend_pid).parent()
    server.suspend()
    processes = [server, *server.children()]
    try:
        for process in processes:
            with suppress(psutil.NoSuchProcess):
                process.suspend()
        yield
    finally:
        for process in processes:
            with suppress(psutil.NoSuchProcess):
                process.resume()


def _programs():
    found = shutil.which("initdb") or max(
        Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=None
    )
    if not found:
        pytest.skip("PostgreSQL is not installed")
    return Path(found).resolve().parent


def _answers(url):
    try:
        psycopg.connect(url).close()
    except psycopg.OperationalError:
        return False
    return True


@pytest.fixture(scope="module")
def postgres_server():
    with postgres() as url:
        yield url


@pytest.fixture(params=["sqlite", pytest.param("postgres", marks=pytest.mark.cluster)])
def location(request, tmp_path, monkeypatch):
    """Where a new catalog can be made, in each kind of database."""
    if request.param == "sqlite":
        return str(tmp_path / "catalog")
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    return another_database(request.getfixturevalue("postgres_server"))
