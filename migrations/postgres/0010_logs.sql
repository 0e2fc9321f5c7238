-- The event log is three tables whose ids are times, so that they merge in order. `words` is what a
-- search reads, in lower case. A domain event has the `instance_id` 0.
ALTER TABLE events ADD COLUMN kind TEXT NOT NULL DEFAULT 'instance';
ALTER TABLE events ADD COLUMN severity TEXT NOT NULL DEFAULT 'info';
ALTER TABLE events ADD COLUMN node TEXT NOT NULL DEFAULT '';
ALTER TABLE events ADD COLUMN workflow TEXT NOT NULL DEFAULT '';
ALTER TABLE events ADD COLUMN words TEXT NOT NULL DEFAULT '';
UPDATE events SET
    kind = CASE WHEN CAST(replace(body, '\u0000', '\u0020') AS json) ->> 'task' IS NULL THEN 'instance' ELSE 'task' END,
    severity = CAST(replace(body, '\u0000', '\u0020') AS json) ->> 'severity',
    workflow = coalesce((SELECT workflow FROM instances WHERE instances.id = events.instance_id), ''),
    words = lower(coalesce(CAST(replace(body, '\u0000', '\u0020') AS json) ->> 'task', '') || ' '
        || (CAST(replace(body, '\u0000', '\u0020') AS json) ->> 'message'));
CREATE INDEX events_by_kind ON events (kind, id);
CREATE INDEX events_by_node ON events (node, id);
CREATE INDEX events_by_workflow ON events (workflow, id);
CREATE INDEX events_that_warn ON events (id) WHERE severity <> 'info';
CREATE INDEX events_of_errors ON events (id) WHERE severity = 'error';

-- Only administrators see a row whose `access` is 1.
CREATE TABLE audit (
    id BIGINT PRIMARY KEY,
    instance_id BIGINT NOT NULL,
    access BIGINT NOT NULL,
    severity TEXT NOT NULL,
    node TEXT NOT NULL,
    workflow TEXT NOT NULL,
    actor TEXT NOT NULL,
    command TEXT NOT NULL,
    subject TEXT NOT NULL,
    detail TEXT NOT NULL,
    words TEXT NOT NULL
);
CREATE INDEX audit_by_instance ON audit (instance_id, id);
CREATE INDEX audit_by_node ON audit (node, id);
CREATE INDEX audit_by_workflow ON audit (workflow, id);
CREATE INDEX audit_by_actor ON audit (actor, id);
CREATE INDEX audit_by_command ON audit (command, id);
CREATE INDEX audit_by_subject ON audit (subject, id);
CREATE INDEX audit_that_warns ON audit (id) WHERE severity <> 'info';
CREATE INDEX audit_of_errors ON audit (id) WHERE severity = 'error';
CREATE INDEX audit_for_all ON audit (id) WHERE access = 0;

-- The instances whose logs retention has removed.
CREATE TABLE cleaned_logs (instance_id BIGINT PRIMARY KEY);

-- For the cleaner.
CREATE INDEX start_keys_by_instance ON start_keys (instance_id);
CREATE INDEX mails_by_cover ON mails (covered_by) WHERE covered_by IS NOT NULL;

-- The audit trail of the starts that callers asked for, under their instances' ids. It is written
-- with each first save, so it is slim and has no other index.
CREATE TABLE starts (id BIGINT PRIMARY KEY, node TEXT NOT NULL, workflow TEXT NOT NULL, actor TEXT NOT NULL);
INSERT INTO starts
SELECT id, '', workflow, coalesce(CAST(replace(body, '\u0000', '\u0020') AS json) ->> 'started_by', '') FROM instances
WHERE NOT EXISTS (SELECT 1 FROM start_keys WHERE instance_id = id AND start_key NOT LIKE 'request %');
