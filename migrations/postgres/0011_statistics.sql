-- The milliseconds from start to end, and the band that they fall in. -1 until it has both.
ALTER TABLE instances ADD COLUMN took BIGINT NOT NULL DEFAULT -1;
ALTER TABLE instances ADD COLUMN band BIGINT NOT NULL DEFAULT -1;
-- 0 if the latest save left the state as it was, as the repeat of a commit does.
ALTER TABLE instances ADD COLUMN state_is_new BIGINT NOT NULL DEFAULT 1;

-- What is yet to be counted. `completions` has sums of the instances that completed with no mishap,
-- under the id of one of them, and `uncounted` has the saves of all others that end or fail.
CREATE TABLE completions (
    id BIGINT PRIMARY KEY,
    hour BIGINT NOT NULL,
    workflow TEXT NOT NULL,
    band BIGINT NOT NULL,
    count BIGINT NOT NULL,
    amount BIGINT NOT NULL
);
CREATE TABLE uncounted (
    id BIGINT NOT NULL,
    revision BIGINT NOT NULL,
    PRIMARY KEY (id, revision)
);
-- The fate that a mail was last counted under: 1 sent, 2 unsent, 3 covered, 4 discarded.
ALTER TABLE mails ADD COLUMN counted BIGINT NOT NULL DEFAULT 0;
CREATE INDEX mails_uncounted ON mails (id) WHERE counted <> CASE
    WHEN sent_at IS NOT NULL THEN 1 WHEN next_try_at IS NOT NULL THEN 2 WHEN covered_by <> id THEN 3 ELSE 4 END;

-- What each mail, and each instance from `uncounted`, has added to `tallies`. Hours count from 1970.
CREATE TABLE facts (
    instance_id BIGINT NOT NULL,
    mail_key BIGINT NOT NULL,
    measure TEXT NOT NULL,
    workflow TEXT NOT NULL,
    hour BIGINT NOT NULL,
    subject TEXT NOT NULL,
    detail TEXT NOT NULL,
    count BIGINT NOT NULL,
    amount BIGINT NOT NULL,
    PRIMARY KEY (instance_id, mail_key, measure, hour, subject, detail)
);
CREATE INDEX facts_by_subject ON facts (measure, subject, hour, workflow, instance_id);

-- Sums over `span` hours from `hour`. A span of 0 is all time, and the workflow '' is all of them.
CREATE TABLE tallies (
    measure TEXT NOT NULL,
    workflow TEXT NOT NULL,
    span BIGINT NOT NULL,
    hour BIGINT NOT NULL,
    subject TEXT NOT NULL,
    detail TEXT NOT NULL,
    count BIGINT NOT NULL,
    amount BIGINT NOT NULL,
    PRIMARY KEY (measure, workflow, span, hour, subject, detail)
);

-- PostgreSQL reads no JSON that holds a NUL.
UPDATE instances SET (took, band) = (
    SELECT took, width_bucket(took, ARRAY[1000, 10000, 60000, 600000, 3600000]::BIGINT[])
    FROM json_to_record(replace(body, '\u0000', '\u0020')::json) AS times (started_at timestamptz, ended_at timestamptz),
        LATERAL (SELECT greatest(0, round(1000 * extract(epoch FROM ended_at - started_at)))::BIGINT AS took) AS measured)
WHERE body NOT LIKE '%"started_at":null%' AND body NOT LIKE '%"ended_at":null%';
CREATE INDEX instances_by_band ON instances (band, id) WHERE band > 0;

-- How many of its rejects an attempt had when its inbox was last found to have none open.
ALTER TABLE attempts ADD COLUMN settled BIGINT NOT NULL DEFAULT 0;
CREATE INDEX attempts_with_open_rejects ON attempts (instance_id, task, pass) WHERE rejected > settled;

-- The history that the store holds already. An id has the milliseconds since 2025 above its last 22 bits.
INSERT INTO uncounted SELECT id, revision FROM instances
WHERE state IN ('failed', 'interrupted', 'canceled', 'aborted')
    OR (state = 'completed' AND (body LIKE '%"recoveries%' OR id IN (SELECT id FROM troubles)));
INSERT INTO completions
SELECT min(id), ((id >> 22) + 1735689600000) / 3600000, workflow, band, count(*), sum(took) FROM instances
WHERE state = 'completed' AND NOT EXISTS (SELECT 1 FROM uncounted WHERE uncounted.id = instances.id)
GROUP BY 2, 3, 4;
UPDATE attempts SET settled = rejected WHERE rejected > 0 AND (
    SELECT resolved FROM inboxes
    WHERE (instance_id, task, pass) = (attempts.instance_id, attempts.task, attempts.pass)
) >= (
    SELECT sum(rejected) FROM attempts AS same
    WHERE (same.instance_id, same.task, same.pass) = (attempts.instance_id, attempts.task, attempts.pass));
