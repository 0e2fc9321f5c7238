//! One suite, run on both databases.

mod access;
mod backups;
mod captures;
mod leases;
mod logs;
mod releases;
mod schedules;
mod statistics;
mod troubles;
mod upgrades;

use std::sync::atomic::{AtomicI64, Ordering};

use machine::{Attempt, Instance, Sequel};
use model::{
    AttemptState, Date, EventView, InstanceId, InstanceState, MailId, MailKind, Params, Secret,
    Severity, TaskKind, Timestamp, VersionId,
};
use sqlx::{AnyConnection, AssertSqlSafe, Connection};
use store::{
    Key, Lease, Letter, Location, Origin, OwnerId, Save, Saved, Store, StoreError, StoredVersion,
};
use testkit::{Database, Proxy, eventually};

use self::access::*;
use self::backups::*;
use self::logs::*;
use self::releases::{
    deleted_workflow_keeps_its_versions_and_files, release_is_kept_whole_or_not_at_all,
};
use self::schedules::*;
use self::statistics::*;
use self::troubles::{
    filters_and_causes_follow_each_save, one_mail_covers_an_outage_until_it_is_over_or_an_hour_old,
};
use self::upgrades::wrong_key_is_refused_before_the_store_is_migrated;

const KEY: &str = "a key that is long enough for the store";
const NOW: Timestamp = Timestamp::constant(1_800_000_000, 0);

static NEXT_KEY: AtomicI64 = AtomicI64::new(1);

async fn open_with(url: &str, key: &str, folder: &str) -> store::Result<Store> {
    Store::open(&Location::parse(url)?, Key::from_text(key).unwrap(), folder).await
}

async fn open(url: &str) -> Store {
    open_with(url, KEY, "here").await.unwrap()
}

async fn raw(url: &str, sql: &str) -> Vec<String> {
    let mut connection = AnyConnection::connect(url).await.unwrap();
    if url.starts_with("postgres") {
        sqlx::raw_sql("SET search_path = reprise")
            .execute(&mut connection)
            .await
            .unwrap();
    }
    sqlx::query_scalar(AssertSqlSafe(sql))
        .fetch_all(&mut connection)
        .await
        .unwrap()
}

fn instance(id: i64, output: &str) -> Instance {
    let params = Params::from([("note".into(), "it's \"é\" $1 ?".into())]);
    let mut instance = Instance::queued(
        InstanceId(id),
        "flow".into(),
        VersionId(1),
        params,
        Date::ZERO,
        "admin".into(),
        NOW,
    );
    instance.attempts.push(Attempt {
        task: "work".into(),
        kind: TaskKind::Command,
        number: 1,
        state: AttemptState::Completed,
        node: "a".into(),
        started_at: NOW,
        ended_at: Some(NOW),
        class: None,
        error: None,
        needs_new_definition: false,
        outputs: [("key".into(), output.into())].into(),
        hitch: None,
        load: None,
        sql: None,
        wait: None,
        moving: None,
        retries_spent: 0,
        sequel: Sequel::Stands,
        revival: None,
    });
    instance
}

/// Saves the instance with one event and one mail.
async fn save(
    store: &Store,
    instance: &Instance,
    (owner, epoch, revision): (i64, i64, i64),
) -> Saved {
    let key = instance.id.0 * 1_000 + owner * 100 + revision;
    let event = EventView {
        at: NOW,
        severity: Severity::Info,
        task: None,
        message: format!("by {owner}"),
    };
    let letter = Letter {
        kind: MailKind::Alert,
        to: Vec::new(),
        governors: Vec::new(),
        delivered: Vec::new(),
        subject: format!("by {owner}"),
        body: String::new(),
        queued_at: NOW,
        outage: None,
    };
    let save = Save {
        can_linger: instance.id.0 % 2 == 0,
        key: NEXT_KEY.fetch_add(1, Ordering::Relaxed),
        instance,
        start_key: instance
            .scheduled_at
            .map(|tick| store::StartKey::new("tick", &[&tick])),
        lease: Lease {
            owner: OwnerId(owner),
            epoch,
            revision,
        },
        attempts: vec![0],
        events: vec![(key, event)],
        mails: vec![(key, letter)],
        trouble: None,
        holds_secret: &|attempt| attempt.outputs["key"] == "marker",
    };
    store.save(save).await
}

