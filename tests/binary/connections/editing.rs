use reqwest::{Method, StatusCode};
use serde_json::{Value, json};
use testkit::{Database, Flavour, MySqlDatabase, Proxy};

use super::LOADS_INTO_MAIN_DB;
use crate::{
    orders_file::Target,
    secrets::{PIECES, PUNCTUATED, sweep::Sweep},
    site::{Ran, Site},
};

#[tokio::test]
async fn connection_is_set_changed_and_deleted_across_kills_on_both_stores() {
    for mut site in [Site::new(), Site::on_postgres().await] {
        site.serve().await;
        let set = |site: &Site, url, options: &[&str]| {
            site.piped(url, &[&["connection", "set", "main-db"], options].concat())
        };
        assert!(
            site.reprise(&["connection", "list"])
                .ok()
                .contains("reprise connection set")
        );
        set(&site, "", &[]).refused("on stdin");
        set(&site, "", &["--max-tasks", "2"]).refused("needs a url");
        set(
            &site,
            "postgresql://etl:hunter22@127.0.0.1/dw",
            &["--tls-mode", "require"],
        )
        .ok();
        set(&site, "", &["--max-tasks", "2"]).ok();
        site.restart().await;

        let shown = site
            .reprise(&["connection", "show", "MAIN_DB", "--json"])
            .ok();
        let expected = json!({
            "name": "main-db", "kind": "postgres", "origin": "store",
            "url": "postgres://etl@127.0.0.1/dw", "password_set": true, "tls_mode": "require",
            "ca_certificate": "", "client_certificate": "", "client_key_set": false,
            "max_tasks": 2, "label": "", "running": 0, "waiting": 0, "used_by": [], "hold": null,
        });
        assert_eq!(serde_json::from_str::<Value>(&shown).unwrap(), expected);
        let reply = site.put_connection("Main.db", expected.clone()).await;
        site.put_connection("main-db", reply).await;
        assert_eq!(
            site.get("/connections").await,
            json!({ "items": [expected] })
        );
        set(&site, "", &["--tls-mode", "url"]).ok();
        assert_eq!(
            site.get("/connections/main-db").await["tls_mode"],
            Value::Null
        );

        site.deploy(LOADS_INTO_MAIN_DB);
        let listed = site.reprise(&["connection", "list"]).ok();
        assert!(
            listed.contains("127.0.0.1/dw") && listed.ends_with("load\n"),
            "{listed}"
        );
        site.reprise(&["connection", "delete", "main-db"])
            .refused("used by load");
        site.reprise(&["connection", "delete", "main-db", "--force"])
            .ok();
        site.restart().await;
        for command in ["show", "test", "delete"] {
            site.reprise(&["connection", command, "main-db"])
                .refused("no connection");
        }
    }
}

#[tokio::test]
async fn password_that_is_left_out_stays_only_for_the_same_host_port_and_user() {
    let site = Site::serving().await;
    let cases = [
        ("postgres://etl@localhost/other", true),
        ("postgres://etl@LOCALHOST:5432/dw?sslmode=require", true),
        ("postgres://etl@127.0.0.1/dw", false),
        ("postgres://etl@localhost:5433/dw", false),
        ("postgres://other@localhost/dw", false),
        ("postgres://etl@localhost/dw?host=127.0.0.1", false),
        ("postgres://etl@localhost/dw?hostaddr=127.0.0.1", false),
        ("postgres://etl@localhost/dw?port=5433", false),
        ("postgres://etl@localhost/dw?user=other", false),
        ("mysql://etl@localhost:5432/dw", false),
    ];
    let first = json!({ "url": "postgres://etl@localhost/dw", "password": "hunter22" });
    for (url, stays) in cases {
        site.put_connection("dw", first.clone()).await;
        let saved = site.put_connection("dw", json!({ "url": url })).await;
        assert_eq!(saved["password_set"], stays, "{url}");
        assert_eq!(saved["password_dropped"], !stays, "{url}");
    }
    for edit in [json!({ "password": "" }), json!({ "url": "sqlite:dw.db" })] {
        site.put_connection("dw", first.clone()).await;
        assert_eq!(site.put_connection("dw", edit).await["password_set"], false);
    }
}

