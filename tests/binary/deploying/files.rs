use std::{
    fs::{self, Permissions},
    os::unix::fs::{PermissionsExt, symlink},
};

use model::InstanceState;
use reqwest::Method;
use testkit::eventually;

use super::{deployed, put};
use crate::{secrets::sweep::Sweep, site::Site};

const FLOW: &str = "workflow: flow\nfiles: [bin/fetch.sh, bin/words.sh]\ntasks:\n  - name: wait\n    command: echo > waiting; until [ -e go ]; do sleep 0.02; done\n  - name: fetch\n    command: ./bin/fetch.sh >> said\n";

/// The script says `word`, and fails while the working folder has a file `broken`.
fn check_out(site: &Site, word: &str) {
    put(site, "repo/flow.yaml", FLOW);
    let script = "#!/bin/sh\n. \"$REPRISE_FILES/bin/words.sh\"\necho $word\n! [ -e broken ]\n";
    put(site, "repo/bin/fetch.sh", script);
    put(site, "repo/bin/words.sh", format!("word={word}\n"));
    set_mode(site, 0o755);
}

fn set_mode(site: &Site, mode: u32) {
    fs::set_permissions(site.path("repo/bin/fetch.sh"), Permissions::from_mode(mode)).unwrap();
}

#[tokio::test]
async fn instance_runs_the_scripts_of_its_own_version_after_a_pull() {
    let mut site = Site::serving().await;
    check_out(&site, "one");
    site.reprise(&["deploy", "repo"]).ok();
    site.write("repo/broken", "");
    let id = site.start("flow");
    site.until_lines("repo/waiting", 1).await;

    check_out(&site, "two");
    site.reprise(&["deploy", "repo"]).ok();
    site.write("repo/go", "");
    assert!(
        !site
            .until_state(id, InstanceState::Failed)
            .await
            .recoverable
    );
    site.restart().await;
    site.order("recover", id, &[])
        .refused("definition has changed");
    let difference = site.get(&format!("/instances/{id}/difference")).await;
    assert_eq!(difference["files"][0]["path"], "bin/words.sh");
    site.order("recover", id, &["--definition", "original", "--wait"])
        .exited(1);
    fs::remove_file(site.path("repo/broken")).unwrap();
    site.order("recover", id, &["--definition", "current", "--wait"])
        .ok();
    assert_eq!(site.lines("repo/said"), ["one", "one", "two"]);
}

#[tokio::test]
async fn files_reach_a_server_that_lacks_them_and_no_copy_outlasts_its_attempt() {
    let (mut site, mut sweep) = (Site::serving().await, Sweep::default());
    check_out(&site, "script-marker");
    let dir = site.path("server");
    fs::create_dir(&dir).unwrap();
    site.reprise(&["deploy", "repo", "--dir", dir.to_str().unwrap()])
        .ok();
    fs::remove_dir_all(site.path("repo")).unwrap();
    let id = site.start("flow");
    site.until_lines("server/waiting", 1).await;
    site.restart().await;
    site.until_state(id, InstanceState::Interrupted).await;

    // With no folder named, an edit keeps the files that the version before has.
    let edit = site
        .request(Method::POST, "/workflows")
        .body(format!("{FLOW}# edited\n"));
    edit.send().await.unwrap().error_for_status().unwrap();
    site.write("server/go", "");
    site.order("recover", id, &["--wait"]).ok();
    assert_eq!(site.lines("server/said"), ["script-marker"]);
    eventually("no copies", async || {
        (fs::read_dir(site.path("data/files")).unwrap().count() == 0).then_some(())
    })
    .await;
    sweep.files(&site.path("data"));
    sweep.assert_absent(&["script-marker"]);
}

#[tokio::test]
async fn difference_covers_carried_files_and_masks_secrets() {
    let site = Site::serving().await;
    site.piped("secret-marker", &["secret", "set", "key"]).ok();
    check_out(&site, "one");
    site.reprise(&["deploy", "repo"]).ok();
    site.reprise(&["deploy", "repo"]).ok();
    assert_eq!(deployed(&site).await, ["flow@1"]);
    set_mode(&site, 0o644);
    put(
        &site,
        "repo/bin/words.sh",
        "word=secret-marker\n# mysql://u:url-marker@db/x\n",
    );
    put(&site, "repo/logo.png", b"\x89\0");
    put(
        &site,
        "repo/flow.yaml",
        FLOW.replace("words.sh]", "words.sh, logo.png]"),
    );
    let previewed = site.reprise(&["deploy", "repo", "--dry-run"]).ok();
    let token = site
        .reprise(&["token", "create", "--role", "administrator", "--name", "ci"])
        .ok();
    site.reprise(&["deploy", "repo", "--token", token.trim()])
        .ok();
    for said in [previewed, site.reprise(&["workflow", "diff", "flow"]).ok()] {
        for words in [
            "stops being executable",
            "-word=one",
            "+word=***",
            "logo.png (added)",
            "not text",
        ] {
            assert!(
                said.contains(words) && !said.contains("marker"),
                "{words}: {said}"
            );
        }
    }
    let history = site.get("/workflows/flow/versions").await;
    assert_eq!(history["items"][0]["deployed_by"], "ci");
    assert_eq!(
        site.reprise(&["workflow", "show", "flow", "--version", "1"])
            .ok(),
        FLOW
    );
    site.reprise(&["workflow", "diff", "flow", "--to", "3"])
        .refused("no version 3");
}

#[test]
fn check_and_run_honour_files() {
    let site = Site::new();
    check_out(&site, "one");
    site.write("repo/go", "");
    site.write("repo/broken", "");
    site.reprise(&["run", "repo/flow.yaml"]).exited(1);
    check_out(&site, "two");
    fs::remove_file(site.path("repo/broken")).unwrap();
    site.reprise(&["run", "repo/flow.yaml", "--recover"])
        .refused("definition has changed");
    site.reprise(&[
        "run",
        "repo/flow.yaml",
        "--recover",
        "--definition",
        "original",
    ])
    .ok();
    assert_eq!(site.lines("repo/said"), ["one", "one"]);

    fs::rename(site.path("repo/bin/words.sh"), site.path("outside.sh")).unwrap();
    site.reprise(&["check", "repo"])
        .refused("repo/flow.yaml:2:23: `bin/words.sh` cannot be carried");
    symlink(site.path("outside.sh"), site.path("repo/bin/words.sh")).unwrap();
    site.reprise(&["run", "repo/flow.yaml"])
        .refused("links out of the workflow's folder");
}