async fn crowd_of_instances_comes_back_whole_and_in_pages(url: &str) {
    let store = open(url).await;
    let mut instances: Vec<_> = (1..=203)
        .rev()
        .map(|id| instance(id, "nul \0 and more"))
        .collect();
    instances
        .iter_mut()
        .filter(|instance| instance.id.0 % 2 == 0)
        .for_each(|instance| instance.state = InstanceState::Failed);
    let saves = futures_util::future::join_all(
        instances
            .iter()
            .map(|instance| save(&store, instance, (1, 1, 1))),
    )
    .await;
    assert_eq!(saves, [Saved::Durable; 203]);

    let found = store.instances(None, &[], None, 1_000).await.unwrap();
    assert!(found.iter().map(|stored| &stored.instance).eq(&instances));
    let page = store
        .instances(
            Some("flow"),
            &[InstanceState::Failed],
            Some(InstanceId(100)),
            3,
        )
        .await
        .unwrap();
    assert_eq!(
        page.iter()
            .map(|stored| stored.instance.id.0)
            .collect::<Vec<_>>(),
        [98, 96, 94]
    );
    assert_eq!(
        store.instances(Some("other"), &[], None, 3).await.unwrap(),
        []
    );
    assert_eq!(
        store.live_instances_of(OwnerId(1)).await.unwrap().len(),
        102
    );
}

async fn fenced_save_keeps_nothing_and_fails_alone(url: &str) {
    let store = open(url).await;
    assert_eq!(
        save(&store, &instance(1, "first"), (1, 1, 1)).await,
        Saved::Durable
    );
    assert_eq!(
        save(&store, &instance(1, "taken over"), (2, 2, 2)).await,
        Saved::Durable
    );
    let (late, other) = (instance(1, "late"), instance(2, "other"));
    assert_eq!(
        tokio::join!(
            save(&store, &late, (1, 1, 2)),
            save(&store, &other, (1, 1, 1))
        ),
        (Saved::Fenced, Saved::Durable)
    );
    assert_eq!(
        save(&store, &late, (3, 2, 2)).await,
        Saved::Fenced,
        "a second taker has not seen the first"
    );
    assert_eq!(
        save(&store, &late, (2, 2, 2)).await,
        Saved::Fenced,
        "nor has the same taker, from a stale copy"
    );

    assert_eq!(
        store
            .instance(InstanceId(1))
            .await
            .unwrap()
            .unwrap()
            .instance,
        instance(1, "taken over")
    );
    assert_eq!(store.events(InstanceId(1)).await.unwrap().len(), 2);
    assert_eq!(store.mails_of(InstanceId(1)).await.unwrap().len(), 2);
}

async fn secrets_are_sealed_and_a_wrong_key_is_refused(url: &str) {
    let store = open(url).await;
    store
        .set_secrets(&[("name".into(), Secret::new("marker"))])
        .await
        .unwrap();
    assert_eq!(
        save(&store, &instance(1, "marker"), (1, 1, 1)).await,
        Saved::Durable
    );
    let at_rest = raw(
        url,
        "SELECT sealed FROM secrets UNION ALL SELECT body FROM attempts",
    )
    .await;
    assert!(at_rest.len() == 2 && !at_rest.concat().contains("marker"));

    let store = open(url).await;
    assert_eq!(store.secrets().await.unwrap()["name"].expose(), "marker");
    assert_eq!(
        store
            .instance(InstanceId(1))
            .await
            .unwrap()
            .unwrap()
            .instance,
        instance(1, "marker")
    );
    assert!(matches!(
        open_with(url, &KEY.to_uppercase(), "here").await,
        Err(StoreError::WrongKey)
    ));
}

async fn store_of_a_later_release_is_refused(url: &str) {
    open(url).await;
    raw(url, "INSERT INTO migrations VALUES (99)").await;
    assert!(matches!(
        open_with(url, KEY, "here").await,
        Err(StoreError::TooNew { found: 99, .. })
    ));
}

async fn only_a_new_deploy_changes_the_current_version(url: &str) {
    let store = open(url).await;
    let add = async |origin, source: &str| {
        let version = StoredVersion {
            origin,
            source: source.into(),
            ..releases::version("flow").version
        };
        let mut new = releases::version("flow");
        new.version = version;
        releases::apply(&store, vec![new], []).await[0]
    };
    let first = add(Origin::Deploy, "one").await;
    add(Origin::Run, "two").await;
    assert_eq!(add(Origin::Deploy, "one").await, first);
    assert_eq!(store.deployed().await.unwrap(), [("flow".into(), first)]);
    add(Origin::Deploy, "two").await;
    let back = add(Origin::Deploy, "one").await;
    assert_eq!(store.deployed().await.unwrap(), [("flow".into(), back)]);
    assert_eq!(store.version(back).await.unwrap().number, 3);
}

async fn discarded_mail_is_not_revived_by_a_failed_try(url: &str) {
    let store = open(url).await;
    assert_eq!(
        save(&store, &instance(1, ""), (1, 1, 1)).await,
        Saved::Durable
    );
    let mail = store
        .due_mails(model::Channel::Email, NOW, MailId(0))
        .await
        .unwrap()
        .remove(0);
    assert!(store.discard_mail(mail.id, "Discarded.").await.unwrap());
    store.update_mail(&mail).await.unwrap();
    assert_eq!(
        store.next_mail_due(model::Channel::Email).await.unwrap(),
        None
    );
}

