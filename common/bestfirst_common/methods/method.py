"""What a search method is made of."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from bestfirst_common.index.matches import Matches
from bestfirst_common.scoring.verdict import Ranking
from bestfirst_proto.features import Received
from bestfirst_proto.options import Options

Evidence = TypeVar("Evidence")


@dataclass(frozen=True)
class Method(Generic[Evidence]):
    """Three pure functions, one for each stage.

    The evidence crosses a socket, so it is a frozen dataclass whose fields are arrays, plain
    values or other such dataclasses.
    """

    match: Callable[[Any, Received, Options], Matches]
    """A batch's matches in a snapshot of the index. A feature's do not depend on its batch."""
    verify: Callable[[Matches, Options], Evidence]
    """The geometric test, on all the matches so far."""
    score: Callable[[Evidence, Options, bool], Ranking]
    """The ranking and the verdict. The flag says that no more features will come."""
    is_unsure: Callable[[Evidence], bool] = lambda _: False
    """Whether a query that never stopped early might have been recognised at a checkpoint."""
    needs_3d: bool = False
    streams: bool = True
    """False for a method that runs only in `Catalog.search`."""
