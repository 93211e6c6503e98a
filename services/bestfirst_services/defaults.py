"""The defaults that `Settings` shares with the command, whose help must not wait for pydantic."""

from bestfirst_proto.limits import LOCAL_SERVER

CATALOG = "bestfirst-catalog"
HOST = "127.0.0.1"
PORT = int(LOCAL_SERVER.rpartition(":")[2])
HTTP_PORT = 7480
MOST_MISS_DAYS = 365
