-- Both tables stay empty here, where file locks say who is alive and whose turn it is.
CREATE TABLE nodes (
    owner INTEGER PRIMARY KEY,
    name TEXT NOT NULL,
    slot INTEGER NOT NULL,
    serves INTEGER NOT NULL,
    session TEXT NOT NULL,
    lease INTEGER NOT NULL,
    renewed_at INTEGER NOT NULL,
    state TEXT NOT NULL,
    heir INTEGER NOT NULL,
    body TEXT NOT NULL
);

CREATE TABLE tickets (
    place INTEGER PRIMARY KEY,
    id INTEGER NOT NULL,
    line TEXT NOT NULL,
    owner INTEGER NOT NULL,
    UNIQUE (id, line)
);
