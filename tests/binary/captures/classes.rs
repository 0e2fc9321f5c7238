//! Each class of failure, with a real cause.

use model::{
    FailureClass::{self, *},
    InstanceId, InstanceState,
};
use serde_json::json;
use testkit::{Database, Mailpit, Postgres, Proxy, eventually};

use super::{ORDERS, digest, source_with};
use crate::site::Site;

impl Site {
    /// Requires that the latest attempt has failed in this class, and that its retry has this number.
    async fn until_waiting(&self, id: InstanceId, class: FailureClass, attempt: u32) {
        let instance = self
            .until(id, class.as_str(), |it| it.waiting_until.is_some())
            .await;
        let due = instance
            .failure_sessions
            .iter()
            .filter(|it| it.next_at.is_some());
        assert_eq!(
            Vec::from_iter(due.map(|it| (it.class, it.attempt, it.allowed))),
            [(class, attempt, 3)],
            "{:?}",
            instance.reason
        );
    }

    fn retry_now(&self, id: InstanceId) {
        self.order("recover", id, &[]).ok();
    }

    async fn counters(&self, id: InstanceId) -> Vec<(FailureClass, u32)> {
        let sessions = self.instance(id).await.failure_sessions;
        sessions.iter().map(|it| (it.class, it.attempt)).collect()
    }
}

#[tokio::test]
async fn each_class_has_its_own_counter_and_events_and_each_outage_one_alert() {
    let (source_server, target_server) = (Postgres::start(), Postgres::start());
    let source = Database::create_on(&source_server).await;
    let target = Database::create_on(&target_server).await;
    source.execute(ORDERS).await;
    let (mut site, mailpit) = (Site::serving().await, Mailpit::start());
    site.alert_through(&mailpit).await;
    site.set_recovery(json!({ "retry_interval_seconds": 3600 }))
        .await;
    let id = site
        .start_capture(&source.url(), &target.url(), "changes: [orders]")
        .await;
    let write = async || {
        source
            .execute("INSERT INTO orders SELECT max(id) + 1 FROM orders")
            .await
    };
    let recovers = async |site: &Site| {
        write().await;
        site.retry_now(id);
        site.until_streaming(id).await;
        site.until_equal(id, &source, &target, "orders").await;
    };
    site.until_streaming(id).await;

    let end_reader = "SELECT pg_terminate_backend(active_pid) FROM pg_replication_slots";
    source.execute(end_reader).await;
    site.until_waiting(id, AgentProcess, 1).await;
    recovers(&site).await;

    source_server.stop();
    site.until_waiting(id, AgentProcess, 2).await;
    site.retry_now(id);
    site.until_waiting(id, AgentConnection, 1).await;
    source_server.resume();
    recovers(&site).await;

    site.restart().await;
    site.until_streaming(id).await;

    target_server.stop();
    write().await;
    site.until_waiting(id, TargetConnection, 1).await;
    target_server.resume();

    write().await;
    source.execute("SELECT pg_switch_wal()").await;
    write().await;
    let oldest = "SELECT pg_walfile_name(restart_lsn) FROM pg_replication_slots";
    let segment: String = source.scalar(oldest).await;
    source_server.shell(&format!("mv data/pg_wal/{segment} ."));
    site.retry_now(id);
    site.until_waiting(id, ReadAudit, 1).await;
    source_server.shell(&format!("mv {segment} data/pg_wal"));
    recovers(&site).await;

    let counters = [
        (AgentProcess, 2),
        (AgentConnection, 1),
        (RuntimeProcess, 1),
        (TargetConnection, 1),
        (ReadAudit, 1),
    ];
    assert_eq!(site.counters(id).await, counters);
    let (events, log) = (site.events_of(id).await, site.lines("server.log").concat());
    site.subjects_at(&mailpit).await;
    let mails = mailpit.messages().await;
    for (class, attempt) in counters {
        let start = format!(
            "Recovery attempt {attempt} of 3 started ({}).",
            class.label()
        );
        assert!(
            events.contains(&start) && log.contains(&start),
            "{start} {events}"
        );
    }
    // The first mail stands for both classes of the source's outage.
    let alerted = [AgentProcess, RuntimeProcess, TargetConnection, ReadAudit];
    assert_eq!(mails.len(), alerted.len());
    for (class, mail) in alerted.into_iter().zip(mails) {
        assert!(
            mail.subject.ends_with("retrying") && mail.text.contains(class.label()),
            "{mail:?}"
        );
    }
    assert_eq!(events.matches("Task capture failed").count(), 5, "{events}");
    assert_eq!(events.matches("Task capture was interrupted").count(), 1);
}

