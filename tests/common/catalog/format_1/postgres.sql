-- The tables as 0.1.0 creates them in PostgreSQL.
CREATE TABLE catalog ( format INTEGER NOT NULL, identity TEXT NOT NULL, change BIGINT NOT NULL, last_key INTEGER NOT NULL, tracks_added BIGINT NOT NULL );
CREATE TABLE history ( change BIGINT NOT NULL, mark BIGINT NOT NULL, PRIMARY KEY (change) );
CREATE TABLE objects ( id TEXT COLLATE "C" NOT NULL, key INTEGER NOT NULL, change BIGINT NOT NULL, track_count INTEGER NOT NULL, point_count INTEGER NOT NULL, metadata JSON NOT NULL, PRIMARY KEY (id), UNIQUE (key) );
CREATE INDEX ix_objects_change ON objects (change);
CREATE TABLE tags ( object TEXT COLLATE "C" NOT NULL, tag TEXT COLLATE "C" NOT NULL, PRIMARY KEY (object, tag) );
CREATE INDEX ix_tags_tag ON tags (tag, object);
CREATE TABLE models ( object TEXT COLLATE "C" NOT NULL, extractor INTEGER NOT NULL, codec INTEGER NOT NULL, data BYTEA NOT NULL, PRIMARY KEY (object) );
CREATE TABLE views ( object TEXT COLLATE "C" NOT NULL, number INTEGER NOT NULL, name TEXT NOT NULL, digest TEXT NOT NULL, width INTEGER NOT NULL, height INTEGER NOT NULL, focal DOUBLE PRECISION, detail TEXT NOT NULL, origin TEXT, stamp TEXT, band0 INTEGER NOT NULL, band1 INTEGER NOT NULL, band2 INTEGER NOT NULL, band3 INTEGER NOT NULL, PRIMARY KEY (object, number) );
CREATE INDEX ix_views_band3 ON views (band3);
CREATE INDEX ix_views_band1 ON views (band1);
CREATE INDEX ix_views_band0 ON views (band0);
CREATE INDEX ix_views_band2 ON views (band2);
CREATE TABLE photos ( object TEXT COLLATE "C" NOT NULL, digest TEXT NOT NULL, jpeg BYTEA NOT NULL, PRIMARY KEY (object, digest) );
CREATE TABLE tombstones ( key INTEGER NOT NULL, change BIGINT NOT NULL, id TEXT COLLATE "C" NOT NULL, views JSON NOT NULL, PRIMARY KEY (key) );
CREATE INDEX ix_tombstones_change ON tombstones (change);
CREATE TABLE vocabulary ( generation INTEGER NOT NULL, tree BYTEA, trained_on BIGINT NOT NULL, tracks_added_then BIGINT NOT NULL, lease_holder TEXT, lease_until DOUBLE PRECISION NOT NULL );
