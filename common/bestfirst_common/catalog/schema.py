"""The tables, the same in SQLite and PostgreSQL. A change here needs a step in migrations.py."""

from sqlalchemy import (
    JSON,
    BigInteger,
    Column,
    Double,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    Table,
    Text,
)

from bestfirst_proto import codec

# Sorted by code point in both databases, so that pages come in one order.
Name = Text().with_variant(Text(collation="C"), "postgresql")

tables = MetaData()

# One row. Every writer locks it first, so change numbers commit in order.
catalog = Table(
    "catalog",
    tables,
    Column("format", Integer, nullable=False),
    Column("identity", Text, nullable=False),
    Column("change", BigInteger, nullable=False, default=0),
    Column("last_key", Integer, nullable=False, default=0),
    Column("tracks_added", BigInteger, nullable=False, default=0),  # removals do not lower it
)

# Lets a cache check that it comes from this catalog's past, and not from before a restore.
history = Table(
    "history",
    tables,
    Column("change", BigInteger, primary_key=True, autoincrement=False),
    Column("mark", BigInteger, nullable=False),
)

# A key stands for one model with one set of tags. When either changes, the object gets a new key.
objects = Table(
    "objects",
    tables,
    Column("id", Name, primary_key=True),
    Column("key", Integer, nullable=False, unique=True),
    Column("change", BigInteger, nullable=False, index=True),  # when it got this key
    Column("track_count", Integer, nullable=False),
    Column("point_count", Integer, nullable=False),  # the tracks that have a 3D point
    Column("metadata", JSON, nullable=False),
    Column("imports", JSON(none_as_null=True)),  # an `ImportHistory`
)

tags = Table(
    "tags",
    tables,
    Column("object", Name, primary_key=True),
    Column("tag", Name, primary_key=True),
    Index("ix_tags_tag", "tag", "object"),
)

models = Table(
    "models",
    tables,
    Column("object", Name, primary_key=True),
    Column("extractor", Integer, nullable=False),
    Column("codec", Integer, nullable=False),
    Column("data", LargeBinary, nullable=False),
)

FINGERPRINT_BANDS = ("band0", "band1", "band2", "band3")

views = Table(
    "views",
    tables,
    Column("object", Name, primary_key=True),
    Column("number", Integer, primary_key=True, autoincrement=False),  # its place in the model
    Column("name", Text, nullable=False),
    Column("digest", Text, nullable=False),  # SHA-256 of the source
    Column("width", Integer, nullable=False),  # of the upright source
    Column("height", Integer, nullable=False),
    Column("focal", Double),  # in units of the longer side
    Column("detail", Text, nullable=False),
    Column("origin", Text),  # the source's absolute path
    Column("stamp", Text),  # the source file's size and times
    Column("outline", JSON(none_as_null=True)),  # [x, y] in the source's pixels, if set by hand
    *(Column(band, Integer, nullable=False, index=True) for band in FINGERPRINT_BANDS),
)
views_by_digest = Index("ix_views_digest", views.c.digest)

# Apart from `views`, so that reading or renaming a view touches no pixels.
photos = Table(
    "photos",
    tables,
    Column("object", Name, primary_key=True),
    Column("digest", Text, primary_key=True),
    Column("jpeg", LargeBinary, nullable=False),
)

# Retired keys: for followers, and for queries that began before the change.
tombstones = Table(
    "tombstones",
    tables,
    Column("key", Integer, primary_key=True, autoincrement=False),
    Column("change", BigInteger, nullable=False, index=True),
    Column("id", Name, nullable=False),
    Column("views", JSON, nullable=False),  # [name, width, height, outline] for each
)
tombstones_by_id = Index("ix_tombstones_id", tombstones.c.id)

# One row.
vocabulary = Table(
    "vocabulary",
    tables,
    Column("generation", Integer, nullable=False, default=0),
    Column("tree", LargeBinary),
    Column("trained_on", BigInteger, nullable=False, default=0),  # the catalog's tracks then
    Column("tracks_added_then", BigInteger, nullable=False, default=0),
    Column("lease_holder", Text),
    Column("lease_until", Double, nullable=False, default=0),  # Unix time
    Column("codec", Integer, nullable=False, default=codec.VERSION, server_default="1"),
)
# SQLite reads through the whole tree to reach a later column. Every change asks for these.
vocabulary_state = Index(
    "ix_vocabulary_state", *vocabulary.c["generation", "trained_on", "tracks_added_then", "codec"]
)

# Each object's id and values, as finding.py folds them.
texts = Table(
    "texts",
    tables,
    Column("object", Name, primary_key=True),
    Column("text", Name, nullable=False),
)

# The rest is for Review. An empty tag or object stands for none, and times are Unix times.
searches = Table(
    "searches",
    tables,
    Column("day", Name, primary_key=True),  # such as 2027-01-31
    Column("tag", Name, primary_key=True),
    Column("verdict", Name, primary_key=True),
    Column("object", Name, primary_key=True),
    Column("count", BigInteger, nullable=False),
)

misses = Table(
    "misses",
    tables,
    Column("id", Name, primary_key=True),
    Column("time", Double, nullable=False),
    Column("expires", Double, nullable=False),
    Column("tag", Name, nullable=False),
    Column("verdict", Text, nullable=False),
    Column("candidates", JSON, nullable=False),  # ids, the nearest first
    Column("size", Integer, nullable=False),  # of its JPEG
)

missed_photos = Table(
    "missed_photos",
    tables,
    Column("miss", Name, primary_key=True),
    Column("jpeg", LargeBinary, nullable=False),
)

audits = Table(
    "audits",
    tables,
    Column("tag", Name, primary_key=True),
    Column("time", Double),  # when the last one ended
    Column("findings", JSON, nullable=False),  # [kind, ids] for each
    Column("heard", Double),  # when a running one last told of its progress
    Column("done", Integer),
    Column("total", Integer),
    Column("error", Text),
)
