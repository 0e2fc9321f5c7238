-- An alert has a row for each channel, so that neither waits for the other.
ALTER TABLE mails ADD COLUMN channel TEXT NOT NULL DEFAULT 'email';

CREATE TABLE preferences (name TEXT PRIMARY KEY, body TEXT NOT NULL);
