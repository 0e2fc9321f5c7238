ALTER TABLE users ADD COLUMN body TEXT NOT NULL DEFAULT '';
UPDATE users SET body = '{"role":"' || role || '","password_hash":"' || password_hash || '"}';
ALTER TABLE users DROP COLUMN role;
ALTER TABLE users DROP COLUMN password_hash;

CREATE TABLE user_groups (name TEXT PRIMARY KEY, body TEXT NOT NULL);

-- A session is a token with no id. Until now, only sessions expired.
ALTER TABLE tokens ADD COLUMN id TEXT;
ALTER TABLE tokens ADD COLUMN owner TEXT;
ALTER TABLE tokens ADD COLUMN created_at BIGINT;
ALTER TABLE tokens ADD COLUMN last_used_at BIGINT;
UPDATE tokens SET owner = name WHERE expires_at IS NOT NULL;
UPDATE tokens SET id = replace(substr(hash, 1, 12), '-', '_') WHERE expires_at IS NULL;
