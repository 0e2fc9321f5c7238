-- One row for each wanted table ($1), with NULL for one that does not exist. $2 is the publication.
-- It takes no lock on any of them, so it never waits behind DDL.
SELECT (
    WITH RECURSIVE tree (id, link) AS (
        SELECT own.oid, ''
      UNION ALL
        SELECT inhrelid, pg_inherits.xmin::text FROM tree JOIN pg_inherits ON inhparent = id
        WHERE own.relkind = 'p'
    )
    SELECT json_build_object(
        'id', own.oid::int8,
        'schema', space.nspname,
        'table', own.relname,
        'role', quote_ident(current_user),
        'version', current_setting('server_version_num')::int,
        'is_owned', pg_has_role(own.relowner, 'USAGE'),
        'ordinary_owner', (SELECT quote_ident(rolname) FROM pg_roles WHERE pg_roles.oid = own.relowner AND NOT rolsuper),
        'may_use_schema', has_schema_privilege(space.oid, 'USAGE') IS TRUE,
        'hides_rows', row_security_active(own.oid),
        'last_column', own.relnatts,
        'horizon', pg_snapshot_xmin(pg_current_snapshot())::text::int8,
        'heirs', ARRAY(
            SELECT json_build_array(inhrelid::int8, inhrelid::regclass::text) FROM pg_inherits
            WHERE inhparent = own.oid AND own.relkind = 'r'),
        'membership', (
            SELECT member.oid || '.' || publication.xmin
            FROM pg_publication_rel member JOIN pg_publication publication ON publication.oid = prpubid
            WHERE prrelid = own.oid AND pubname = $2),
        'columns', ARRAY(
            SELECT json_build_object(
                'number', attnum,
                'name', attname,
                'type_id', atttypid::int8,
                'modifier', atttypmod,
                'edition', attribute.xmin::text,
                'is_generated', attgenerated <> '',
                'may_select', has_column_privilege(own.oid, attnum, 'SELECT') IS TRUE,
                'fills_old_rows', EXISTS (
                    SELECT FROM tree JOIN pg_attribute stored ON stored.attrelid = id
                    WHERE stored.attname = attribute.attname AND stored.atthasmissing),
                'labels', ARRAY(
                    SELECT label.oid || ' ' || enumlabel FROM pg_type type
                    JOIN pg_enum label ON enumtypid IN (type.oid, typelem, typbasetype)
                    WHERE type.oid = atttypid ORDER BY label.oid))
            FROM pg_attribute attribute
            WHERE attrelid = own.oid AND attnum > 0 AND NOT attisdropped ORDER BY attnum),
        'parts', ARRAY(
            SELECT json_build_object(
                'id', id::int8,
                'name', id::regclass::text,
                'link', link,
                'kind', relkind,
                'file', relfilenode::int8,
                'is_logged', relpersistence = 'p',
                'identity', relreplident,
                'estimated_rows', greatest(reltuples, 0)::int8,
                'may_select', has_table_privilege(id, 'SELECT') AND NOT row_security_active(id)
                    AND has_schema_privilege(relnamespace, 'USAGE'),
                'key', ARRAY(
                    SELECT attname FROM pg_index
                    CROSS JOIN unnest(indkey::int2[]) WITH ORDINALITY AS key (number, place)
                    JOIN pg_attribute ON attrelid = indrelid AND attnum = number
                    WHERE indrelid = id AND indisvalid AND indimmediate AND place <= indnkeyatts
                      AND CASE relreplident WHEN 'i' THEN indisreplident ELSE indisprimary END
                    ORDER BY place),
                -- ATTACH rewrites the rows of all a table's own columns, and not those of its system columns.
                'was_created_in_place', link <> '' AND EXISTS (
                    SELECT FROM pg_attribute plain JOIN pg_attribute built_in USING (attrelid)
                    WHERE attrelid = id AND plain.attnum > 0 AND built_in.attnum = -1
                      AND NOT plain.attisdropped AND plain.xmin = built_in.xmin AND plain.cmin = built_in.cmin))
            FROM tree JOIN pg_class part ON part.oid = id ORDER BY link <> '', id)
    )::text WHERE own.oid IS NOT NULL
)
FROM json_array_elements($1::json) WITH ORDINALITY AS wanted (spellings, place)
LEFT JOIN LATERAL (
    SELECT found.* FROM json_array_elements(spellings) WITH ORDINALITY AS spelling (name, rank)
    JOIN pg_class found ON relname = name ->> 1
    JOIN pg_namespace home ON home.oid = relnamespace
    WHERE coalesce(nspname = name ->> 0, pg_table_is_visible(found.oid)) ORDER BY rank LIMIT 1
) AS own ON true
LEFT JOIN pg_namespace space ON space.oid = own.relnamespace
ORDER BY wanted.place
