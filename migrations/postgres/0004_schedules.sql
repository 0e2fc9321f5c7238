-- A start that carries a key happens once.
CREATE TABLE start_keys (start_key TEXT PRIMARY KEY, instance_id BIGINT NOT NULL);

-- `paused_by` is empty while a schedule runs. `body` is empty for a pause that came with a deploy,
-- until the server has read the file's schedule.
CREATE TABLE schedules (
    id TEXT PRIMARY KEY,
    workflow TEXT NOT NULL,
    paused_by TEXT NOT NULL,
    revision BIGINT NOT NULL,
    body TEXT NOT NULL
);

-- Each schedule's history is a ring: a new entry takes the slot of the oldest.
CREATE TABLE ticks (
    schedule_id TEXT NOT NULL,
    slot BIGINT NOT NULL,
    number BIGINT NOT NULL,
    body TEXT NOT NULL,
    PRIMARY KEY (schedule_id, slot)
);

CREATE TABLE ranges (
    id BIGINT PRIMARY KEY,
    workflow TEXT NOT NULL,
    live BIGINT NOT NULL,
    done BIGINT NOT NULL,
    canceled_by TEXT,
    body TEXT NOT NULL
);
CREATE UNIQUE INDEX one_live_range ON ranges (workflow) WHERE live = 1;
