-- A row is written before its capture creates anything at a source, and goes only with a reset.
-- It is sealed, as it has its own copy of the addresses and passwords.
CREATE TABLE captures (
    id TEXT PRIMARY KEY,
    stamp INTEGER NOT NULL,
    is_over_limit INTEGER NOT NULL DEFAULT 0,
    sealed TEXT NOT NULL
);
