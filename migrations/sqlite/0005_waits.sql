-- For tasks that wait until a workflow has completed for their date.
ALTER TABLE instances ADD COLUMN business_date TEXT NOT NULL DEFAULT '';
CREATE INDEX instances_completed ON instances (workflow, business_date) WHERE state = 'completed';

-- 1 while the attempt waits for an approval.
ALTER TABLE attempts ADD COLUMN asks INTEGER NOT NULL DEFAULT 0;
CREATE INDEX attempts_that_ask ON attempts (instance_id, asks) WHERE asks = 1;
