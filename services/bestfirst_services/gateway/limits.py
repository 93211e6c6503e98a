"""The gateway's limits. docs/http.md lists these."""

MB = 1024 * 1024

MAX_UPLOAD_BYTES = 320 * MB  # a 16-bit colour TIFF of 48 megapixels
MAX_VISITOR_UPLOAD_BYTES = 32 * MB  # a phone's JPEG of 48 megapixels
MAX_HELD_BYTES = 2 * MAX_UPLOAD_BYTES  # of all uploads in memory; visitors get half
MAX_DECODING_BYTES = 1600 * MB  # to decode one photo: a PNG of 160 megapixels, or that TIFF
MAX_VISITOR_DECODING_BYTES = 640 * MB  # a phone's JPEG of 108 megapixels
SPARE_DECODING_BYTES = 256 * MB  # so that ordinary photos are decoded beside the largest
MAX_JSON_BYTES = MB
STALL_SECONDS = 30.0  # a connection that stops sending its upload, or reading, is dropped
HEADER_SECONDS = 75  # to send a request's headers; longer than proxies keep an idle connection
HELLO_SECONDS = 10.0  # for a WebSocket's first frame
PING_SECONDS = 20.0  # between a WebSocket's pings, and for its answer to one
IDLE_SOCKET_SECONDS = 300.0  # longer than reading a label takes, since reconnecting is slow

MAX_CONNECTIONS = 4096
MAX_CONNECTIONS_FOR_AN_ADDRESS = 1024

# In all, and for one visitor's address. More searches would only wait longer for a core.
MAX_SEARCHES = (64, 8)
MAX_RELAYED_SEARCHES = (1024, 8)  # these wait for the link, and not for a core
MAX_STREAMS = (1024, 32)
MAX_MISSES = (16, 4)  # on their way into the catalog
MAX_SOCKETS = (2048, 256)
MAX_EDITS = 8

# An address may be a whole museum's Wi-Fi, and a running camera searches about twice a second.
VISITOR_SEARCHES_A_SECOND = 3.0
VISITOR_BURST = 30.0
SMALL_REQUEST_COST = 0.1  # of a search: a thumbnail, a subscription or the status
SECONDS_IN_A_SEARCH = 0.15  # each such time spent on reading photos counts as one more search
MAX_ADDRESSES = 50_000

MAX_PAGE = 500

MAX_IMPORTS = 8  # open at once, for the keys of one tag
MAX_RUNNING_IMPORTS = 2  # each uses every core
MAX_IMPORT_FILES = 100_000
MAX_LISTING_BYTES = 32 * MB  # the list of those files
SPARE_DISK_BYTES = 512 * MB  # an import leaves this much for the catalog to grow
IMPORT_IDLE_SECONDS = 24 * 3600  # then its files are deleted
SWEEP_SECONDS = 600
