"""The numbers that clients and servers must agree on."""

VERSION = 1
LOCAL_SERVER = "tcp://127.0.0.1:7400"

# The verdict is tested at these feature counts, so it does not depend on how a client batches.
# Closer steps would stop sooner and cost more round trips.
CHECKPOINTS = (16, 32, 64, 120, 248, 504, 1016, 2048)

DEFAULT_BUDGET = 16 * 1024
MIN_BUDGET = 64  # the first frame's header and one feature
MAX_FEATURES = CHECKPOINTS[-1]
MAX_REGION_FEATURES = 56 * 1024  # in all the regions that a server asks for
MAX_BATCHES = 1024
MAX_PATCHES = 640  # with the regions, this leaves a client 256 batches of its own
PIXEL_BYTES = 2048  # for patches: a quarter of the budget, up to this; a smaller budget has none
DETAILED_PIXELS = 4096  # the longer side that clients cut regions from
MAX_PATCH_BYTES = 4096
MAX_PHOTOS = 8
MAX_TOP = 1000
MAX_TOP_WITHOUT_LISTING = 10  # for a caller who may not list the catalog
MAX_LABEL = 200  # characters in a source, tag or caller
MAX_SIDE = 1_000_000  # pixels
MAX_FRAME_BYTES = 512 * 1024  # a whole query under the `sift` encoding fits in one frame
MAX_QUERY_SECONDS = 30.0

QUERY_ID_BYTES = 12
QUERY_ID_PATTERN = r"^[A-Za-z0-9_-]{1,64}$"

# A subscription gets a frame at least this often, so silence means a broken connection.
KEEPALIVE_SECONDS = 1.0