#[tokio::test]
async fn capture_runs_on_without_the_store_and_the_outage_stays_in_its_counter() {
    let (store, source, target) = (
        Database::create().await,
        source_with(ORDERS).await,
        Database::create().await,
    );
    let (proxy, mailpit) = (Proxy::to(store.port()), Mailpit::start());
    let mut site = Site::new().sped_up(10);
    site.env
        .push(("REPRISE_STORE", store.url_via(proxy.port())));
    site.serve().await;
    site.alert_through(&mailpit).await;
    let settings =
        json!({ "retry_interval_seconds": 20, "attempts": { "tracking_database": 1000 } });
    site.set_recovery(settings).await;
    let id = site
        .start_capture(&source.url(), &target.url(), "changes: [orders]")
        .await;
    site.until_streaming(id).await;

    let cut_off = async || {
        proxy.refuse();
        proxy.cut();
        source.execute("UPDATE orders SET note = note || '!'").await;
    };
    cut_off().await;
    eventually("changes, and the outage", async || {
        let is_seen = site
            .lines("server.log")
            .concat()
            .contains("cannot be written");
        (is_seen && digest(&source, "orders").await == digest(&target, "orders").await)
            .then_some(())
    })
    .await;
    // Longer than one retry interval, which is what uses an attempt.
    tokio::time::sleep(std::time::Duration::from_millis(2500)).await;
    proxy.accept();
    let used = eventually("the counter", async || site.counters(id).await.pop()).await;
    assert!(used.0 == TrackingDatabase && used.1 > 0, "{used:?}");
    assert_eq!(site.instance(id).await.attempts.len(), 1);

    site.restart().await;
    site.until_streaming(id).await;
    assert_eq!(site.counters(id).await[0], used);
    site.set_recovery(json!({ "attempts": { "tracking_database": used.1 } }))
        .await;
    cut_off().await;
    let readers =
        "SELECT count(*) FROM pg_replication_slots WHERE active AND database = current_database()";
    eventually("the capture's end", async || {
        (source.scalar::<i64>(readers).await == 0).then_some(())
    })
    .await;
    proxy.accept();
    let failed = site.until_state(id, InstanceState::Failed).await;
    assert_eq!(failed.attempts[1].failure_class, Some(TrackingDatabase));
    let mut subjects = site.subjects_at(&mailpit).await;
    // Whether the node tells of an outage too depends on how long that lasts.
    subjects.retain(|it| !it.starts_with("[Reprise] The store "));
    assert_eq!(
        subjects,
        [
            "ran on without the store",
            "was interrupted, retrying",
            "failed, gave up"
        ]
        .map(|news| format!("[Reprise] flow: capture {news}"))
    );
}

#[tokio::test]
async fn lost_log_position_stops_the_capture_and_alerts_until_it_is_reset() {
    let (source, target) = (source_with(ORDERS).await, Database::create().await);
    let (site, mailpit) = (Site::serving().await, Mailpit::start());
    site.alert_through(&mailpit).await;
    let id = site
        .start_capture(&source.url(), &target.url(), "changes: [orders]")
        .await;
    site.until_streaming(id).await;
    site.stop_capture(id).await;
    let before = digest(&target, "orders").await;

    let own_slot = "SELECT slot_name::text FROM pg_replication_slots WHERE database = current_database() AND NOT active";
    let slot: String =
        eventually("an idle slot", async || source.column(own_slot).await.pop()).await;
    source
        .execute("INSERT INTO orders VALUES (11, 'in the gap')")
        .await;
    source
        .execute(&format!("SELECT pg_drop_replication_slot('{slot}')"))
        .await;
    source
        .execute(&format!(
            "SELECT pg_create_logical_replication_slot('{slot}', 'pgoutput')"
        ))
        .await;
    source
        .execute("INSERT INTO orders VALUES (12, 'after the gap')")
        .await;
    site.retry_now(id);
    let failed = site.until_state(id, InstanceState::Failed).await;
    assert_eq!(
        (failed.attempts.len(), failed.attempts[1].failure_class),
        (2, Some(Other))
    );
    assert_eq!(digest(&target, "orders").await, before);
    assert_eq!(
        site.subjects_at(&mailpit).await,
        ["[Reprise] flow: capture failed, gave up"]
    );
    assert!(
        mailpit.messages().await[0]
            .text
            .contains("position lost, new snapshot needed")
    );

    site.reprise(&["reset", "flow"]).ok();
    let id = site.start("flow");
    site.until_equal(id, &source, &target, "orders").await;
}
