"""Importing a folder over HTTP, as the page does."""

from tests.support.processes import wait_for


def files_of(folder):
    paths = sorted(path for path in folder.rglob("*") if path.is_file())
    return {path.relative_to(folder.parent).as_posix(): path for path in paths}


def list_files(http, files):
    listing = [
        {"path": name, "size": path.stat().st_size, "modified": path.stat().st_mtime}
        for name, path in files.items()
    ]
    return http.post("/v1/imports", json={"files": listing})


def upload(http, folder):
    """The import's address."""
    opened = list_files(http, files := files_of(folder)).raise_for_status().json()
    address = f"/v1/imports/{opened['id']}"
    for name in opened["wanted"]:
        sent = http.put(f"{address}/files", params={"path": name}, content=files[name].read_bytes())
        sent.raise_for_status()
    return address


def run_import(http, address, **options):
    """The run's last progress, with its rows and leftovers."""
    http.post(f"{address}/runs", json=options).raise_for_status()
    wait_for(lambda: http.get(address).json()["state"] != "running", 200)
    report = http.get(address).json()
    rest = http.get(address, params={"run": report["run"], "after": len(report["rows"])}).json()
    return report | {"leftovers": rest["leftovers"]}


def close_imports(http):
    for one in http.get("/v1/imports").json():
        http.delete(f"/v1/imports/{one['id']}").raise_for_status()
