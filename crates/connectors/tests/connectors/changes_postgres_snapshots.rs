//! Where a snapshot of a PostgreSQL table meets the log.

use testkit::{Proxy, eventually};

use crate::postgres_log_rig::{KEYED, Source};

#[tokio::test]
async fn a_snapshot_has_just_the_transactions_before_its_place() {
    let source = Source::new(KEYED, &["t"]).await;
    let mut reading = source.begin().await;
    let mut session = source.database.connect().await;
    let write = async {
        for id in 100_000.. {
            let insert = sqlx::query("INSERT INTO t VALUES ($1, 'a')").bind(id);
            insert.execute(&mut session).await.unwrap();
        }
    };
    let copies = tokio::select! {
        () = write => unreachable!(),
        copies = async { [reading.copy(0).await, reading.copy(0).await] } => copies,
    };

    let given = reading.try_read().await.unwrap();
    assert!(!given.changes.is_empty());
    for copied in copies {
        let earlier = given.orders.partition_point(|it| *it < copied.place.order);
        let inserted = copied.rows.iter().map(|it| format!("insert 0: {it}"));
        assert_eq!(Vec::from_iter(inserted), given.changes[..earlier]);
    }
}

#[tokio::test]
async fn a_table_that_is_rewritten_as_its_copy_begins_is_not_copied_empty() {
    let mut source = Source::new(&format!("{KEYED}; INSERT INTO t VALUES (1, 'a')"), &["t"]).await;
    let proxy = Proxy::to(source.database.port());
    source.subscription.database.url = source.database.url_via(proxy.port());
    let mut reading = source.begin().await;
    proxy.hold_replies_after(b"SET TRANSACTION SNAPSHOT");
    let rewrite = async {
        eventually("the snapshot", async || {
            proxy.is_holding_a_reply().then_some(())
        })
        .await;
        source
            .run("ALTER TABLE t ALTER note TYPE text USING upper(note)")
            .await;
        proxy.release_replies();
    };
    assert_eq!(tokio::join!(reading.copy(0), rewrite).0.rows, ["1|A"]);
}
