//! Export and import.

mod secrets;

use std::{fs, os::unix::fs::PermissionsExt};

use model::InstanceState;
use reqwest::Method;
use serde_json::{Value, json};

use crate::site::{Ran, Site};

impl Site {
    /// One of each thing that an export holds. Each password and secret has MARKER in it.
    async fn furnish(&self) {
        self.connect("dwh", "postgres://etl:MARKER-1@127.0.0.1:1/dwh")
            .await;
        self.piped("MARKER-2", &["secret", "set", "key"]).ok();
        self.piped("north", &["variable", "set", "region"]).ok();
        let put = async |path, body| self.call(Method::PUT, path, body).await;
        put(
            "/connections/dwh/settings/recovery",
            json!({ "retry_interval_seconds": 77 }),
        )
        .await;
        put("/settings/queues", json!({ "commit_rows": 7 })).await;
        let smtp = json!({ "host": "127.0.0.1", "port": 1, "sender_email": "a@example.com", "password": "MARKER-3" });
        put("/settings/smtp", smtp).await;
        self.set_recovery(json!({ "retry_interval_seconds": 45 }))
            .await;

        fs::create_dir_all(self.path("flows/ops")).unwrap();
        self.write("flows/ops/go.sh", "#!/bin/sh\necho carried > out\n");
        fs::set_permissions(
            self.path("flows/ops/go.sh"),
            fs::Permissions::from_mode(0o755),
        )
        .unwrap();
        self.write(
            "flows/ops/script.yaml",
            "workflow: script\nschedule: { cron: '0 0 29 2 *' }\nparameters: { size: small }\n\
             files: [go.sh]\ntasks: [{ name: go, command: ./go.sh }]",
        );
        self.write(
            "flows/copy.yaml",
            "workflow: copy\ntasks:\n  - { name: a, sql: { connection: dwh, run: SELECT 1 } }\n  \
             - { name: b, sql: { url: 'postgres://shop:MARKER-4@127.0.0.1:1/shop', run: SELECT 1 } }\n  \
             - { name: c, command: 'true', env: { KEY: { secret: key } } }\n  \
             - { name: d, workflow: script }",
        );
        self.reprise(&["deploy", "flows"]).ok();
        self.reprise(&["workflow", "disable", "copy", "--reason", "not yet"])
            .ok();
        let schedule = json!({ "workflow": "script", "name": "leap", "cron": "0 1 29 2 *", "params": { "size": "big" } });
        self.call(Method::POST, "/schedules", schedule).await;
    }

    fn export(&self) -> String {
        self.reprise(&["export"]).ok()
    }

    fn import(&self, file: impl AsRef<[u8]>, options: &[&str]) -> Ran {
        self.write("import.json", file);
        self.reprise(&[&["import", "import.json"], options].concat())
    }
}

async fn furnished() -> Site {
    let site = Site::serving().await;
    site.furnish().await;
    site
}

fn edited(export: &str, edit: impl FnOnce(&mut Value)) -> String {
    let mut export = serde_json::from_str(export).unwrap();
    edit(&mut export);
    export.to_string()
}

#[tokio::test]
async fn round_trip_into_an_empty_domain_gives_an_equal_export() {
    let (from, mut to) = (furnished().await, Site::on_postgres().await);
    to.serve().await;
    let (export, empty) = (from.export(), to.export());
    assert!(to.import(&export, &["--dry-run"]).ok().contains("8 added"));
    assert_eq!(to.export(), empty);

    to.import(&export, &["--run-schedules"]).ok();
    to.restart().await;
    assert_eq!(to.export(), export);
    assert!(
        to.import(&export, &[])
            .ok()
            .contains("Imported: 8 unchanged.")
    );
    assert_eq!(to.export(), export);
}

#[tokio::test]
async fn imported_workflow_runs_in_its_new_directory_and_its_schedules_are_paused() {
    let (from, to) = (furnished().await, Site::serving().await);
    let dir = to.path("new");
    to.import(from.export(), &["--dir", dir.to_str().unwrap()])
        .ok();
    to.until_state(to.start("script"), InstanceState::Completed)
        .await;
    assert_eq!(to.lines("new/ops/out"), ["carried"]);
    for id in ["script", "script:leap"] {
        assert!(to.get(&format!("/schedules/{id}")).await["paused_by"].is_string());
    }
    to.reprise(&["start", "copy"]).refused("not yet");

    let part = from.reprise(&["export", "--folder", "ops"]).ok();
    assert!(part.contains("workflow: script") && !part.contains("workflow: copy"));
    from.reprise(&["export", "--folder", "op"])
        .refused("No workflow");
}

