//! Secrets stay in: they reach what asked for them, and nothing else.

mod keys;
pub mod sweep;

use std::collections::BTreeSet;

use model::{InstanceId, InstanceState};
use serde_json::json;
use testkit::{Database, Mailpit, Proxy};

use self::sweep::Sweep;
use crate::{
    orders_file::{Target, orders},
    site::{ALERT_ADDRESS, Ran, Site},
    smtp::{mock_with_password, server_at},
};

const ADMIN_PASSWORD: &str = "the admin's password";
const KEY: &str = "key-marker-51d0e7";
pub const PUNCTUATED: &str = "a!@:/#%? b";
/// Pieces of that password, as it is and as a url has it.
pub const PIECES: [&str; 6] = ["a!@", "@:/#", "#%?", "%? b", "%21%40", "%3F%20b"];

impl Site {
    fn set_secret(&self, name: &str, value: &str) -> Ran {
        self.piped(value, &["secret", "set", name])
    }

    pub async fn log_text(&self, id: InstanceId, task: &str) -> String {
        self.get(&format!("/instances/{id}/logs/{task}/1")).await["text"]
            .as_str()
            .unwrap()
            .to_owned()
    }
}

fn loading(url: &str) -> String {
    format!(
        "workflow: load\ntasks:\n  - name: load\n    mapping:\n      source: {{ file: orders.csv }}\n      target: {{ url: '{url}', table: orders }}\n"
    )
}

const PASSES_A_SECRET_ON: &str = r#"
workflow: flow
tasks:
  - name: echo
    command: |
      printf 'key is %s' "${KEY%-*}"; sleep 0.2; printf '%s!\n' "-${KEY##*-}"
      echo "copy=$KEY" >> "$REPRISE_OUTPUT"
    env: { KEY: { secret: key } }
  - name: assign
    assignment: { copy: tasks.echo.outputs.copy }
  - name: tell
    notification: { to: ops@example.com, subject: "Got {{ vars.copy }}", body: "Got {{ vars.copy }}" }
  - name: use
    command: echo "$COPY" >> received; echo "refused $COPY" >&2; exit 1
    env: { COPY: "{{ tasks.echo.outputs.copy }}" }
on_failure:
  - name: page
    notification: { to: ops@example.com, subject: "{{ failure.error }}" }
"#;

#[tokio::test]
async fn named_secret_reaches_its_tasks_whole_and_shows_nowhere() {
    let (mut site, mailpit, mut sweep) =
        (Site::serving().await, Mailpit::start(), Sweep::default());
    site.alert_through(&mailpit).await;
    sweep.output(site.set_secret("key", KEY), 0);
    site.deploy(PASSES_A_SECRET_ON);
    let id = sweep
        .output(site.reprise(&["start", "flow", "--wait", "--json"]), 1)
        .instance(1)
        .id;
    site.restart().await;
    sweep.output(site.order("recover", id, &["--wait"]), 1);
    sweep.output(
        site.reprise(&["run", "flow.yaml", "--fresh", "--date", "2027-01-01"]),
        1,
    );

    assert_eq!(site.lines("received"), [KEY; 3]);
    assert_eq!(site.log_text(id, "echo").await, "key is ***!\n");
    assert!(site.subjects_at(&mailpit).await.contains(&"Got ***".into()));
    sweep.add("mail", format!("{:?}", mailpit.messages().await));
    sweep.site(&site).await;
    sweep.assert_absent(&[KEY]);
}

#[tokio::test]
async fn secret_in_an_output_stays_hidden_once_it_has_been_replaced() {
    let (site, mut sweep) = (Site::serving().await, Sweep::default());
    site.set_secret("key", KEY).ok();
    site.deploy(PASSES_A_SECRET_ON);
    let id = site
        .until_state(site.start("flow"), InstanceState::Failed)
        .await
        .id;
    site.set_secret("key", "its-successor").ok();
    site.order("recover", id, &["--wait"]).exited(1);
    sweep.site(&site).await;
    sweep.assert_absent(&[KEY]);
}

