"""A client's key file, as `bestfirst keys create` writes it."""

import json
import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

from bestfirst_proto.errors import AccessError

_Z85_KEY_LENGTH = 40


@dataclass(frozen=True)
class Credentials:
    """CURVE keys in Z85 for ZeroMQ, and a bearer token for HTTP."""

    server: str
    public: str
    secret: str = field(repr=False)
    token: str = field(default="", repr=False)

    @classmethod
    def read(cls, path: str | os.PathLike[str]) -> Self:
        try:
            stored = json.loads(Path(path).read_bytes())
            keys = [stored[name] for name in ("server", "public", "secret")]
            if any(len(key) != _Z85_KEY_LENGTH for key in keys):
                raise ValueError
            return cls(keys[0], keys[1], keys[2], stored["token"])
        except OSError as error:
            # Not named, since a user may have passed the secret itself in place of a path.
            raise AccessError(f"Cannot read the key file: {error.strerror}.") from None
        except ValueError, KeyError, TypeError:
            raise AccessError(f"{path} is not a key file from `bestfirst keys create`.") from None
