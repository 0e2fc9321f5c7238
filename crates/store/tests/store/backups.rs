//! Backups, from each kind of store into each.

use std::{fs::File, path::Path};

use model::InstanceId;
use sqlx::{AnyConnection, Connection};
use store::{
    Key, Location, LogId, LogPiece, Saved,
    backup::{self, BackupError, Folders, Restoration, Restored},
};
use testkit::Database;

use crate::{KEY, NOW, instance, open, raw, releases, save};

fn folders(dir: &Path) -> Folders {
    Folders {
        logs: dir.join("logs"),
        outgoing: dir.join("outgoing"),
        ledgers: dir.join("ledgers"),
        recovery: dir.join("recovery"),
    }
}

async fn back_up(url: &str, dir: &Path) {
    let file = File::create(dir.join("backup")).unwrap();
    let location = Location::parse(url).unwrap();
    backup::save(&location, &folders(dir), &file, NOW)
        .await
        .unwrap();
}

async fn restore(url: &str, dir: &Path, replaces: bool) -> Result<Restored, BackupError> {
    let order = Restoration {
        file: &dir.join("backup"),
        replaces,
        catches_up: true,
        now: NOW,
        ledger_definition: "",
    };
    let (location, key) = (Location::parse(url).unwrap(), Key::from_text(KEY).unwrap());
    backup::restore(&location, &key, &folders(dir), &order).await
}

/// Each `table.column`, by the database's own catalogue.
async fn columns(url: &str) -> Vec<String> {
    let sql = match url.starts_with("postgres") {
        true => {
            "SELECT table_name || '.' || column_name FROM information_schema.columns WHERE table_schema = 'reprise'"
        }
        false => {
            "SELECT t.name || '.' || c.name FROM sqlite_master t, pragma_table_info(t.name) c WHERE t.type = 'table' AND t.name NOT LIKE 'sqlite%'"
        }
    };
    let mut columns = raw(url, sql).await;
    columns.sort();
    columns
}

/// The records, in no order.
fn lines(dir: &Path) -> Vec<String> {
    let file = flate2::read::GzDecoder::new(File::open(dir.join("backup")).unwrap());
    let text = std::io::read_to_string(file).unwrap();
    let mut lines = Vec::from_iter(text.lines().map(str::to_owned));
    lines.sort();
    lines
}

#[tokio::test]
async fn every_table_comes_back_the_same_from_a_round_trip_through_postgres() {
    let (dir, database) = (tempfile::tempdir().unwrap(), Database::create().await);
    let (dir, postgres) = (dir.path(), database.url());
    let [first, last] = ["first", "last"].map(|it| format!("sqlite:{}/{it}.db", dir.display()));
    let store = open(&first).await;
    let version = releases::apply(&store, vec![releases::version("flow")], []).await[0];
    for id in 1..=300 {
        let mut instance = instance(id, ["marker", "nul \0 é"][id as usize % 2]);
        instance.state = model::InstanceState::Completed;
        assert_eq!(save(&store, &instance, (1, 1, 1)).await, Saved::Durable);
    }
    std::fs::create_dir_all(dir.join(format!("logs/{}", InstanceId(7)))).unwrap();
    let log = dir.join(format!("logs/{}/work.1.log", InstanceId(7)));
    std::fs::write(&log, b"not text: \xFF\0").unwrap();
    back_up(&first, dir).await;
    let original = lines(dir);
    let tables = columns(&first).await;
    for table in tables.iter().filter_map(|it| Some(it.split_once('.')?.0)) {
        let name = format!("\"name\":\"{table}\"");
        let is_copied = original.iter().any(|line| line.contains(&name));
        assert!(
            is_copied || ["migrations", "log_pieces", "nodes", "tickets"].contains(&table),
            "{table}"
        );
    }

    restore(&postgres, dir, false).await.unwrap();
    assert_eq!(columns(&postgres).await, tables);
    assert!(matches!(
        restore(&postgres, dir, false).await,
        Err(BackupError::HoldsData)
    ));
    restore(&postgres, dir, true).await.unwrap();
    std::fs::remove_file(&log).unwrap();
    back_up(&postgres, dir).await;
    restore(&last, dir, false).await.unwrap();
    restore(&last, dir, true).await.unwrap();
    back_up(&last, dir).await;
    assert_eq!(lines(dir), original);

    let moved = open(&postgres).await;
    assert_eq!(moved.domain(), store.domain());
    let next = releases::apply(&moved, vec![releases::version("other")], []).await[0];
    assert!(next.0 > version.0, "generated ids go on");
    let next = instance(301, "");
    assert_eq!(save(&moved, &next, (1, 1, 1)).await, Saved::Durable);
}

