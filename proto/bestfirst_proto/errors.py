"""Every failure that a user can cause or meet. Each message is one sentence fit to show them."""


class BestfirstError(Exception):
    """The base of all our errors. `code` is what an error frame calls this kind."""

    code = "failed"


class PhotoError(BestfirstError):
    """A photo is missing, damaged, too large or not a photo."""

    code = "bad_photo"


class CatalogError(BestfirstError):
    """A catalog cannot be opened or changed as asked."""

    code = "catalog"


class EmptyCatalogError(CatalogError):
    """There is no object to search for."""

    code = "empty_catalog"


class NotFoundError(BestfirstError):
    """No object, view or query has that id."""

    code = "not_found"


class RequestError(BestfirstError):
    """An option or a frame is wrong. Sending it again will not help."""

    code = "bad_request"


class LimitError(RequestError):
    """An input is past one of the stated limits."""

    code = "limit"


class ConflictError(RequestError):
    """Someone else got there first."""

    code = "conflict"


class AccessError(BestfirstError):
    """The key is missing or revoked, or its role does not allow this."""

    code = "forbidden"


class BusyError(BestfirstError):
    """The server is at capacity or shutting down. Try again shortly."""

    code = "busy"


class LostError(BestfirstError):
    """The server lost the query's earlier batches. Clients replay it."""

    code = "lost"


class UnavailableError(BestfirstError):
    """The server, or the Redis that subscriptions need, cannot be reached."""

    code = "unavailable"


class DeadlineError(BestfirstError, TimeoutError):
    """The query did not end in time."""

    code = "deadline"


def error_from(code: str, message: str) -> BestfirstError:
    """The typed error for an error frame's code."""
    kinds = [BestfirstError]
    for kind in kinds:
        if kind.code == code:
            return kind(message)
        kinds.extend(kind.__subclasses__())
    return BestfirstError(message)
