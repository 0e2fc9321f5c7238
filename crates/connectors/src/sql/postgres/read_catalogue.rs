//! What PostgreSQL says about a source's columns, keys and size.

use sqlx::Column as _;
use sqlx::postgres::PgColumn;

use super::read_values::Wire;
use super::statements_bound::NUMERIC;
use crate::batch::Form;
use crate::fault::Result;
use crate::field::{DataType, Field, Native, Typing};
use crate::sql::Dialect;
use crate::sql::name::TableName;
use crate::sql::session::{Datum, Row, Session};
use crate::sql::source::{Estimate, Terms, UniqueKey, only_text};

/// Follows each column of a result through its table, and through domains, to a plain type.
const TYPES: &str = "
    WITH RECURSIVE step AS (
        SELECT place, coalesce(atttypid, given) AS type, coalesce(atttypmod, stated) AS modifier, attcollation
        FROM unnest($1::oid[], $2::oid[], $3::int2[], $4::int4[])
            WITH ORDINALITY AS result (given, relation, number, stated, place)
        LEFT JOIN pg_attribute ON attrelid = relation AND attnum = number
      UNION ALL
        SELECT place, typbasetype, typtypmod, attcollation FROM step JOIN pg_type ON oid = type WHERE typtype = 'd')
    SELECT CASE WHEN typtype = 'e' THEN 'enum' WHEN typnamespace = 'pg_catalog'::regnamespace
                 AND typtype IN ('b', 'r', 'm') AND typname <> '_record' THEN typname::text END,
           type::int8, modifier::int8, format_type(type, modifier),
           (SELECT collname::text FROM pg_collation WHERE oid = attcollation)
    FROM step JOIN pg_type ON oid = type WHERE typtype <> 'd' ORDER BY place";

const RELATION: &str = "
    SELECT own.oid::int8, relkind = 'r' AND relhassubclass,
           relkind = 'r' AND NOT EXISTS (SELECT FROM pg_attribute WHERE attrelid = own.oid AND attgenerated <> '')
    FROM pg_class own WHERE own.oid = to_regclass($1)";

const KEYS: &str = "
    SELECT json_agg(attname ORDER BY place)::text, indisprimary, bool_and(attnotnull), bool_and(sorting = attcollation)
    FROM pg_index CROSS JOIN unnest(indkey::int2[], indcollation::oid[]) WITH ORDINALITY AS part (number, sorting, place)
    JOIN pg_attribute ON attrelid = indrelid AND attnum = number
    WHERE indrelid = $1::oid AND indisunique AND indisvalid AND indpred IS NULL AND indexprs IS NULL AND place <= indnkeyatts
    GROUP BY indexrelid, indisprimary ORDER BY indisprimary DESC, count(*), array_agg(attnum ORDER BY place)";

/// Planning a statement locks whatever it reads, through views and down to partitions.
const LOCKED_TABLES: &str = "
    WITH locked AS (SELECT relation FROM pg_locks WHERE pid = pg_backend_pid() AND relation IS NOT NULL)
    SELECT nspname::text, relname::text FROM pg_class own JOIN pg_namespace space ON space.oid = relnamespace
    WHERE own.oid = ANY (ARRAY(SELECT relation FROM locked UNION SELECT pg_partition_ancestors(relation)::oid FROM locked))
      AND relkind IN ('r', 'p') AND nspname <> 'pg_catalog'";

/// A column's type is that of its place in a relation, or else the one that is given.
#[derive(Default)]
pub struct Origin<'a> {
    pub name: &'a str,
    pub type_id: u32,
    pub modifier: i32,
    pub relation: u32,
    pub number: i16,
}

#[derive(Clone)]
pub struct SourceColumn {
    pub field: Field,
    pub order: String,
    pub wire: Wire,
    /// The type of [`Terms::ordered`].
    pub type_id: u32,
    /// The server turns it into another type first.
    pub is_converted: bool,
}

pub struct Relation {
    /// COPY can take its rows with no query, which is quicker.
    pub is_plain: bool,
    pub keys: Vec<UniqueKey>,
}

pub async fn relation(session: &mut dyn Session, table: &TableName) -> Result<Option<Relation>> {
    let found = session.query(RELATION, vec![Datum::Text(table.sql())]);
    let Some(found) = found.await?.pop() else {
        return Ok(None);
    };
    // An index knows nothing of the rows of tables that inherit from its own.
    let has_heirs = found.flag(1);
    let keys = session.query(KEYS, vec![found.count(0).into()]).await?;
    let keys = keys.iter().map(|row| UniqueKey {
        columns: serde_json::from_str(row.text(0)).unwrap_or_default(),
        is_primary: row.flag(1),
        may_be_null: !row.flag(2),
        may_repeat: has_heirs || !row.flag(3),
    });
    Ok(Some(Relation {
        is_plain: found.flag(2) && !has_heirs,
        keys: keys.collect(),
    }))
}

/// It also adds the columns to `terms`.
pub async fn columns(
    session: &mut dyn Session,
    result: &[PgColumn],
    terms: &mut Terms,
) -> Result<Vec<SourceColumn>> {
    let origins = Vec::from_iter(result.iter().map(|it| Origin {
        name: it.name(),
        type_id: it.type_info().oid().map_or(0, |it| it.0),
        modifier: -1,
        relation: it.relation_id().map_or(0, |it| it.0),
        number: it.relation_attribute_no().unwrap_or(0),
    }));
    columns_from(session, &origins, terms).await
}

