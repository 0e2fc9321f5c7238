use std::{collections::BTreeMap, time::Duration};

use machine::Instance;
use model::{
    AttemptState, FailureClass, InstanceId,
    InstanceState::{self, Completed, Failed, Running},
    MailId, Measure, Period,
};
use sqlx::{AnyConnection, AssertSqlSafe, Connection};
use store::{Counted, Saved, Store};
use testkit::{Database, Proxy, eventually};

use crate::{NOW, instance, open, raw, save};

const EVER: Period = Period {
    hours: 0..1,
    span: 0,
    step: 1,
};

pub fn ended(id: i64, state: InstanceState, milliseconds: u64) -> Instance {
    let mut instance = Instance {
        state,
        started_at: Some(NOW),
        ended_at: (!state.is_live()).then(|| NOW + Duration::from_millis(milliseconds)),
        ..instance(id, "")
    };
    instance.params.insert("nul".into(), "\0 \\u0000".into());
    if state == Failed {
        instance.attempts[0].state = AttemptState::Failed;
        instance.attempts[0].class = Some(FailureClass::ReadAudit);
    }
    instance
}

pub async fn count(store: &Store) {
    while store.count_changes(&|_| {}).await.unwrap() != Counted::Nothing {}
}

pub async fn figures(store: &Store, measure: Measure) -> BTreeMap<String, u64> {
    count(store).await;
    let totals = store.totals(measure, &EVER, None).await.unwrap();
    let of_one = store.totals(measure, &EVER, Some("flow")).await;
    assert_eq!(totals, of_one.unwrap());
    totals
        .into_iter()
        .map(|it| (it.subject, it.count))
        .collect()
}

pub fn these<const N: usize>(counts: [(&str, u64); N]) -> BTreeMap<String, u64> {
    counts.map(|(name, count)| (name.to_owned(), count)).into()
}

pub async fn each_instance_counts_once_however_often_it_is_saved_and_by_whom_it_is_counted(
    url: &str,
) {
    let (store, other) = (open(url).await, open(url).await);
    let history = async |id: i64| {
        let mut saves = vec![ended(id, Running, 0)];
        match id % 3 {
            0 => saves.extend([ended(id, Completed, 5), ended(id, Completed, 5)]),
            1 => saves.extend([ended(id, Failed, 5), ended(id, Failed, 5)]),
            _ => saves.extend([
                ended(id, Failed, 5),
                Instance {
                    recoveries: 1,
                    ..ended(id, Completed, 61_000)
                },
            ]),
        }
        for (revision, instance) in (1..).zip(&saves) {
            assert_eq!(
                save(&store, instance, (1, 1, revision)).await,
                Saved::Durable
            );
            if id % 10 == 0 {
                tokio::join!(count(&store), count(&other));
            }
        }
        let late = save(&store, &ended(id, Completed, 5), (2, 1, 2)).await;
        assert_eq!(late, Saved::Fenced);
    };
    futures_util::future::join_all((1..=30).map(history)).await;
    assert_eq!(
        figures(&store, Measure::Outcome).await,
        these([("completed", 20), ("failed", 10)])
    );
    assert_eq!(
        figures(&store, Measure::Duration).await,
        these([("0s-1s", 10), ("1m-10m", 10)])
    );
    assert_eq!(
        figures(&store, Measure::Alert).await,
        these([("alert/unsent", 90)])
    );

    assert!(store.discard_mail(MailId(1), "by admin").await.unwrap());
    assert_eq!(
        figures(&store, Measure::Alert).await,
        these([("alert/discarded", 1), ("alert/unsent", 89)])
    );
}