/// What makes an empty store of an older format, and the number of the latest.
pub fn script_of_format(kind: &str, format: usize) -> (String, usize) {
    let mut script = match kind {
        "postgres" => "CREATE SCHEMA reprise; SET search_path = reprise;".to_owned(),
        _ => String::new(),
    };
    script += "CREATE TABLE migrations (number BIGINT PRIMARY KEY);";
    let folder = Path::new(env!("CARGO_MANIFEST_DIR"))
        .join("../../migrations")
        .join(kind);
    let mut files = Vec::from_iter(folder.read_dir().unwrap().map(|it| it.unwrap().path()));
    files.sort();
    for (file, number) in files.iter().zip(1..=format) {
        script += &std::fs::read_to_string(file).unwrap();
        script += &format!("INSERT INTO migrations VALUES ({number});");
    }
    (script, files.len())
}

pub async fn older_store_is_migrated_when_opened_and_when_restored(url: &str) {
    const FORMAT: usize = 8;
    let dir = tempfile::tempdir().unwrap();
    let (dir, is_postgres) = (dir.path(), url.starts_with("postgres"));
    let donor = format!("sqlite:{}/donor.db", dir.display());
    let domain = open(&donor).await.domain().to_owned();
    let identity = raw(&donor, "SELECT body FROM settings WHERE name = 'identity'").await;
    let (kind, address) = match is_postgres {
        true => ("postgres", url.to_owned()),
        false => ("sqlite", format!("{url}?mode=rwc")),
    };
    let (mut script, latest) = script_of_format(kind, FORMAT);
    let mut old = instance(1, "");
    old.attempts.clear();
    script += &format!(
        "INSERT INTO settings VALUES ('identity', '{}');
         INSERT INTO instances VALUES (1, 'flow', 0, 'queued', 0, 1, 1, 1, 1, '{}', '');",
        identity[0],
        serde_json::to_string(&old).unwrap().replace('\'', "''")
    );
    let mut connection = AnyConnection::connect(&address).await.unwrap();
    let script = sqlx::raw_sql(sqlx::AssertSqlSafe(script));
    script.execute(&mut connection).await.unwrap();
    connection.close().await.unwrap();

    back_up(url, dir).await;
    let format = "SELECT CAST(max(number) AS TEXT) FROM migrations";
    assert_eq!(
        raw(url, format).await,
        [FORMAT.to_string()],
        "a backup only reads"
    );
    let restored = format!("sqlite:{}/restored.db", dir.display());
    restore(&restored, dir, false).await.unwrap();
    for url in [url, &restored] {
        let store = open(url).await;
        assert_eq!(raw(url, format).await, [latest.to_string()]);
        assert_eq!(store.domain(), domain);
        assert_eq!(store.instance(old.id).await.unwrap().unwrap().instance, old);
    }
}

