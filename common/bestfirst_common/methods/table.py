"""Every search method, by the name that `--method` takes."""

from typing import Any

from bestfirst_common.methods.auto import AUTO
from bestfirst_common.methods.method import Method

METHODS: dict[str, Method[Any]] = {
    "auto": AUTO,
}