pub async fn history_from_before_the_statistics_is_counted(url: &str) {
    let store = open(url).await;
    let old = [
        ended(1, Completed, 999),
        ended(2, Completed, 1_000),
        ended(3, Failed, 5),
        ended(4, Running, 0),
        Instance {
            recoveries: 1,
            ..ended(5, Completed, 3_600_000)
        },
    ];
    for instance in &old {
        assert_eq!(save(&store, instance, (1, 1, 1)).await, Saved::Durable);
    }
    let measured = "SELECT took || ' ' || band FROM instances ORDER BY id";
    let as_written = raw(url, measured).await;

    let (schema, migration) = match url.starts_with("postgres") {
        true => (
            "SET search_path = reprise;",
            include_str!("../../../../migrations/postgres/0011_statistics.sql"),
        ),
        false => (
            "",
            include_str!("../../../../migrations/sqlite/0011_statistics.sql"),
        ),
    };
    let undo = "DROP TABLE completions; DROP TABLE uncounted; DROP TABLE facts; DROP TABLE tallies; \
        DROP INDEX mails_uncounted; DROP INDEX instances_by_band; DROP INDEX attempts_with_open_rejects; \
        ALTER TABLE mails DROP COLUMN counted; ALTER TABLE attempts DROP COLUMN settled; \
        ALTER TABLE instances DROP COLUMN took; ALTER TABLE instances DROP COLUMN band; \
        ALTER TABLE instances DROP COLUMN state_is_new;";
    let mut connection = AnyConnection::connect(url).await.unwrap();
    let again = sqlx::raw_sql(AssertSqlSafe(format!("{schema} {undo} {migration}")));
    again.execute(&mut connection).await.unwrap();
    assert_eq!(raw(url, measured).await, as_written);

    let store = open(url).await;
    assert_eq!(
        save(&store, &ended(4, Completed, 5), (1, 1, 2)).await,
        Saved::Durable
    );
    assert_eq!(
        figures(&store, Measure::Outcome).await,
        these([("completed", 4), ("failed", 1)])
    );
    assert_eq!(
        figures(&store, Measure::Duration).await,
        these([("0s-1s", 2), ("1s-10s", 1), ("over-1h", 1)])
    );
    assert_eq!(
        figures(&store, Measure::Failure).await,
        these([("read_audit", 1)])
    );

    store.remove_instances(&[InstanceId(3)]).await.unwrap();
    assert_eq!(
        figures(&store, Measure::Failure).await,
        these([("read_audit", 1)])
    );
}

#[tokio::test]
async fn completion_counts_once_though_it_is_counted_before_its_commit_is_repeated() {
    let database = Database::create().await;
    let proxy = Proxy::to(database.port());
    let store = open(&database.url_via(proxy.port())).await;
    let other = open(&database.url()).await;
    proxy.hold_replies_after(b"COMMIT");
    let lose_the_reply = async {
        eventually("the other node's count", async || {
            let outcomes = figures(&other, Measure::Outcome).await;
            (proxy.is_holding_a_reply() && !outcomes.is_empty()).then_some(())
        })
        .await;
        proxy.cut();
    };
    let instance = ended(1, Completed, 5);
    let saved = tokio::join!(save(&store, &instance, (1, 1, 1)), lose_the_reply).0;
    assert_eq!(saved, Saved::Durable);
    assert_eq!(
        figures(&other, Measure::Outcome).await,
        these([("completed", 1)])
    );
}

pub async fn cleaning_waits_for_the_count_keeps_the_sums_and_leaves_no_fact(url: &str) {
    let store = open(url).await;
    for id in [1, 2] {
        let saved = save(&store, &ended(id, Failed, 5), (1, 1, 1)).await;
        assert_eq!(saved, Saved::Durable);
    }
    raw(url, "UPDATE mails SET instance_id = 0, next_try_at = NULL").await;
    let old = InstanceId(1);
    let is_wanted = async || store.still_wanted(&[old]).await.unwrap().contains(&old);
    let remove_mails = || store.remove_aged(store::Aging::LooseMails, i64::MAX, 10);
    assert!(is_wanted().await);
    assert_eq!(remove_mails().await.unwrap(), 0);

    count(&store).await;
    assert!(!is_wanted().await);
    assert_eq!(store.remove_instances(&[old]).await.unwrap(), 1);
    assert_eq!(remove_mails().await.unwrap(), 2);
    let owners = "SELECT DISTINCT CAST(instance_id AS TEXT) FROM facts";
    assert_eq!(raw(url, owners).await, ["2"]);
    assert_eq!(
        figures(&store, Measure::Outcome).await,
        these([("failed", 2)])
    );
}

pub async fn removing_hours_leaves_the_days_and_the_later_hours(url: &str) {
    let store = open(url).await;
    let done = ended(1, Completed, 5);
    assert_eq!(save(&store, &done, (1, 1, 1)).await, Saved::Durable);
    count(&store).await;
    let hour = model::hour_of(done.id.created_at());
    let counted_by = async |span: i64| {
        let start = hour / span * span;
        let period = Period {
            hours: start..start + span,
            span,
            step: span,
        };
        let all = store.totals(Measure::Outcome, &period, None).await;
        let of_one = store.totals(Measure::Outcome, &period, Some("flow")).await;
        all.unwrap().len() + of_one.unwrap().len()
    };
    for (first_hour, left) in [(hour, 2), (hour + 1, 0)] {
        let mut after = store::Series::default();
        while let Some(series) = store.remove_hours(&after, first_hour).await.unwrap() {
            after = series;
        }
        assert_eq!((counted_by(1).await, counted_by(24).await), (left, 2));
    }
}
