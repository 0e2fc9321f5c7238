-- What instances are grouped and filtered by. An instance that has never failed, been canceled or
-- used a database has no row, and '' or 0 stands for none.
CREATE TABLE troubles (
    id BIGINT PRIMARY KEY,
    workflow TEXT NOT NULL,
    state TEXT NOT NULL,
    at BIGINT NOT NULL,
    class TEXT NOT NULL,
    cause BIGINT NOT NULL,
    source TEXT NOT NULL,
    target TEXT NOT NULL
);
CREATE INDEX troubles_by_time ON troubles (at) WHERE at <> 0;
CREATE INDEX troubles_by_class ON troubles (class, id) WHERE class <> '';
CREATE INDEX troubles_by_cause ON troubles (cause, id) WHERE cause <> 0;
CREATE INDEX troubles_by_source ON troubles (source, id) WHERE source <> '';
CREATE INDEX troubles_by_target ON troubles (target, id) WHERE target <> '';
CREATE INDEX troubles_by_state ON troubles (state, cause, id) WHERE cause <> 0;

-- The mail that tells of an outage for this one. That mail has its own id here.
ALTER TABLE mails ADD COLUMN covered_by BIGINT;
CREATE TABLE outages (
    outage_key BIGINT NOT NULL,
    news TEXT NOT NULL,
    mail_id BIGINT NOT NULL,
    since BIGINT NOT NULL,
    PRIMARY KEY (outage_key, news)
);
