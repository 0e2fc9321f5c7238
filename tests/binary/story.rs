//! A command, a load and a mail, killed at many points.

use model::{
    AttemptState::{Completed, Failed, Interrupted},
    FailureClass, InstanceId, InstanceState, InstanceView,
};
use reqwest::Method;
use serde_json::json;
use testkit::{Database, Mailpit, Postgres, eventually};

use crate::{
    orders_file::{Target, orders},
    site::{ALERT_ADDRESS, Site, states, written},
};

fn story(target: &Target, commit_rows: u64) -> String {
    format!(
        r#"
workflow: nightly
recovery: automatic
tasks:
  - name: fetch
    command: echo ran >> fetches
  - name: load
    mapping: {}
  - name: tell
    notification: {{ to: ops@example.com, subject: "{{{{ tasks.load.written }}}} orders loaded" }}
"#,
        target.mapping(commit_rows)
    )
}

async fn load_survives_three_kills(site: Site, target: Target) {
    const ROWS: u64 = 300_000;
    let (mut site, mailpit) = (site.sped_up(20), Mailpit::start());
    site.write("orders.csv", orders(ROWS));
    site.serve().await;
    site.alert_through(&mailpit).await;
    site.deploy(&story(&target, 200));
    let id = site.start("nightly");
    for kill in 1..=3 {
        // From outside, at whatever point the load has reached once this attempt has committed rows.
        let is_loading = |instance: &InstanceView| {
            let latest = instance.attempts.last().unwrap();
            latest.attempt == kill && latest.rows.is_some_and(|rows| rows.written > 0)
        };
        site.until(id, "rows are committed", is_loading).await;
        // A mail that is being sent at the kill may be sent twice.
        site.subjects_at(&mailpit).await;
        site.restart().await;
    }

    let instance = site.until_state(id, InstanceState::Completed).await;
    target.assert_holds(ROWS).await;
    assert_eq!(site.lines("fetches"), ["ran"]);
    assert_eq!(
        states(&instance, "load"),
        [Interrupted, Interrupted, Interrupted, Completed]
    );
    assert_eq!(instance.recoveries, 3);
    let mut committed = 0;
    for attempt in instance
        .attempts
        .iter()
        .filter(|attempt| attempt.task == "load")
    {
        assert_eq!(attempt.resumed_after_rows.unwrap_or(0), committed);
        assert_eq!(
            attempt.failure_class,
            (attempt.state == Interrupted).then_some(FailureClass::RuntimeProcess)
        );
        committed += attempt.rows.unwrap().written;
    }
    assert_eq!(committed, ROWS);
    assert_eq!(
        site.subjects_at(&mailpit).await,
        [
            "[Reprise] nightly: load was interrupted, retrying",
            "[Reprise] nightly: load recovered",
            "300000 orders loaded"
        ]
    );
}

#[tokio::test]
async fn load_into_sqlite_survives_three_kills() {
    let site = Site::new();
    let target = Target::sqlite(&site);
    load_survives_three_kills(site, target).await;
}

#[tokio::test]
async fn load_into_postgres_survives_three_kills_with_the_store_in_postgres() {
    let target = Target::postgres(Database::create().await).await;
    load_survives_three_kills(Site::on_postgres().await, target).await;
}

/// Runs the story once for each pass of a crash point, until it gets through without crashing.
async fn story_survives_each_pass_of(point: &str, on_postgres: bool, least_crashes: u32) {
    const ROWS: u64 = 3_000;
    for pass in 1.. {
        let mailpit = Mailpit::start();
        let (mut site, target) = if on_postgres {
            (
                Site::on_postgres().await,
                Target::postgres(Database::create().await).await,
            )
        } else {
            let site = Site::new();
            let target = Target::sqlite(&site);
            (site, target)
        };
        site.write("orders.csv", orders(ROWS));
        site.serve_until(&format!("{point}:{pass}")).await;
        site.alert_through(&mailpit).await;
        site.deploy(&story(&target, 1_000));
        let acknowledged = site.reprise(&["start", "nightly"]).code == Some(0);
        let crashed = eventually("a crash, or the story's end", async || {
            let reply = async |path| {
                site.request(Method::GET, path)
                    .send()
                    .await
                    .ok()?
                    .json::<serde_json::Value>()
                    .await
                    .ok()
            };
            let done = reply("/instances?state=completed")
                .await
                .is_some_and(|page| page["items"] != json!([]))
                && reply("/outbox")
                    .await
                    .is_some_and(|outbox| outbox["items"] == json!([]));
            (done || site.server().has_ended()).then_some(!done)
        })
        .await;
        if !crashed {
            return assert!(
                pass > least_crashes,
                "{point} was passed only {} times",
                pass - 1
            );
        }

        site.restart().await;
        let page = site.get("/instances").await;
        let Ok(id) = serde_json::from_value::<InstanceId>(page["items"][0]["id"].clone()) else {
            assert!(!acknowledged, "{point}:{pass} lost an acknowledged start");
            assert_eq!(
                site.lines("fetches").len(),
                0,
                "{point}:{pass} ran an instance that was never saved"
            );
            continue;
        };
        let instance = site.until_state(id, InstanceState::Completed).await;
        target.assert_holds(ROWS).await;
        assert_eq!(written(&instance), ROWS, "{point}:{pass}");
        // A command runs again only if the crash cut it short, and then it has another entry.
        let fetches = site.lines("fetches").len();
        assert!(
            (1..=states(&instance, "fetch").len()).contains(&fetches),
            "{point}:{pass}: {instance:#?}"
        );
        assert!(
            instance.attempts.len() <= 4,
            "{point}:{pass}: {instance:#?}"
        );
        let subjects = site.subjects_at(&mailpit).await;
        let told = subjects
            .iter()
            .filter(|subject| *subject == "3000 orders loaded")
            .count();
        assert_eq!(
            told,
            if point == "mail_sent" { 2 } else { 1 },
            "{point}:{pass}: {subjects:?}"
        );
    }
}