#[tokio::test]
async fn test_logs_in_with_unsaved_fields_and_keeps_the_stored_password_from_another_port() {
    let (site, database) = (Site::serving().await, Database::create().await);
    let url = database.create_user("tester", "hunter22").await;
    let connected = site
        .test_connection("dw", json!({ "url": url }))
        .await
        .unwrap();
    assert!(
        connected.contains("PostgreSQL 1") && connected.contains("not encrypted"),
        "{connected}"
    );
    assert_eq!(site.get("/connections").await["items"], json!([]));

    let saved = site.put_connection("dw", json!({ "url": url })).await;
    let refusal = site
        .test_connection("dw", json!({ "password": "wrong" }))
        .await
        .unwrap_err();
    assert!(refusal.contains("refused the log-in"), "{refusal}");
    // The same server is behind this port, and would take the stored password.
    let proxy = Proxy::to(database.port());
    let moved = database
        .url_via(proxy.port())
        .replace("postgres@", "tester@");
    let refusal = site
        .test_connection("dw", json!({ "url": moved }))
        .await
        .unwrap_err();
    assert!(refusal.contains("another host, port or user"), "{refusal}");
    let retyped = json!({ "url": moved, "password": "hunter22" });
    site.test_connection("dw", retyped).await.unwrap();

    assert_eq!(site.get("/connections/dw").await["url"], saved["url"]);
    assert_eq!(
        site.reprise(&["connection", "test", "dw"]).ok().trim(),
        connected
    );
    database
        .execute("ALTER USER tester PASSWORD 'another'")
        .await;
    assert_eq!(site.reprise(&["connection", "test", "dw"]).exited(1), "");
}

#[tokio::test]
async fn password_of_punctuation_works_however_it_is_given_and_shows_nowhere() {
    let (mut site, mut sweep, database) = (Site::new(), Sweep::default(), Database::create().await);
    let encoded = database.create_user("named", PUNCTUATED).await;
    let bare = database.url().replace("postgres@", "named@");
    let pasted = bare.replace('@', &format!(":{PUNCTUATED}@"));
    site.env.push(("REPRISE_CONNECTION_GIVEN", pasted.clone()));
    site.serve().await;
    site.write("password", format!("{PUNCTUATED}\n"));
    let ways: [(_, _, &[&str]); _] = [
        ("encoded", &encoded, &[]),
        ("pasted", &pasted, &[]),
        ("apart", &bare, &["--password-file", "password"]),
    ];
    for (name, url, options) in ways {
        sweep.output(
            site.piped(url, &[&["connection", "set", name], options].concat()),
            0,
        );
    }
    for code in [0, 1] {
        for name in ["encoded", "pasted", "apart", "given"] {
            sweep.output(site.reprise(&["connection", "test", name]), code);
            sweep.output(site.reprise(&["connection", "show", name]), 0);
        }
        database
            .execute("ALTER USER named PASSWORD 'another'")
            .await;
    }
    let broken = pasted.replace("127.0.0.1:", "127.0.0.1:port");
    sweep.output(site.piped(&broken, &["connection", "set", "broken"]), 2);
    sweep.output(site.piped(&bare, &["connection", "set", &pasted]), 2);
    sweep.output(site.reprise(&["connection", "show", &pasted]), 2);
    site.raise_alert("flow").await;
    let mut run = site.command(&["run", "flow.yaml"]);
    let refused = sweep.output(Ran::of(run.env("REPRISE_CONNECTION_GIVEN", broken)), 2);
    refused.refused("REPRISE_CONNECTION_GIVEN");
    sweep.site(&site).await;
    sweep.assert_absent(&PIECES);
}

