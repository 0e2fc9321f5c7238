//! Leases and tickets, which only PostgreSQL has.

use std::time::Duration;

use sqlx::Executor;
use store::{Applicant, OwnerId, Proof, Saved, Store, StoreError};
use testkit::{Database, eventually};

use crate::{KEY, backups::script_of_format, instance, open, open_with, save};

const LEASE: Duration = Duration::from_millis(50);
const PATIENCE: Duration = Duration::from_secs(30);

async fn enrol(store: &Store, owner: i64, name: &str, slot: i64) -> bool {
    let applicant = Applicant {
        owner: OwnerId(owner),
        name,
        slot,
        serves: true,
        lease: LEASE,
        report: "{}",
    };
    store.enrol(applicant).await.unwrap()
}

async fn declare_first_lost(store: &Store, proof: Proof) -> bool {
    let mut line = store.line(PATIENCE);
    let declared = line.declare_lost(OwnerId(1), OwnerId(2), proof).await;
    declared.unwrap()
}

#[tokio::test]
async fn live_member_keeps_its_name_and_slot_and_a_lost_one_can_write_nothing() {
    let database = Database::create().await;
    let (a, b) = (open(&database.url()).await, open(&database.url()).await);
    assert!(enrol(&a, 1, "a", 1).await);
    assert!(!enrol(&b, 2, "a", 2).await);
    assert!(!enrol(&b, 2, "b", 1).await);
    assert!(enrol(&b, 2, "b", 2).await);
    assert_eq!(save(&a, &instance(1, ""), (1, 1, 1)).await, Saved::Durable);
    let lines = ["line".to_owned()];
    a.draw_ticket(10, OwnerId(1), &lines).await.unwrap();
    for _repeat in 0..2 {
        b.draw_ticket(20, OwnerId(2), &lines).await.unwrap();
    }
    assert_eq!(b.ahead_of_ticket(20).await.unwrap(), [("line".into(), 1)]);

    tokio::time::sleep(LEASE * 2).await;
    let store_up_for = LEASE / 2;
    assert!(!declare_first_lost(&b, Proof::Expiry { store_up_for }).await);
    assert!(!declare_first_lost(&b, Proof::FreeLock).await);
    let store_up_for = LEASE;
    assert!(declare_first_lost(&b, Proof::Expiry { store_up_for }).await);
    assert!(
        !a.line(PATIENCE)
            .renew(OwnerId(1), "{}".into())
            .await
            .unwrap()
    );
    assert_eq!(b.ahead_of_ticket(20).await.unwrap(), [("line".into(), 0)]);

    let late = instance(2, "");
    tokio::select! {
        saved = save(&a, &late, (1, 1, 1)) => panic!("{saved:?}"),
        () = eventually("a refusal", async || a.outage().borrow().as_ref().map(drop)) => {}
    }
    assert_eq!(b.instance(late.id).await.unwrap(), None);
}

#[tokio::test]
async fn store_is_not_migrated_under_a_live_node() {
    const FIRST_WITH_NODES: usize = 13;
    let database = Database::create().await;
    let node = "INSERT INTO nodes VALUES \
        (1, 'old', 1, 1, '', 600000, extract(epoch FROM now()) * 1000, 'alive', 0, '{}')";
    database
        .execute(&(script_of_format("postgres", FIRST_WITH_NODES).0 + node))
        .await;
    let refused = open_with(&database.url(), KEY, "here").await;
    assert!(matches!(refused, Err(StoreError::OlderNodes(names)) if names == "old"));
    database
        .execute("UPDATE reprise.nodes SET renewed_at = 0")
        .await;
    open(&database.url()).await;
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn write_whose_server_has_vanished_gives_up_its_connection() {
    let database = Database::create().await;
    let proxy = testkit::Proxy::to(database.port());
    let store = open(&database.url_via(proxy.port())).await;
    let mut blocker = database.connect().await;
    blocker
        .execute("BEGIN; LOCK reprise.tickets")
        .await
        .unwrap();
    let vanish = async {
        let waiting = "SELECT count(*) FROM pg_stat_activity \
                       WHERE datname = current_database() AND wait_event = 'relation'";
        eventually("the write", async || {
            (database.scalar::<i64>(waiting).await > 0).then_some(())
        })
        .await;
        // The request is acknowledged by then, so the client has nothing to send again.
        tokio::time::sleep(Duration::from_millis(500)).await;
        proxy.vanish();
        blocker.execute("COMMIT").await.unwrap();
    };
    let write = tokio::time::timeout(PATIENCE * 2, store.return_ticket(1));
    assert!(tokio::join!(write, vanish).0.expect("it gives up").is_err());
    assert_eq!(
        save(&store, &instance(1, ""), (1, 1, 1)).await,
        Saved::Durable
    );
}