macro_rules! crash_tests {
    ($($name:ident: $point:literal at least $times:literal,)+) => {$(
        mod $name {
            #[tokio::test]
            async fn loses_and_doubles_nothing_on_sqlite() {
                super::story_survives_each_pass_of($point, false, $times).await;
            }

            #[tokio::test]
            async fn loses_and_doubles_nothing_on_postgres() {
                super::story_survives_each_pass_of($point, true, $times).await;
            }
        }
    )+};
}

crash_tests! {
    kill_before_each_save: "before_save" at least 3,
    kill_after_each_save: "after_save" at least 3,
    kill_as_each_task_ends: "task_ended" at least 2,
    kill_after_the_claim: "load_claimed" at least 1,
    kill_after_each_commit: "load_committed" at least 3,
    kill_after_the_mail_is_sent: "mail_sent" at least 1,
}

#[tokio::test]
async fn target_that_is_down_is_retried_alerted_and_recovered_by_hand() {
    let (mut site, mailpit, cluster) = (
        Site::new().sped_up(100),
        Mailpit::start(),
        Postgres::start(),
    );
    let target = Target::postgres(Database::create_on(&cluster).await).await;
    site.write("orders.csv", orders(5_000));
    site.serve().await;
    site.alert_through(&mailpit).await;
    site.deploy(&story(&target, 1_000));
    cluster.stop();
    let id = site.start("nightly");

    let instance = site.until_state(id, InstanceState::Failed).await;
    assert!(instance.recoverable);
    assert_eq!(states(&instance, "load"), [Failed; 4]);
    assert_eq!(
        instance.attempts[4].failure_class,
        Some(FailureClass::TargetConnection)
    );
    assert_eq!(
        site.subjects_at(&mailpit).await,
        [
            "[Reprise] nightly: load failed, retrying",
            "[Reprise] nightly: load failed, gave up"
        ]
    );

    cluster.resume();
    site.order("recover", id, &["--wait"]).ok();
    target.assert_holds(5_000).await;
    assert_eq!(site.lines("fetches"), ["ran"]);
    assert_eq!(
        site.subjects_at(&mailpit).await[2..],
        ["[Reprise] nightly: load recovered", "5000 orders loaded"]
    );
    for alert in &mailpit.messages().await[..3] {
        assert_eq!(alert.to, [ALERT_ADDRESS]);
        assert!(
            alert
                .text
                .contains(&format!("{}/monitor/instances/{id}", site.url())),
            "{}",
            alert.text
        );
        assert!(
            alert
                .text
                .contains(instance.attempts[4].error.as_ref().unwrap()),
            "{}",
            alert.text
        );
    }
}

#[tokio::test]
async fn replaced_file_is_refused_and_mended_file_resumes() {
    let mut site = Site::new();
    let target = Target::sqlite(&site);
    let good = orders(1_000);
    site.write("orders.csv", good.replace("\n700,700.50", "\n700,700,5O"));
    site.serve_until("load_committed:5").await;
    site.deploy(&story(&target, 100).replace("automatic", "manual"));
    let id = site.start("nightly");
    site.server_ends().await;
    site.serve().await;
    let instance = site.until_state(id, InstanceState::Interrupted).await;
    let committed = target.count().await;
    assert!((500..700).contains(&committed));
    assert_eq!(
        written(&instance),
        committed,
        "the entry shows what the target holds"
    );

    site.write("orders.csv", good.replace("order,", "other,"));
    let reason = site
        .order("recover", id, &["--wait", "--json"])
        .instance(1)
        .reason
        .unwrap();
    assert!(reason.to_lowercase().contains("source changed"), "{reason}");
    assert_eq!(target.count().await, committed);

    site.write("orders.csv", good);
    site.order("recover", id, &["--wait"]).ok();
    target.assert_holds(1_000).await;
}

#[tokio::test]
async fn file_with_a_byte_order_mark_and_crlf_resumes_exactly() {
    let mut site = Site::new();
    let target = Target::sqlite(&site);
    site.write(
        "orders.csv",
        format!(
            "\u{feff}{}",
            orders(1_000)
                .replacen("id", "\"id\"", 1)
                .replace('\n', "\r\n")
        ),
    );
    site.serve_until("load_committed:3").await;
    site.deploy(&story(&target, 100));
    let id = site.start("nightly");
    site.server_ends().await;
    site.serve().await;
    let instance = site.until_state(id, InstanceState::Completed).await;
    assert_eq!(states(&instance, "load"), [Interrupted, Completed]);
    target.assert_holds(1_000).await;
}
