//! One outage, one alert.

use model::{InstanceId, InstanceState};
use serde_json::json;
use testkit::{Database, Mailpit, Proxy};

use crate::site::Site;

async fn all_reach(site: &Site, ids: &[InstanceId], state: InstanceState) {
    for id in ids {
        site.until_state(*id, state).await;
    }
}

#[tokio::test]
async fn connection_that_is_down_sends_one_mail_for_each_turn_of_events() {
    let (mut site, mailpit) = (Site::new().sped_up(100), Mailpit::start());
    site.serve().await;
    site.alert_through(&mailpit).await;
    let database = Database::create().await;
    let proxy = Proxy::to(database.port());
    proxy.refuse();
    site.connect("dwh", &database.url_via(proxy.port())).await;
    site.deploy("workflow: flow\nrecovery: automatic\ntasks:\n  - { name: q, sql: { connection: dwh, run: SELECT 1 } }\n");
    let ids = [(); 4].map(|()| site.start("flow"));
    all_reach(&site, &ids, InstanceState::Failed).await;
    site.raise_alert("first").await;
    site.raise_alert("second").await;
    proxy.accept();
    site.reprise(&["recover", "--connection", "dwh", "--yes", "--wait"])
        .ok();

    let mut subjects = site.subjects_at(&mailpit).await;
    subjects.sort();
    let expected = [
        "first: work failed, gave up",
        "flow: q failed, gave up",
        "flow: q failed, retrying",
        "flow: q recovered",
        "second: work failed, gave up",
    ];
    assert_eq!(subjects, expected.map(|it| format!("[Reprise] {it}")));
    for id in ids {
        let mails = site.get(&format!("/instances/{id}/mails")).await["items"].take();
        let sent = mails
            .as_array()
            .unwrap()
            .iter()
            .filter(|it| !it["sent_at"].is_null());
        assert_eq!(sent.count(), 3, "{mails}");
    }
}

#[tokio::test]
async fn each_death_of_the_server_sends_one_mail_and_a_kill_before_it_is_sent_loses_none() {
    let (mut site, mailpit) = (Site::serving().await, Mailpit::start());
    site.alert_through(&mailpit).await;
    site.deploy("workflow: flow\ntasks:\n  - { name: work, command: sleep 600 }\n");
    for deaths in 1..=2 {
        let ids = [(); 4].map(|()| site.start("flow"));
        mailpit.stop();
        site.restart().await;
        all_reach(&site, &ids, InstanceState::Interrupted).await;
        site.kill();
        mailpit.resume();
        site.serve().await;
        site.call(reqwest::Method::POST, "/outbox/retry", json!(null))
            .await;
        assert_eq!(site.subjects_at(&mailpit).await.len(), deaths);
    }
    assert_eq!(site.get("/causes").await["items"][0]["instances"], 8);
}

#[tokio::test]
async fn outage_under_many_parents_is_one_mail() {
    let (site, mailpit) = (Site::serving().await, Mailpit::start());
    site.alert_through(&mailpit).await;
    let database = Database::create().await;
    let proxy = Proxy::to(database.port());
    proxy.refuse();
    site.connect("dwh", &database.url_via(proxy.port())).await;
    site.deploy("workflow: flow\ntasks: [{ name: q, sql: { connection: dwh, run: SELECT 1 } }]\n");
    site.deploy("workflow: parent\ntasks: [{ name: sub, workflow: flow }]\n");
    site.deploy("workflow: top\ntasks: [{ name: sub, workflow: parent }]\n");
    let ids = ["parent", "parent", "top", "top"].map(|name| site.start(name));
    all_reach(&site, &ids, InstanceState::Failed).await;
    let gave_up = "[Reprise] flow: q failed, gave up";
    assert_eq!(site.subjects_at(&mailpit).await, [gave_up]);

    proxy.accept();
    for id in ids {
        site.order("recover", id, &["--wait"]).ok();
    }
    let mut subjects = site.subjects_at(&mailpit).await;
    subjects.sort();
    assert_eq!(subjects, [gave_up, "[Reprise] flow: q recovered"]);
}