#[tokio::test]
async fn passwords_and_tokens_show_nowhere() {
    const SMTP_PASSWORD: &str = "smtp-marker-90ab3c";
    let (site, mock, mut sweep) = (
        Site::serving().await,
        mock_with_password("another"),
        Sweep::default(),
    );
    let token = site.create_token("operator");
    site.save_smtp(server_at(mock.port(), json!({ "password": SMTP_PASSWORD })))
        .await;
    site.turn_alerts_on(&[ALERT_ADDRESS]).await;
    sweep.add(
        "the SMTP test",
        site.smtp_test_fails(json!({}), &["535"]).await,
    );
    site.until_mail_fails(site.raise_alert("flow").await, "535")
        .await;
    site.deploy("workflow: dump\ntasks:\n  - { name: dump, command: env }\n");
    sweep.output(
        Ran::of(
            site.command(&["run", "flow.yaml"])
                .env("REPRISE_TOKEN", &token),
        ),
        0,
    );
    sweep.output(
        site.reprise(&["start", "dump", "--wait", "--token", &token]),
        0,
    );
    sweep.output(
        Ran::of(
            site.command(&["start", "--help"])
                .env("REPRISE_TOKEN", &token),
        ),
        0,
    );
    let cookie = site.log_in(ADMIN_PASSWORD).await.unwrap();

    sweep.site(&site).await;
    let (_, session) = cookie.split_once('=').unwrap();
    // A page would escape the apostrophe of the administrator's password.
    let admin = [ADMIN_PASSWORD, "the admin&"];
    sweep.assert_absent(&[&[SMTP_PASSWORD, &token, session][..], &admin].concat());
}

#[tokio::test]
async fn command_gets_no_secret_or_server_variable_that_it_did_not_ask_for() {
    let mut site = Site::new();
    site.env
        .push(("REPRISE_CONNECTION_WAREHOUSE", "sqlite:warehouse.db".into()));
    site.serve().await;
    site.set_secret("key", KEY).ok();
    site.deploy("workflow: flow\ntasks:\n  - { name: a, command: env > asked, env: { KEY: { secret: key } } }\n  - { name: b, command: env > seen }\n");
    for arguments in [&["start", "flow", "--wait"][..], &["run", "flow.yaml"]] {
        site.reprise(arguments).ok();
        assert!(site.lines("asked").contains(&format!("KEY={KEY}")));
        let seen = site.lines("seen");
        assert!(
            !seen
                .iter()
                .any(|line| line.contains(KEY) || line.contains(ADMIN_PASSWORD))
        );
        let names = seen
            .iter()
            .filter_map(|line| Some(line.strip_prefix("REPRISE_")?.split_once('=')?.0));
        let documented = [
            "ATTEMPT",
            "ATTEMPT_ID",
            "DATE",
            "INSTANCE",
            "OUTPUT",
            "TASK",
            "WORKFLOW",
        ];
        assert_eq!(names.collect::<BTreeSet<_>>(), documented.into());
    }
}

#[tokio::test]
async fn empty_passwords_leave_logs_intact() {
    let (site, mailpit) = (Site::serving().await, Mailpit::start());
    let url = Database::create().await.url().replace('@', ":@");
    site.save_smtp(server_at(mailpit.smtp_port(), json!({ "password": "" })))
        .await;
    site.set_secret("key", "").refused("value");
    site.write("orders.csv", orders(10));
    site.deploy(&(loading(&url) + "  - { name: say, command: echo all is well }\n"));
    let id = site
        .until_state(site.start("load"), InstanceState::Completed)
        .await
        .id;
    assert_eq!(site.log_text(id, "say").await, "all is well\n");
}

#[tokio::test]
async fn changed_password_is_no_change_of_definition_and_mends_a_failed_instance() {
    let (site, mailpit, mut sweep) = (Site::serving().await, Mailpit::start(), Sweep::default());
    let database = Database::create().await;
    let url = database
        .create_user("mended", "right-marker-22f1")
        .await
        .replace("%2D", "-");
    let target = Target::postgres(database).await;
    site.alert_through(&mailpit).await;
    site.write("orders.csv", orders(100));
    site.deploy(&loading(&url.replace("right", "wrong")));
    let failed = site
        .until_state(site.start("load"), InstanceState::Failed)
        .await;
    assert!(
        failed.reason.as_ref().unwrap().contains("password"),
        "{failed:?}"
    );
    sweep.site(&site).await;

    site.deploy(&loading(&url));
    assert!(site.instance(failed.id).await.recoverable);
    sweep.output(site.order("recover", failed.id, &["--wait"]), 0);
    target.assert_holds(100).await;
    assert_eq!(site.subjects_at(&mailpit).await.len(), 2);
    sweep.add("mail", format!("{:?}", mailpit.messages().await));
    sweep.site(&site).await;
    sweep.assert_absent(&["marker-22f1"]);
}

