//! The messages of a real PostgreSQL, damaged, give an error or whole rows.

use std::slice::from_ref;

use connectors::changes::log::{Event, Gulp};
use connectors::changes::postgres::parsing::{Control, Decoder, Mark, Message, Relations};
use model::Failure;

use crate::fuzz;
use crate::postgres_log_rig::{LONG, Source};

const TABLES: &str = "CREATE DOMAIN price AS numeric(9, 2); CREATE TYPE mood AS ENUM ('ok');
    CREATE TABLE keyed (id int PRIMARY KEY, a bool, b float4, c float8, d timestamptz, e bytea,
        f money, g price, h mood, i jsonb, j varchar(5), k time(3), l int[]);
    CREATE TABLE whole (n int, note text); ALTER TABLE whole REPLICA IDENTITY FULL;
    CREATE TABLE long (id int PRIMARY KEY, note text)";
const CHANGES: &str = r#"INSERT INTO keyed VALUES (1, true, 0.1, '-Infinity', '0044-03-15 BC', '\xcafe',
        -1234.5, 2.5, 'ok', '{"a": [1]}', 'é', '10:00:00.5', '{1,2}');
    UPDATE keyed SET a = NULL; UPDATE keyed SET id = 2; DELETE FROM keyed;
    INSERT INTO whole VALUES (1, 'a'); UPDATE whole SET n = 2; DELETE FROM whole;
    UPDATE long SET id = 2; TRUNCATE keyed, whole"#;

async fn decode(decoder: &mut Decoder, message: &[u8]) -> Result<(), Failure> {
    match decoder.decode(Message(message), false)? {
        Some(description) => decoder.learn(description).await,
        None => Ok(()),
    }
}

/// Follows the shapes in `widths`, and counts the changes of rows, whose cells must all be there.
pub fn count_whole_rows(gulps: &[Gulp], widths: &mut [usize]) -> usize {
    let mut count = 0;
    for (gulp, event) in gulps
        .iter()
        .flat_map(|it| std::iter::repeat(it).zip(&it.events))
    {
        let (table, rows) = match *event {
            Event::Shape { table, ref shape } => {
                widths[table] = shape.fields.len();
                continue;
            }
            Event::Insert { table, new: row } | Event::Delete { table, old: row } => {
                (table, [row, row])
            }
            Event::Update { table, old, new } => (table, [old.unwrap_or(new), new]),
            _ => continue,
        };
        for row in rows {
            let cells = &gulp.values.cells[row as usize..][..widths[table]];
            let is_in_text = |at| at as usize <= gulp.values.text.len();
            assert!((cells.iter()).all(|it| it.start <= it.end && is_in_text(it.end)));
        }
        count += 1;
    }
    count
}

#[tokio::test]
async fn damaged_messages_take_bounded_time_and_memory() {
    let script = format!("{TABLES}; INSERT INTO long VALUES (1, {LONG})");
    let source = Source::new(&script, &["keyed", "whole", "long"]).await;
    let mark = Mark::of(&source.begin().await.place).unwrap();
    source.run(CHANGES).await;
    let peek = format!(
        "SELECT data FROM pg_logical_slot_peek_binary_changes('{0}', NULL, NULL,
            'proto_version', '1', 'publication_names', '{0}')",
        source.name()
    );
    let messages = source.database.column::<Vec<u8>>(&peek).await;
    let mut control = Control::new(source.subscription.clone()).unwrap();
    let relations = Relations::load(&mut control).await.unwrap();
    let (mut decoder, mut widths) = (Decoder::new(relations, 3, mark, u64::MAX), [0; 3]);
    for message in &messages {
        decode(&mut decoder, message).await.unwrap();
    }
    assert_eq!(count_whole_rows(from_ref(&decoder.gulp), &mut widths), 8);

    for mut case in fuzz::cases(3_000) {
        // A description may be looked up at the server, so few cases have one.
        let is_described = case.random.u8(..100) == 0;
        let fitting = (0..messages.len()).filter(|it| (messages[*it][0] == b'R') == is_described);
        let at = case.random.choice(Vec::from_iter(fitting)).unwrap();
        let damaged = case.damaged(&messages[at]);
        (decoder.mark, decoder.gulp) = (mark, Gulp::default());
        decode(&mut decoder, &messages[0]).await.unwrap();
        if decode(&mut decoder, &damaged).await.is_ok()
            && let Some(next) = messages.get(at + 1)
        {
            let _ = decode(&mut decoder, next).await;
        }
        count_whole_rows(from_ref(&decoder.gulp), &mut widths);
        case.assert_memory_fits(&damaged);
        if is_described {
            decode(&mut decoder, &messages[at]).await.unwrap();
        }
    }
}
