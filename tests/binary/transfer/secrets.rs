//! No password leaves with an export, or goes astray through an import.

use serde_json::json;

use super::{edited, furnished};
use crate::site::Site;

#[tokio::test]
async fn export_holds_no_secret_and_the_import_lists_what_to_set() {
    let (from, to) = (furnished().await, Site::serving().await);
    from.piped("Bearer MARKER-2", &["variable", "set", "header"])
        .ok();
    from.write("leak.sh", "echo MARKER-1");
    from.deploy("workflow: carried\nfiles: [leak.sh]\ntasks: [{ name: a, command: sh leak.sh }]");
    from.deploy(
        "workflow: typed\ntasks: [{ name: a, command: 'echo https://ann:MARKER-5@example.com' }]",
    );
    from.deploy(
        "workflow: clean\ntasks: [{ name: a, command: 'echo https://ann:$TOKEN@example.com' }]",
    );
    let ran = from.reprise(&["export"]);
    assert!(
        ran.stderr.contains("The workflow typed is left out"),
        "{}",
        ran.stderr
    );
    let export = ran.ok();
    assert!(
        !export.contains("MARKER") && !export.contains("leak.sh"),
        "{export}"
    );
    assert!(export.contains("workflow: clean"));

    let report = to.import(&export, &[]).ok();
    for words in [
        "The secret key",
        "The password of the connection dwh",
        "the SMTP server 127.0.0.1",
        "postgres://shop@127.0.0.1:1/shop in the workflow copy",
        "The workflow carried",
        "The variable header",
    ] {
        assert!(report.contains(words), "no {words} in {report}");
    }
    let count = async || {
        to.get("/import/to-set").await["items"]
            .as_array()
            .unwrap()
            .len()
    };
    assert_eq!(count().await, 7);
    to.piped("another", &["secret", "set", "key"]).ok();
    assert_eq!(count().await, 6);
}

#[tokio::test]
async fn stored_password_stays_with_its_host_and_never_follows_a_changed_one() {
    let site = furnished().await;
    let (export, replace) = (site.export(), ["--on-conflict", "replace"]);
    let passwords = async || {
        let paths = ["/connections/dwh", "/settings/smtp"];
        [
            site.get(paths[0]).await["password_set"] == true,
            site.get(paths[1]).await["password_set"] == true,
        ]
    };
    let same_hosts = edited(&export, |it| {
        it["connections"][0]["max_tasks"] = json!(3);
        it["settings"]["smtp"]["sender_alias"] = json!("Reprise");
    });
    assert!(
        !site
            .import(same_hosts, &replace)
            .ok()
            .contains("Still to be set")
    );
    assert_eq!(passwords().await, [true, true]);

    let by_option = export.replace(":1/shop'", ":1/shop?host=127.0.0.2'");
    let has_url_password = || site.export().contains("url_password");
    assert!(has_url_password());
    site.import(by_option, &replace).ok();
    assert!(!has_url_password());

    let report = site
        .import(export.replace("127.0.0.1", "127.0.0.2"), &replace)
        .ok();
    assert_eq!(passwords().await, [false, false]);
    assert!(
        report.contains("The password of postgres://shop@127.0.0.2"),
        "{report}"
    );
}

#[tokio::test]
async fn preview_of_a_conflict_warns_of_the_password_that_replacing_would_drop() {
    let site = furnished().await;
    let moved = site.export().replace("127.0.0.1:1/dwh", "127.0.0.2:1/dwh");
    let preview = site.import(moved, &["--dry-run"]).exited(2);
    let note = "It differs in: url. Replacing it would drop the stored password.";
    assert!(
        preview.contains(note) && !preview.contains("MARKER"),
        "{preview}"
    );
}