async fn only_postgres_is_shared_between_data_folders(url: &str) {
    let _in_use = open(url).await;
    match open_with(url, KEY, "elsewhere").await {
        Ok(store) => assert!(store.is_shared()),
        Err(StoreError::OtherFolder) => assert!(url.starts_with("sqlite")),
        Err(error) => panic!("{error}"),
    }
    open(url).await;
}

async fn completions_are_found_by_date_and_approvals_only_while_they_ask(url: &str) {
    let store = open(url).await;
    let (mut asking, date) = (instance(1, ""), Date::constant(2027, 1, 31));
    let approval = model::Approval {
        message: "go".into(),
        approvers: Vec::new(),
        decision: None,
    };
    let awaited = machine::Awaited::Approval(approval);
    asking.date = date;
    asking.attempts[0].wait = Some(Box::new(machine::WaitRecord {
        until: None,
        awaited,
    }));
    for (revision, is_over) in [(1, false), (2, true)] {
        (asking.state, asking.attempts[0].state) = match is_over {
            true => (InstanceState::Completed, AttemptState::Completed),
            false => (InstanceState::Waiting, AttemptState::Waiting),
        };
        assert_eq!(
            save(&store, &asking, (1, 1, revision)).await,
            Saved::Durable
        );
        assert_eq!(store.count_approvals().await.unwrap(), u64::from(!is_over));
        assert_eq!(store.asking(None, 10).await.unwrap().is_empty(), is_over);
        assert_eq!(
            store.completed_for("flow", date).await.unwrap(),
            is_over.then_some(asking.id)
        );
    }
    for (workflow, date) in [("other", date), ("flow", Date::ZERO)] {
        assert_eq!(store.completed_for(workflow, date).await.unwrap(), None);
    }
}

macro_rules! on_both {
    ($($test:ident,)+) => {$(
        mod $test {
            #[tokio::test]
            async fn on_sqlite() {
                let dir = tempfile::tempdir().unwrap();
                super::$test(&format!("sqlite:{}/store.db", dir.path().display())).await;
            }

            #[tokio::test]
            async fn on_postgres() {
                super::$test(&testkit::Database::create().await.url()).await;
            }
        }
    )+};
}

use captures::capture_is_sealed_alerts_once_and_outlives_a_late_reset;

on_both! {
    capture_is_sealed_alerts_once_and_outlives_a_late_reset,
    each_filter_finds_its_events_across_the_three_tables,
    bounded_search_goes_on_without_a_gap_or_a_repeat,
    instance_goes_whole_and_leaves_the_mail_that_covers_another,
    older_store_keeps_its_events_and_starts,
    each_instance_counts_once_however_often_it_is_saved_and_by_whom_it_is_counted,
    history_from_before_the_statistics_is_counted,
    removing_hours_leaves_the_days_and_the_later_hours,
    cleaning_waits_for_the_count_keeps_the_sums_and_leaves_no_fact,
    filters_and_causes_follow_each_save,
    one_mail_covers_an_outage_until_it_is_over_or_an_hour_old,
    completions_are_found_by_date_and_approvals_only_while_they_ask,
    crowd_of_instances_comes_back_whole_and_in_pages,
    fenced_save_keeps_nothing_and_fails_alone,
    edits_of_access_from_two_processes_lose_nothing_and_a_refused_one_keeps_nothing,
    ending_sessions_spares_api_tokens_and_the_one_in_use,
    users_sessions_and_tokens_of_an_older_store_are_carried_over,
    one_of_many_starts_with_a_key_is_kept,
    schedule_saved_by_two_keeps_one_and_a_bounded_history,
    workflow_has_one_live_range_and_a_canceled_one_stays_ended,
    secrets_are_sealed_and_a_wrong_key_is_refused,
    wrong_key_is_refused_before_the_store_is_migrated,
    store_of_a_later_release_is_refused,
    older_store_is_migrated_when_opened_and_when_restored,
    restore_that_fails_part_way_leaves_the_store_as_it_was,
    log_reads_the_same_however_it_was_cut_and_says_what_is_left_out,
    only_a_new_deploy_changes_the_current_version,
    release_is_kept_whole_or_not_at_all,
    deleted_workflow_keeps_its_versions_and_files,
    discarded_mail_is_not_revived_by_a_failed_try,
    only_postgres_is_shared_between_data_folders,
}

#[tokio::test]
async fn save_whose_reply_is_lost_is_kept_once() {
    let database = Database::create().await;
    let proxy = Proxy::to(database.port());
    let store = open(&database.url_via(proxy.port())).await;
    proxy.hold_replies_after(b"COMMIT");
    let lose_the_reply = async {
        eventually("the commit's reply", async || {
            proxy.is_holding_a_reply().then_some(())
        })
        .await;
        proxy.cut();
    };
    let instance = instance(1, "once");
    assert_eq!(
        tokio::join!(save(&store, &instance, (1, 1, 1)), lose_the_reply).0,
        Saved::Durable
    );
    assert_eq!(store.events(instance.id).await.unwrap().len(), 1);
    assert_eq!(store.mails_of(instance.id).await.unwrap().len(), 1);
}
