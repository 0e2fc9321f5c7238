-- What nodes cannot read from one another's data folders. On SQLite the first three stay empty.

-- `first_byte` counts from the start of the attempt's log. A long log's middle has no rows.
CREATE TABLE log_pieces (
    instance_id BIGINT NOT NULL,
    task TEXT NOT NULL,
    attempt BIGINT NOT NULL,
    first_byte BIGINT NOT NULL,
    bytes BYTEA NOT NULL,
    PRIMARY KEY (instance_id, task, attempt, first_byte)
);

-- Each capture's rates are a ring, with a slot for each second.
CREATE TABLE capture_rates (
    capture_id TEXT NOT NULL,
    slot BIGINT NOT NULL,
    at BIGINT NOT NULL,
    changes_per_second BIGINT NOT NULL,
    PRIMARY KEY (capture_id, slot)
);

-- `subject` is the id of a capture or of a queue's feed. A note may quote rows, so it is sealed.
CREATE TABLE notes (
    subject TEXT NOT NULL,
    kind TEXT NOT NULL,
    sealed TEXT NOT NULL,
    PRIMARY KEY (subject, kind)
);

-- The instances that were live in the backup that the store was restored from.
CREATE TABLE rewound_instances (instance_id BIGINT PRIMARY KEY, recoveries_by_hand BIGINT NOT NULL);