/// A type that does not exist gives no column.
pub async fn columns_from(
    session: &mut dyn Session,
    origins: &[Origin<'_>],
    terms: &mut Terms,
) -> Result<Vec<SourceColumn>> {
    let array = |part: fn(&Origin) -> i64| {
        let parts = origins.iter().map(|it| part(it).to_string());
        Datum::Text(format!("{{{}}}", Vec::from_iter(parts).join(",")))
    };
    let parameters = vec![
        array(|it| it.type_id.into()),
        array(|it| it.relation.into()),
        array(|it| it.number.into()),
        array(|it| it.modifier.into()),
    ];
    let types = session.query(TYPES, parameters).await?;
    let each = origins.iter().zip(&types);
    Ok(each.map(|(it, row)| column(it.name, row, terms)).collect())
}

fn column(name: &str, row: &Row, terms: &mut Terms) -> SourceColumn {
    let (type_name, declared) = (row.text(0), row.text(3));
    let known = known(type_name, row.integer(2) as i32);
    let plain = Terms::column(Dialect::Postgres, name);
    let ordered = match type_name {
        // A domain over one has no operators of its own.
        "enum" => format!("CAST({plain} AS {declared})"),
        // Its text depends on the server's locale.
        "money" => format!("CAST({plain} AS numeric)"),
        _ => plain,
    };
    let selected = match known {
        // This is the type's own text, as the change log has it. A cast may give another.
        None => format!(
            "CASE pg_catalog.num_nulls({ordered}) WHEN 0 THEN pg_catalog.concat({ordered}) END"
        ),
        Some(_) => ordered.clone(),
    };
    terms.push(selected, ordered);
    let (wire, data_type) = known.unwrap_or((Wire::As(Form::Text), DataType::TEXT));
    let native = (!matches!(type_name, "" | "enum")).then(|| Native {
        dialect: Dialect::Postgres,
        declared: declared.to_owned(),
    });
    SourceColumn {
        field: Field {
            native,
            ..Field::new(name, Typing::Declared(data_type))
        },
        order: format!("{} {}", row.count(1), row.text(4)),
        wire,
        type_id: if type_name == "money" {
            NUMERIC
        } else {
            row.count(1) as u32
        },
        is_converted: known.is_none() || type_name == "money",
    }
}

/// The types that are decoded here. `modifier` is -1 where the column states no limit.
fn known(type_name: &str, modifier: i32) -> Option<(Wire, DataType)> {
    let limit = (modifier >= 4).then(|| modifier - 4);
    let integer = |bytes| (Wire::Integer, DataType::Integer { bytes });
    Some(match type_name {
        "text" | "name" | "enum" => (Wire::As(Form::Text), DataType::TEXT),
        "varchar" | "bpchar" => {
            let max_chars = limit.map(|it| it as usize);
            (Wire::As(Form::Text), DataType::Text { max_chars })
        }
        "bytea" => (Wire::As(Form::Bytes), DataType::Bytes),
        "json" => (Wire::As(Form::Json), DataType::Json),
        "jsonb" => (Wire::Jsonb, DataType::Json),
        "bool" => (Wire::Boolean, DataType::Boolean),
        "int2" => integer(2),
        "int4" => integer(4),
        "int8" => integer(8),
        "float4" => (Wire::Float, DataType::Float { bytes: 4 }),
        "float8" => (Wire::Float, DataType::Float { bytes: 8 }),
        "numeric" | "money" => {
            // A negative scale reads as one above any precision, and other databases have neither.
            let limits = limit.map(|it| (it >> 16, it & 0x7FF));
            (
                Wire::Numeric,
                DataType::Decimal(limits.filter(|it| it.1 <= it.0)),
            )
        }
        "date" => (Wire::Date, DataType::Date),
        "time" => (Wire::Time, DataType::Time),
        "timestamp" | "timestamptz" => {
            let is_zoned = type_name == "timestamptz";
            (
                Wire::Timestamp { is_zoned },
                DataType::Timestamp { is_zoned },
            )
        }
        "uuid" => (Wire::Uuid, DataType::Uuid),
        _ => return None,
    })
}

/// A standby has that of its primary, so a load goes on after a failover.
pub async fn identity(session: &mut dyn Session) -> Result<String> {
    let may_ask = "SELECT true WHERE has_function_privilege('pg_control_system()', 'EXECUTE')";
    let sql = match session.query(may_ask, Vec::new()).await?.is_empty() {
        false => "SELECT current_database() || ' ' || system_identifier FROM pg_control_system()",
        true => "SELECT datname || ' ' || oid FROM pg_database WHERE datname = current_database()",
    };
    only_text(session, sql).await
}

/// The planner's estimate, and the tables that it planned to read.
pub async fn plan(session: &mut dyn Session, from: &str) -> Result<(Estimate, Vec<TableName>)> {
    let explain = format!("EXPLAIN SELECT * FROM {from}");
    let plan = session.query(&explain, Vec::new()).await?;
    let figure = |label| {
        let (_, after) = plan.first()?.text(0).rsplit_once(label)?;
        after.split([' ', ')']).next()?.parse().ok()
    };
    let estimate = Estimate {
        rows: figure(" rows=").unwrap_or(0),
        row_bytes: figure(" width=").unwrap_or(0),
    };
    let tables = session.query(LOCKED_TABLES, Vec::new()).await?;
    let tables = tables.iter().map(|row| TableName {
        dialect: Dialect::Postgres,
        schema: Some(row.text(0).to_owned()),
        name: row.text(1).to_owned(),
    });
    Ok((estimate, tables.collect()))
}
