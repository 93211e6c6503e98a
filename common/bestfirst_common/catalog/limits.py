"""What a catalog takes. docs/catalog.md lists these, with the limits on photos."""

from bestfirst_proto.limits import MAX_LABEL

MAX_NAME = MAX_LABEL  # characters in an id, a tag or a view's name
MAX_VIEWS = 200  # of one object; a model numbers its views in one byte
MAX_TAGS = 64  # of one object
MAX_METADATA_BYTES = 64 * 1024  # as JSON; it travels with every match
MAX_METADATA_DEPTH = 16
MAX_SPREADSHEET_BYTES = 256 * 1024**2
MAX_JSON_FILE_BYTES = 4 * 1024**2  # the largest metadata, however widely it is indented