pub async fn restore_that_fails_part_way_leaves_the_store_as_it_was(url: &str) {
    let dir = tempfile::tempdir().unwrap();
    let (dir, store) = (dir.path(), open(url).await);
    back_up(url, dir).await;
    assert_eq!(
        save(&store, &instance(1, ""), (1, 1, 1)).await,
        Saved::Durable
    );
    assert!(matches!(
        restore(url, dir, true).await,
        Err(BackupError::InUse)
    ));
    store.close().await;
    drop(store);

    let file = flate2::read::GzDecoder::new(File::open(dir.join("backup")).unwrap());
    let text = std::io::read_to_string(file).unwrap();
    for (edited, words) in [
        (
            text[..text.find("{\"end\"").unwrap()].to_owned(),
            "cut short",
        ),
        (
            text.replace("\"store_format\":", "\"store_format\":9"),
            "later release",
        ),
        (
            text.replace("\"reprise_backup\":1", "\"reprise_backup\":2"),
            "later release",
        ),
    ] {
        let file = File::create(dir.join("backup")).unwrap();
        let mut gzip = flate2::write::GzEncoder::new(file, Default::default());
        std::io::Write::write_all(&mut gzip, edited.as_bytes()).unwrap();
        gzip.finish().unwrap();
        let error = restore(url, dir, true).await.unwrap_err().to_string();
        assert!(error.contains(words), "{error}");
    }
    assert!(
        open(url)
            .await
            .instance(InstanceId(1))
            .await
            .unwrap()
            .is_some()
    );
}

pub async fn log_reads_the_same_however_it_was_cut_and_says_what_is_left_out(url: &str) {
    let store = open(url).await;
    let log = LogId {
        instance: InstanceId(1),
        task: "work".into(),
        attempt: 1,
    };
    let text = b"0123456789abcdefghij";
    // The second is the first again, grown, as after a lost reply.
    for range in [0..2, 0..5, 5..10, 10..15, 15..20, 0..2] {
        let piece = LogPiece {
            log: log.clone(),
            first_byte: range.start as u64,
            bytes: text[range].to_vec(),
        };
        store.add_log_pieces(vec![piece]).await.unwrap();
    }
    let read = async |from, most| {
        let it = store.log_bytes(&log, from, most).await.unwrap();
        (it.start, String::from_utf8(it.bytes).unwrap(), it.left_out)
    };
    assert_eq!(read(Some(3), 9).await, (3, "3456789ab".into(), 0));
    assert_eq!(read(None, 3).await, (17, "hij".into(), 0));
    assert_eq!(read(Some(99), 3).await, (20, String::new(), 0));
    store.trim_log(&log, 5..17).await.unwrap();
    assert_eq!(read(Some(3), 99).await, (3, "34".into(), 10));
    assert_eq!(read(Some(7), 2).await, (7, String::new(), 8));
    assert_eq!(read(None, 18).await, (15, "fghij".into(), 0));
    assert_eq!(store.measure_logs(&[log.instance]).await.unwrap(), (1, 10));
    store.remove_logs(&[log.instance]).await.unwrap();
    assert_eq!(store.log_size(&log).await.unwrap(), 0);
}

#[tokio::test]
async fn restored_store_counts_what_was_uncounted_and_takes_back_what_was_counted() {
    use model::InstanceState::{Completed, Failed};

    use crate::statistics::{count, ended, figures, these};

    let (dir, database) = (tempfile::tempdir().unwrap(), Database::create().await);
    let first = format!("sqlite:{}/first.db", dir.path().display());
    let store = open(&first).await;
    assert_eq!(
        save(&store, &ended(1, Failed, 5), (1, 1, 1)).await,
        Saved::Durable
    );
    count(&store).await;
    assert_eq!(
        save(&store, &ended(2, Failed, 5), (1, 1, 1)).await,
        Saved::Durable
    );
    let mut recovered = ended(1, Completed, 5);
    recovered.recoveries = 1;
    assert_eq!(save(&store, &recovered, (1, 1, 2)).await, Saved::Durable);
    back_up(&first, dir.path()).await;

    restore(&database.url(), dir.path(), false).await.unwrap();
    assert_eq!(
        figures(&open(&database.url()).await, model::Measure::Outcome).await,
        these([("completed", 1), ("failed", 1)])
    );
}
