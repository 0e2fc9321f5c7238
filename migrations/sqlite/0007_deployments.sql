ALTER TABLE versions ADD COLUMN files TEXT NOT NULL DEFAULT '[]';
ALTER TABLE versions ADD COLUMN deployed_by TEXT NOT NULL DEFAULT '';
CREATE TABLE file_contents (sha256 TEXT PRIMARY KEY, sealed TEXT NOT NULL);

-- A deleted workflow keeps its row and its versions, so that its history can be read.
CREATE TABLE workflows (name TEXT PRIMARY KEY, deleted INTEGER NOT NULL, body TEXT NOT NULL);