#[tokio::test]
async fn password_of_punctuation_reaches_a_target_and_no_error_shows_any_of_it() {
    let (site, mut sweep) = (Site::serving().await, Sweep::default());
    let database = Database::create().await;
    let proxy = Proxy::to(database.port());
    let encoded = database.create_user("punctuated", PUNCTUATED).await;
    let encoded = encoded.replace(
        &format!(":{}/", database.port()),
        &format!(":{}/", proxy.port()),
    );
    let (_, place) = encoded.rsplit_once('@').unwrap();
    let plain = format!(
        "postgres://punctuated:{}@{place}",
        PUNCTUATED.replace('%', "%25")
    );
    site.write("orders.csv", orders(100));
    let mut load = |url: &str, code| {
        site.deploy(&loading(url));
        sweep.output(site.reprise(&["start", "load", "--wait"]), code);
    };
    load(&encoded, 0);
    load(&plain, 0);
    assert_eq!(
        database.scalar::<i64>("SELECT count(*) FROM orders").await,
        200
    );
    database
        .execute("ALTER USER punctuated PASSWORD 'another'")
        .await;
    load(&encoded, 1);
    proxy.refuse();
    load(&plain, 1);
    for broken in [
        loading(&plain.replace("127.0.0.1:", "127.0.0.1:port")),
        loading(&plain).replace("', table", ", table"),
    ] {
        site.write("broken.yaml", broken);
        sweep.output(site.reprise(&["check", "broken.yaml"]), 2);
    }
    sweep.site(&site).await;
    sweep.assert_absent(&PIECES);
}

#[tokio::test]
async fn password_of_punctuation_reaches_the_store_and_no_error_shows_any_of_it() {
    let (mut site, mut sweep) = (Site::new(), Sweep::default());
    let database = Database::create().await;
    let url = database.create_user("storekeeper", PUNCTUATED).await;
    site.env.push(("REPRISE_STORE", url.clone()));
    site.serve().await;
    site.raise_alert("flow").await;
    sweep.site(&site).await;
    site.kill();

    sweep.output(site.reprise(&["serve", "--help"]), 0);
    database
        .execute("ALTER USER storekeeper PASSWORD 'another'")
        .await;
    for store in [
        url.clone(),
        url.replace("postgres://", "postgress://"),
        url.replace("127.0.0.1:", "127.0.0.1:port"),
    ] {
        sweep.output(
            site.reprise(&["token", "create", "--role", "viewer", "--store", &store]),
            2,
        );
    }
    sweep.assert_absent(&PIECES);
}

#[tokio::test]
async fn secret_with_a_quote_stays_hidden_inside_a_list() {
    let (site, mut sweep) = (Site::serving().await, Sweep::default());
    site.set_secret("key", r#"a"quoted-marker"#).ok();
    site.deploy(
        r#"
workflow: flow
tasks:
  - { name: a, command: 'echo "key=$KEY" > "$REPRISE_OUTPUT"', env: { KEY: { secret: key } } }
  - { name: b, assignment: { keys: "[tasks.a.outputs.key]" } }
"#,
    );
    sweep.output(site.reprise(&["start", "flow", "--wait", "--json"]), 0);
    sweep.site(&site).await;
    sweep.assert_absent(&["quoted-marker"]);
}

#[tokio::test]
async fn value_that_becomes_a_secret_is_hidden_in_older_events_and_from_their_search() {
    let site = Site::serving().await;
    site.deploy(
        "workflow: flow\nparameters: { note: none }\n\
         tasks: [{ name: load, mapping: { source: { file: 'absent-{{ params.note }}.csv' }, \
         target: { url: 'sqlite:w.db', table: t } } }]\n",
    );
    let mut own_events = String::new();
    for _ in 0..3 {
        let id = site.reprise(&["start", "flow", "--param", &format!("note={KEY}")]);
        let id: InstanceId = id.ok().trim().parse().unwrap();
        site.until(id, "its end", |it| !it.state.is_live()).await;
        own_events = format!("/instances/{id}/events");
    }
    let by_a_part = "/events?text=marker-51&limit=1";
    for path in [own_events.as_str(), by_a_part] {
        assert!(site.get(path).await.to_string().contains(KEY), "{path}");
    }

    site.set_secret("key", KEY).ok();
    for path in [own_events.as_str(), "/events?text=absent"] {
        let shown = site.get(path).await.to_string();
        assert!(
            shown.contains("absent-***") && !shown.contains(KEY),
            "{shown}"
        );
    }
    let found = site.get(by_a_part).await;
    assert_eq!(found["items"], json!([]));
    assert!(found["next"].is_null(), "{found}");
}

#[tokio::test]
async fn stored_password_does_not_follow_an_option_that_leads_elsewhere() {
    let (site, database) = (Site::serving().await, Database::create().await);
    let url = database.create_user("etl_here", "only-here-77a0").await;
    let mut bare = url::Url::parse(&url).unwrap();
    bare.set_password(None).unwrap();
    let elsewhere = Proxy::to(database.port());
    let moved = format!("?port={}", elsewhere.port());
    for (url, state) in [
        (url.clone(), InstanceState::Completed),
        (
            format!("{bare}?application_name=a"),
            InstanceState::Completed,
        ),
        (format!("{bare}{moved}"), InstanceState::Failed),
        (format!("{url}{moved}"), InstanceState::Completed),
    ] {
        site.deploy(&format!(
            "workflow: flow\ntasks: [{{ name: q, sql: {{ url: '{url}', run: SELECT 1 }} }}]\n"
        ));
        site.until_state(site.start("flow"), state).await;
    }
}
