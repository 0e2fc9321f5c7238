//! The domain's health, its dependencies, and folders.

use std::fs;

use model::{DomainView, HealthArea, Impact, Severity};
use serde_json::json;
use testkit::{Database, Proxy, eventually};

use crate::site::Site;

impl Site {
    async fn domain(&self) -> DomainView {
        serde_json::from_value(self.get("/domain").await).unwrap()
    }

    async fn impact(&self, part: &str) -> Impact {
        serde_json::from_value(self.get(&format!("/dependencies/{part}")).await).unwrap()
    }

    async fn folder_of(&self, workflow: &str) -> String {
        let view = self.get(&format!("/workflows/{workflow}")).await;
        view["folder"].as_str().unwrap().to_owned()
    }
}

fn trouble(domain: &DomainView, area: HealthArea) -> Option<String> {
    let mut checks = domain.health.iter();
    let check = checks.find(|it| it.area == area && it.severity > Severity::Info)?;
    Some(format!(
        "{} {}",
        check.finding,
        check.advice.as_ref().unwrap()
    ))
}

#[tokio::test]
async fn health_names_each_trouble_and_what_to_do() {
    let site = Site::serving().await;
    let domain = site.domain().await;
    assert_eq!(trouble(&domain, HealthArea::Services), None);
    assert!(
        trouble(&domain, HealthArea::Alerts)
            .unwrap()
            .contains("No alert can be sent")
    );
    assert!(domain.store.place.unwrap().ends_with("data/store.db"));
    assert!(domain.store.bytes.unwrap() > 10_000);

    site.connect("dwh", "sqlite:dwh.db").await;
    site.reprise(&["connection", "hold", "dwh"]).ok();
    site.reprise(&["service", "disable", "scheduler"]).ok();
    let text = site.reprise(&["domain"]).ok();
    assert!(text.contains("reprise connection release dwh"), "{text}");
    assert!(text.contains("reprise service enable scheduler"), "{text}");
}

#[tokio::test]
async fn health_tells_of_a_store_that_is_away_and_never_its_password() {
    let store = Database::create().await;
    let proxy = Proxy::to(store.port());
    let url: url::Url = store.url_via(proxy.port()).parse().unwrap();
    let mut site = Site::new();
    site.env.push(("REPRISE_STORE", url.to_string()));
    site.serve().await;
    let store = site.domain().await.store;
    let place: url::Url = store.place.unwrap().parse().unwrap();
    assert_eq!((place.port(), place.password()), (url.port(), None));
    assert!(store.bytes.unwrap() > 10_000);

    proxy.refuse();
    proxy.cut();
    let away = async || trouble(&site.domain().await, HealthArea::Store);
    assert!(
        eventually("the finding", away)
            .await
            .contains("The store cannot be")
    );
}

#[tokio::test]
async fn failure_spreads_through_waits_and_children_and_stops_at_what_is_optional() {
    let mut site = Site::new();
    site.serve_with(|command| _ = command.args(["--node", "north"]))
        .await;
    site.connect("big-dwh", "sqlite:dwh.db").await;
    let sql = "sql: { connection: BIG_DWH, run: SELECT 1 }";
    for workflow in [
        format!("workflow: load\ntasks: [{{ name: q, {sql} }}]"),
        "workflow: report\nschedule: { cron: '0 0 29 2 *' }\ntasks: [{ name: w, wait: { workflow: load } }]".into(),
        "workflow: month\ntasks: [{ name: c, workflow: report }]".into(),
        format!("workflow: tidy\ntasks: [{{ name: a, command: 'true' }}]\non_failure: [{{ name: note, {sql} }}]"),
        "workflow: any\nparameters: { db: x }\ntasks: [{ name: q, sql: { connection: '{{ params.db }}', run: SELECT 1 } }]".into(),
    ] {
        site.deploy(&workflow);
    }
    site.start("report");

    let impact = site.impact("connection/BIG_DWH").await;
    let stops = impact.stops.iter().map(|it| {
        let why = it.because.sentence();
        (
            &*it.because.workflow,
            why,
            it.live_instances,
            it.next_at.is_some(),
        )
    });
    assert_eq!(
        Vec::from_iter(stops),
        [
            (
                "load",
                "Task q uses the connection big-dwh.".into(),
                0,
                false
            ),
            ("report", "Task w waits for load.".into(), 1, true),
            ("month", "Task c runs report.".to_owned(), 0, false),
        ]
    );
    assert_eq!(
        (&*impact.weakens[0].workflow, impact.may_stop),
        ("tidy", vec!["any".into()])
    );
    assert_eq!(site.impact("node/north").await.stops.len(), 5);
    let text = site.reprise(&["impact", "workflow", "month"]).ok();
    assert!(text.contains("no other workflow stops"), "{text}");
    site.reprise(&["impact", "node", "south"])
        .refused("no such node");

    site.reprise(&["connection", "delete", "big-dwh", "--force"])
        .ok();
    let part = site.get("/dependencies/connection/BIG_DWH").await["part"].take();
    assert_eq!(
        (&part["trouble"], &part["stops"]),
        (&json!("missing"), &json!(3))
    );
}

#[tokio::test]
async fn folder_comes_from_the_deploy_and_a_move_outlasts_the_next_one() {
    let mut site = Site::serving().await;
    fs::create_dir_all(site.path("flows/finance/nightly")).unwrap();
    for (path, name) in [
        ("finance/nightly/", "close"),
        ("finance/", "pay"),
        ("", "ping"),
    ] {
        let text = format!("workflow: {name}\ntasks: [{{ name: a, command: 'true' }}]");
        site.write(&format!("flows/{path}{name}.yaml"), text);
    }
    site.reprise(&["deploy", "flows"]).ok();
    assert_eq!(
        site.get("/folders").await["items"],
        json!([{ "path": "finance", "workflows": 2 }, { "path": "finance/nightly", "workflows": 1 }])
    );

    site.reprise(&["workflow", "move", "pay", " /finance-eu/ Paie "])
        .ok();
    site.reprise(&["workflow", "move", "close", "/"]).ok();
    site.reprise(&["workflow", "move", "ping", "a/../b"])
        .refused("folder");
    site.reprise(&["deploy", "flows"]).ok();
    site.restart().await;
    assert_eq!(site.folder_of("pay").await, "finance-eu/Paie");
    assert_eq!(site.folder_of("close").await, "");
    assert_eq!(
        site.get("/workflows?folder=finance").await["items"],
        json!([])
    );

    site.reprise(&["deploy", "flows", "--folder", "team"]).ok();
    assert_eq!(site.folder_of("close").await, "team/finance/nightly");
    assert_eq!(site.get("/workflows/close").await["version"], 1);
    let listed = site
        .reprise(&["workflow", "list", "--folder", "team/finance"])
        .ok();
    assert!(
        listed.contains("pay") && !listed.contains("ping"),
        "{listed}"
    );
}
