//! `backup` and `restore`, beside real servers and targets.

mod moving;
mod rewinding;

use std::{fs, os::unix::fs::PermissionsExt};

use crate::site::Site;

const GREETING: &str = "workflow: flow\ntasks: [{ name: greet, command: echo hello }]\n";

#[tokio::test]
async fn restore_refuses_what_would_lose_data_and_then_changes_nothing() {
    for mut site in [Site::new(), Site::on_postgres().await] {
        site.reprise(&["backup", "early"]).refused("no store");
        site.serve().await;
        site.deploy(GREETING);
        let kept = site
            .reprise(&["start", "flow", "--wait", "--json"])
            .instance(0)
            .id;
        let ran = site.reprise(&["backup", "good"]);
        assert!(ran.stderr.contains("key is not in the backup"));
        assert!(ran.ok().contains("1 instance"));
        let mode = fs::metadata(site.path("good"))
            .unwrap()
            .permissions()
            .mode();
        assert_eq!(mode & 0o777, 0o600);
        site.reprise(&["backup", "good"]).refused("exists");
        let later = site
            .reprise(&["start", "flow", "--wait", "--json"])
            .instance(0)
            .id;
        site.reprise(&["restore", "good", "--replace"])
            .refused("in use");
        site.kill();

        site.reprise(&["restore", "good"]).refused("--replace");
        let mut bytes = fs::read(site.path("good")).unwrap();
        site.write("short", &bytes[..bytes.len() - 3]);
        let middle = bytes.len() / 2;
        bytes[middle] ^= 1;
        site.write("flipped", bytes);
        site.write("empty", "");
        for file in ["short", "flipped", "empty", "flow.yaml"] {
            site.reprise(&["restore", file, "--replace"])
                .refused("damaged");
        }
        site.write("wrong.key", "0123456789abcdef".repeat(4));
        for (key, words) in [("wrong.key", "not the one"), ("missing.key", "no key at")] {
            site.env.push(("REPRISE_KEY_FILE", key.into()));
            site.reprise(&["restore", "good", "--replace"])
                .refused(words);
            site.env.pop();
        }
        assert!(!site.path("missing.key").exists());
        site.serve().await;
        assert!(site.order("logs", later, &[]).ok().contains("hello"));

        site.kill();
        site.reprise(&["restore", "good", "--replace"]).ok();
        site.serve().await;
        assert!(site.order("logs", kept, &[]).ok().contains("hello"));
        site.order("show", later, &[]).refused("no instance");
    }
}

#[tokio::test]
async fn node_without_the_key_is_refused_and_makes_none() {
    let first = Site::on_postgres().await;
    first.reprise(&["token", "create", "--role", "viewer"]).ok();
    let mut second = Site::new();
    second.env = first.env.clone();
    let serve = ["serve", "--listen", "127.0.0.1:0"];
    second.reprise(&serve).refused("Copy its key file");
    let closed = format!("postgres://nobody@127.0.0.1:{}/none", testkit::free_port());
    second.env = vec![("REPRISE_STORE", closed)];
    second.reprise(&serve).refused("cannot be reached");
    assert!(!second.path("data/secret.key").exists());

    second.env = first.env.clone();
    second.write("data/secret.key", "0123456789abcdef".repeat(4));
    second.reprise(&serve).refused("not the one");
}
