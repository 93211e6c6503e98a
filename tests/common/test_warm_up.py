import errno
import fcntl

from bestfirst_common.index import inverted_file
from bestfirst_common.warm_up import warm_up


def test_kernels_are_loaded_where_the_installed_files_cannot_be_locked(monkeypatch):
    def as_on_nfs(*_):
        raise OSError(errno.EBADF, "Bad file descriptor")

    monkeypatch.setattr(fcntl, "flock", as_on_nfs)
    warm_up()
    assert inverted_file._scan.signatures
