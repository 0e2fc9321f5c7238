//! Approvals through the command line and the API, and the examples that wait.

use std::{fs, path::Path};

use model::{InstanceState, Verdict};
use reqwest::{Method, StatusCode};
use serde_json::json;
use testkit::Mailpit;

use crate::site::Site;

fn token(site: &Site, role: &str, name: &str) -> String {
    let token = site.reprise(&["token", "create", "--role", role, "--name", name]);
    token.ok().trim().to_owned()
}

async fn only_an_approver_decides_and_a_kill_loses_nothing(mut site: Site) {
    site.serve().await;
    site.piped("a long secret", &["secret", "set", "key"]).ok();
    site.deploy(
        r#"
workflow: flow
tasks:
  - { name: leak, command: echo key=$KEY >> "$REPRISE_OUTPUT", env: { KEY: { secret: key } } }
  - { name: ask, human: { message: "Use {{ tasks.leak.outputs.key }}?", approvers: [ana, vic] } }
  - { name: pay, command: echo "$BY" >> marks, env: { BY: "{{ tasks.ask.outputs.by }}: {{ tasks.ask.outputs.note }}" } }
"#,
    );
    let (ana, vic) = (
        token(&site, "operator", "ana"),
        token(&site, "viewer", "vic"),
    );
    let (id, other) = (site.start("flow"), site.start("flow"));
    site.until_it_waits(id).await;
    site.until_it_waits(other).await;
    site.restart().await;
    let newest = site.get("/approvals?limit=1").await;
    assert_eq!(
        (&newest["items"][0]["message"], &newest["next"]),
        (&json!("Use ***?"), &json!(other))
    );
    assert_eq!(
        site.get(&format!("/approvals?cursor={other}")).await["items"][0]["instance"],
        json!(id)
    );

    let as_admin = site
        .api(Method::POST, &format!("/instances/{id}/approve"), json!({}))
        .await;
    assert_eq!(as_admin.0, StatusCode::FORBIDDEN);
    site.order("approve", id, &["--token", &vic])
        .refused("role operator");
    site.order("approve", id, &["--token", &ana, "--task", "pay"])
        .refused("No task \"pay\"");
    site.order(
        "approve",
        id,
        &["--token", &ana, "--note", &"x".repeat(2001)],
    )
    .refused("2,000");
    let rejected = site
        .order(
            "reject",
            id,
            &["--token", &ana, "--note", "too much", "--json"],
        )
        .instance(0);
    assert_eq!(rejected.state, InstanceState::Failed);
    site.order(
        "skip",
        id,
        &["ask", "--note", "in a hurry", "--out-of-order"],
    )
    .refused("cannot be skipped");
    site.order("cancel", other, &[]).ok();
    assert!(
        site.reprise(&["approvals"])
            .ok()
            .contains("Nothing is waiting")
    );

    site.order("recover", id, &["--out-of-order"]).ok();
    site.until_it_waits(id).await;
    site.order("approve", id, &["--token", &ana, "--note", "fine"])
        .ok();
    let attempts = site.until_completed(id).await.attempts.into_iter();
    let verdicts = attempts.filter_map(|it| Some(it.approval?.decision?.verdict));
    assert_eq!(
        Vec::from_iter(verdicts),
        [Verdict::Rejected, Verdict::Approved]
    );
    assert_eq!(site.lines("marks"), ["ana: fine"]);
    assert!(
        site.order("show", id, &[])
            .ok()
            .contains("rejected by ana: too much")
    );
}

#[tokio::test]
async fn only_an_approver_decides_and_a_kill_loses_nothing_on_sqlite() {
    only_an_approver_decides_and_a_kill_loses_nothing(Site::new()).await;
}

#[tokio::test]
async fn only_an_approver_decides_and_a_kill_loses_nothing_on_postgres() {
    only_an_approver_decides_and_a_kill_loses_nothing(Site::on_postgres().await).await;
}

#[tokio::test]
async fn examples_load_a_partners_files_and_close_the_month_once_it_is_approved() {
    let (mut site, mailpit) = (Site::new().sped_up(20), Mailpit::start());
    site.serve().await;
    site.alert_through(&mailpit).await;
    let files = ["partner-drop.yaml", "month-totals.yaml", "month-end.yaml"];
    let examples = Path::new(env!("CARGO_MANIFEST_DIR")).join("examples");
    for file in files {
        fs::copy(examples.join(file), site.path(file)).unwrap();
    }
    site.reprise(&[&["deploy"], &files[..]].concat()).ok();
    let early = site.start_for("month-end", "2027-02-27");
    site.until_state(early, InstanceState::Aborted).await;

    let close = site.start_for("month-end", "2027-02-28");
    fs::create_dir(site.path("drop")).unwrap();
    for (day, rows) in [
        (27, "1,10.50\n2,20.00\n"),
        (28, "2,25.00\n3,4.25\n4,1.00\n"),
    ] {
        let id = site.start_for("partner-drop", &format!("2027-02-{day}"));
        site.until_it_waits(id).await;
        let name = format!("orders_202702{day}.csv");
        site.write(&format!("drop/{name}"), format!("id,amount\n{rows}"));
        site.until_completed(id).await;
        assert_eq!(
            site.lines(&format!("archive/2027-02/{name}")).len(),
            rows.lines().count() + 1
        );
    }
    assert_eq!(site.path("drop").read_dir().unwrap().count(), 0);

    site.until(close, "the question", |it| {
        it.pending_approvals().count() == 1
    })
    .await;
    assert!(!site.path("totals_2027-02.csv").exists());
    site.order(
        "approve",
        close,
        &["--token", &token(&site, "operator", "controller")],
    )
    .ok();
    site.until_completed(close).await;
    assert_eq!(
        site.lines("totals_2027-02.csv"),
        [
            "day,orders,amount",
            "2027-02-27,2,35.5",
            "2027-02-28,2,5.25"
        ]
    );
    let mut subjects = site.subjects_at(&mailpit).await;
    subjects.sort();
    let asking = "[Reprise] month-end: sign-off needs approval for 2027-02-28";
    assert_eq!(
        subjects,
        [
            "2 orders merged for 2027-02-27",
            "3 orders merged for 2027-02-28",
            "February 2027 was closed by controller",
            asking,
        ]
    );
    let mails = mailpit.messages().await;
    let text = &mails.iter().find(|it| it.subject == asking).unwrap().text;
    assert!(
        text.contains("Close February 2027 with 4 orders, worth 40.75?"),
        "{text}"
    );
    assert!(text.contains(&format!("{}/monitor/instances/{close}", site.url())));
}