#[tokio::test]
async fn mysql_connection_logs_in_with_a_pasted_password_of_punctuation() {
    let site = Site::serving().await;
    let database = MySqlDatabase::create(Flavour::MariaDb).await;
    let encoded = database.create_user("named", PUNCTUATED).await;
    let (_, place) = encoded.rsplit_once('@').unwrap();
    let pasted = format!("mysql://named:{PUNCTUATED}@{place}");
    site.piped(&pasted, &["connection", "set", "shop"]).ok();
    let connected = site.reprise(&["connection", "test", "shop"]).ok();
    assert!(connected.contains("MariaDB"), "{connected}");
    let wrong = json!({ "password": "wrong" });
    site.test_connection("shop", wrong).await.unwrap_err();
}

#[tokio::test]
async fn bad_connection_names_its_fields_and_none_of_them_applies() {
    let site = Site::serving().await;
    site.put_connection("dw", json!({ "url": "postgres://etl@localhost/dw" }))
        .await;
    let before = site.get("/connections").await;
    let long = format!("sqlite:{}", "x".repeat(5000));
    let cases: [(Value, &[&str]); _] = [
        (json!({ "url": "" }), &["url"]),
        (json!({ "url": "hunter22" }), &["url"]),
        (json!({ "url": "redis://etl:hunter22@localhost" }), &["url"]),
        (
            json!({ "url": "postgres://localhost/{{ params.db }}" }),
            &["url"],
        ),
        (json!({ "url": "sqlite:a.db\nhunter22" }), &["url"]),
        (
            json!({ "url": "sqlite::memory:", "max_tasks": 0 }),
            &["url", "max_tasks"],
        ),
        (json!({ "url": long }), &["url"]),
        (
            json!({ "url": "postgres://etl:hunter22@localhost/dw", "password": "other" }),
            &["password"],
        ),
        (
            json!({ "url": "sqlite:a.db", "password": "hunter22", "tls_mode": "require" }),
            &["password", "tls_mode"],
        ),
        (json!({ "password": ["hunter22"] }), &["password"]),
        (json!({ "password": "hunter22\u{0}" }), &["password"]),
        (json!({ "max_tasks": 1001 }), &["max_tasks"]),
        (json!({ "tls_mode": "always" }), &["tls_mode"]),
        (json!({ "ca_certificate": "not PEM" }), &["ca_certificate"]),
        (json!({ "client_key": "hunter22" }), &["client_certificate"]),
        (json!({ "host": "localhost" }), &["host"]),
    ];
    for (edit, fields) in cases {
        let reply = site.connection_refused("dw", edit, fields).await;
        assert!(!reply.contains("hunter22"), "{reply}");
    }
    for name in ["a%20b", "-a", "%00", &"x".repeat(101)] {
        site.connection_refused(name, json!({ "url": "sqlite:a.db" }), &["name"])
            .await;
    }
    assert_eq!(site.get("/connections").await, before);
}

#[tokio::test]
async fn environment_wins_over_a_stored_connection_and_cannot_be_edited() {
    let mut site = Site::serving().await;
    site.put_connection("main-db", json!({ "url": "sqlite:stored.db" }))
        .await;
    site.env
        .push(("REPRISE_CONNECTION_MAIN_DB", Target::sqlite(&site).url()));
    site.env.push(("REPRISE_CONNECTION_UNSET", String::new()));
    site.restart().await;

    let listed = site.get("/connections").await["items"].take();
    assert_eq!(listed.as_array().unwrap().len(), 1, "{listed}");
    assert_eq!(listed[0]["origin"], "environment");
    assert_eq!(listed[0]["url"], "sqlite:warehouse.db");
    site.test_connection("main-db", Value::Null).await.unwrap();
    for method in [Method::PUT, Method::DELETE] {
        let (status, reply) = site
            .api(method, "/connections/main-db", json!({ "max_tasks": 1 }))
            .await;
        assert_eq!(status, StatusCode::CONFLICT);
        assert!(
            reply.to_string().contains("REPRISE_CONNECTION_MAIN_DB"),
            "{reply}"
        );
    }
    site.env.clear();
    site.restart().await;
    assert_eq!(
        site.get("/connections/main-db").await["url"],
        "sqlite:stored.db"
    );
}
