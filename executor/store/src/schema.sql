CREATE TABLE objects (
    kind TEXT NOT NULL,
    digest TEXT NOT NULL,
    body BLOB NOT NULL,
    PRIMARY KEY (kind, digest)
);

CREATE TABLE entries (
    sequence INTEGER PRIMARY KEY AUTOINCREMENT,
    signer INTEGER NOT NULL,
    stream TEXT NOT NULL,
    body BLOB NOT NULL,
    seal BLOB NOT NULL
);
CREATE INDEX entries_by_stream ON entries (signer, stream);

CREATE TABLE pointers (
    signer INTEGER NOT NULL,
    name TEXT NOT NULL,
    body BLOB NOT NULL,
    seal BLOB NOT NULL,
    PRIMARY KEY (signer, name)
);
