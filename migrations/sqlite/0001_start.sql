-- Times are milliseconds since 1970. A `body` is JSON.
CREATE TABLE settings (name TEXT PRIMARY KEY, body TEXT NOT NULL);
CREATE TABLE secrets (name TEXT PRIMARY KEY, sealed TEXT NOT NULL);
CREATE TABLE users (name TEXT PRIMARY KEY, role TEXT NOT NULL, password_hash TEXT NOT NULL);
CREATE TABLE tokens (hash TEXT PRIMARY KEY, name TEXT NOT NULL, role TEXT NOT NULL, expires_at INTEGER);

CREATE TABLE versions (
    id INTEGER PRIMARY KEY,
    workflow TEXT NOT NULL,
    origin TEXT NOT NULL,
    number INTEGER NOT NULL,
    source TEXT NOT NULL,
    dir TEXT NOT NULL,
    created_at INTEGER NOT NULL
);
CREATE INDEX versions_by_workflow ON versions (workflow, origin, id);

CREATE TABLE instances (
    id INTEGER PRIMARY KEY,
    workflow TEXT NOT NULL,
    params_key INTEGER NOT NULL,
    state TEXT NOT NULL,
    started INTEGER NOT NULL,
    owner INTEGER NOT NULL,
    epoch INTEGER NOT NULL,
    revision INTEGER NOT NULL,
    save_key INTEGER NOT NULL,
    body TEXT NOT NULL
);
CREATE INDEX instances_by_state ON instances (state, id);
CREATE INDEX instances_by_workflow ON instances (workflow, id);
CREATE INDEX instances_by_params ON instances (params_key, id);

CREATE TABLE attempts (
    instance_id INTEGER NOT NULL,
    task TEXT NOT NULL,
    number INTEGER NOT NULL,
    position INTEGER NOT NULL,
    body TEXT NOT NULL,
    PRIMARY KEY (instance_id, task, number)
) WITHOUT ROWID;

CREATE TABLE events (id INTEGER PRIMARY KEY, instance_id INTEGER NOT NULL, body TEXT NOT NULL);
CREATE INDEX events_by_instance ON events (instance_id, id);

-- `next_try_at` is null once a mail is sent or discarded.
CREATE TABLE mails (
    id INTEGER PRIMARY KEY,
    message_key INTEGER NOT NULL UNIQUE,
    instance_id INTEGER NOT NULL,
    body TEXT NOT NULL,
    next_try_at INTEGER,
    sent_at INTEGER,
    tries INTEGER NOT NULL DEFAULT 0,
    error TEXT
);
CREATE INDEX mails_by_instance ON mails (instance_id, id);
CREATE INDEX mails_unsent ON mails (next_try_at) WHERE next_try_at IS NOT NULL;