#[tokio::test]
async fn conflict_refuses_everything_unless_it_is_skipped_or_replaced() {
    let site = furnished().await;
    let before = site.export();
    let other = edited(&before, |it| {
        it["variables"] = json!({ "region": "south", "extra": "new" });
        it["schedules"][0]["spec"]["cron"] = json!("0 2 29 2 *");
        it["workflows"][1]["files"][0]["base64"] = json!("dHJ1ZQo=");
        it["settings"]["queues"]["commit_rows"] = json!(8);
    });
    let preview = site.import(&other, &["--dry-run"]).exited(2);
    assert!(preview.contains("4 in conflict, 1 added"), "{preview}");
    for field in ["value", "cron", "files", "commit_rows"] {
        assert!(
            preview.contains(&format!("It differs in: {field}.")),
            "{preview}"
        );
    }
    site.import(&other, &[]).refused("the variable region");
    assert_eq!(site.export(), before);

    site.import(&other, &["--on-conflict", "skip"]).ok();
    site.reprise(&["variable", "delete", "extra"]).ok();
    assert_eq!(site.export(), before);

    site.import(&other, &["--on-conflict", "replace", "--run-schedules"])
        .ok();
    assert_eq!(edited(&site.export(), |_| {}), other);
    assert_eq!(site.get("/workflows/script").await["version"], 2);
}

#[tokio::test]
async fn bad_file_or_a_crash_midway_imports_nothing() {
    let (export, mut site) = (furnished().await.export(), Site::serving().await);
    let (empty, dir) = (site.export(), site.path("new"));
    let options = ["--dir", dir.to_str().unwrap()];
    let with =
        |path: &str, value: Value| edited(&export, |it| *it.pointer_mut(path).unwrap() = value);
    let twice = edited(&export, |it| {
        it["connections"] = json!([it["connections"][0], it["connections"][0]])
    });
    for (file, words) in [
        (export[..export.len() / 2].to_owned(), "not JSON"),
        ("{}".to_owned(), "no export"),
        (" ".repeat((32 << 20) + 1), "32 MiB"),
        (export.replace("\"variables\"", "\"varables\""), "varables"),
        (twice, "twice"),
        (with("/reprise_export", json!(2)), "format 2"),
        (
            with("/workflows/1/text", json!("workflow: script")),
            "workflow script: line 1",
        ),
        (with("/workflows/1/name", json!("other")), "defines script"),
        (with("/workflows/1/dir", json!("/srv/../etc")), "full path"),
        (with("/workflows/1/files/0/base64", json!("!")), "base64"),
        (
            with("/schedules/0/spec/params", json!({ "typo": "x" })),
            "schedule script:leap",
        ),
        (with("/schedules/0/workflow", json!("gone")), "no workflow"),
        (
            with("/connections/0/url", json!("ftp://x")),
            "connection dwh",
        ),
        (
            with("/settings/recovery/retry_interval_seconds", json!(1)),
            "setting recovery",
        ),
    ] {
        site.import(file, &options).refused(words);
    }
    assert_eq!((site.export(), dir.exists()), (empty.clone(), false));

    site.kill();
    site.serve_until("version_added:2").await;
    site.import(&export, &options).exited(2);
    site.restart().await;
    assert_eq!(site.export(), empty);

    // As PowerShell's `>` saves it.
    let marked = format!("\u{feff}{}", export.replace('\n', "\r\n"));
    site.import(
        Vec::from_iter(marked.encode_utf16().flat_map(u16::to_le_bytes)),
        &options,
    )
    .ok();
}

#[tokio::test]
async fn export_that_is_too_large_is_refused_before_any_file_is_read() {
    let site = Site::serving().await;
    fs::create_dir(site.path("flows")).unwrap();
    site.write("flows/big.txt", "0123456\n".repeat(1 << 17));
    for number in 0..25 {
        site.write(
            &format!("flows/{number}.yaml"),
            format!(
                "workflow: w{number}\nfiles: [big.txt]\ntasks: [{{ name: a, command: 'true' }}]"
            ),
        );
    }
    site.reprise(&["deploy", "flows"]).ok();
    let store = rusqlite::Connection::open(site.path("data/store.db")).unwrap();
    store.execute("DELETE FROM file_contents", []).unwrap();
    site.reprise(&["export"]).refused("limit of 32 MiB");
}
