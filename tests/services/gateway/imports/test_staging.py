import os

import pytest

from bestfirst import LimitError
from bestfirst_proto.scope import WHOLE
from bestfirst_services.gateway import limits
from bestfirst_services.gateway.imports.staging import ListedFile, Staging, remove_idle


def staged(parent, *paths):
    staging = Staging(parent, WHOLE, [ListedFile(path=path, size=1) for path in paths])
    staging.prepare()
    return staging


@pytest.mark.parametrize(
    ("paths", "start"),
    [
        (["in/a.jpg", "in/b/c.jpg"], "in"),
        (["in/a.jpg", "titles.ods", ".DS_Store"], "in"),
        (["vase/a.jpg", "doll/a.jpg"], ""),
        (["vase/a.jpg", "b.jpg"], ""),
        (["a.jpg"], ""),
        (["titles.csv"], ""),
    ],
)
def test_one_folder_is_looked_into_and_several_are_objects(tmp_path, paths, start):
    staging = staged(tmp_path, *paths)
    assert staging.start == staging.root / start


def test_uploads_outlast_the_gateway_until_they_are_idle(tmp_path):
    staged(tmp_path, "a.jpg", "b.jpg").receive(["a.jpg"], b"1")
    again, other = staged(tmp_path, "b.jpg", "a.jpg"), staged(tmp_path, "a.jpg")
    assert (again.missing, other.missing) == ({"b.jpg"}, {"a.jpg"})
    os.utime(again.folder, (0, 0))
    remove_idle(tmp_path)
    assert list(tmp_path.iterdir()) == [other.folder]


def test_more_than_the_disk_holds_is_refused_before_the_upload(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "SPARE_DISK_BYTES", 2**60)
    with pytest.raises(LimitError, match="room for 0 MB"):
        staged(tmp_path, "a.jpg")
