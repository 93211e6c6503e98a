import os
import signal

import pytest
from distributed import Client, LocalCluster

from bestfirst import Catalog, UnavailableError
from bestfirst_common.catalog import workers
from bestfirst_common.importing.gathering import gather
from tests.support.catalogs import contents
from tests.support.processes import bestfirst, free_port, wait_for

pytestmark = pytest.mark.cluster


@pytest.fixture(scope="module")
def cluster():
    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "scheduler_port": 0}
    with LocalCluster(n_workers=2, threads_per_worker=1, **options) as running:
        yield running


def test_a_catalog_built_on_dask_equals_a_local_one(cluster, sample, sample_catalog, tmp_path):
    (bad := tmp_path / "bad.jpg").write_text("no photo")
    options = ["--catalog", tmp_path / "c", "--dask", cluster.scheduler_address]
    added = bestfirst("add", sample / "catalog", bad, *options)
    assert added.stderr.startswith(f"Cannot read {bad}") and added.stderr.count("\n") == 1
    assert contents(tmp_path / "c") == contents(sample_catalog)
    assert "6 unchanged" in bestfirst("add", sample / "catalog", *options).stdout


def test_a_worker_lost_in_the_middle_of_a_task_costs_nothing(
    cluster, sample, sample_catalog, tmp_path
):
    entries = gather([sample / "catalog"]).entries
    with Client(cluster, set_as_default=False) as client, Catalog(tmp_path) as catalog:
        pids = client.run(os.getpid)
        outcomes = catalog.add_many(entries, dask=cluster.scheduler_address)
        statuses = [next(outcomes).status]
        busy = wait_for(lambda: [name for name, tasks in client.processing().items() if tasks])
        os.kill(pids[busy[0]], signal.SIGKILL)
        statuses += [outcome.status for outcome in outcomes]
    assert statuses == ["added"] * 6
    assert contents(tmp_path) == contents(sample_catalog)


def test_no_scheduler(sample, tmp_path, monkeypatch):
    monkeypatch.setattr(workers, "CONNECT_SECONDS", 0.2)
    with Catalog(tmp_path) as catalog, pytest.raises(UnavailableError, match="No Dask scheduler"):
        list(catalog.add_many([], dask=f"tcp://127.0.0.1:{free_port()}"))
