//! The key file, and the first password.

use std::{fs, os::unix::fs::PermissionsExt};

use reqwest::header;

use super::{ADMIN_PASSWORD, KEY, sweep::Sweep};
use crate::{
    api::visitor,
    site::{Ran, Site},
};

impl Site {
    /// Logs in to the console as `admin`, and returns the cookie if that worked.
    pub async fn log_in(&self, password: &str) -> Option<String> {
        self.log_in_as("admin", password).await
    }

    pub async fn log_in_as(&self, user: &str, password: &str) -> Option<String> {
        let form = serde_urlencoded::to_string([("user", user), ("password", password)]).unwrap();
        let request = visitor().post(format!("{}/login", self.url()));
        let response = request
            .header(header::CONTENT_TYPE, "application/x-www-form-urlencoded")
            .body(form)
            .send()
            .await
            .unwrap();
        let cookie = response
            .headers()
            .get(header::SET_COOKIE)?
            .to_str()
            .unwrap();
        cookie.split(';').next().map(str::to_owned)
    }

    /// Requires that the server has printed one password, and no more.
    pub fn printed_password(&self) -> String {
        let log = self.lines("server.log");
        let printed: Vec<_> = log
            .iter()
            .filter_map(|line| line.strip_prefix("Password: "))
            .collect();
        assert_eq!(printed.len(), 1, "{log:#?}");
        printed[0].to_owned()
    }
}

#[tokio::test]
async fn first_serve_prints_a_random_password_once() {
    let mut sites = [Site::new(), Site::new()];
    for site in &mut sites {
        site.serve_with(|command| _ = command.env_remove("REPRISE_ADMIN_PASSWORD"))
            .await;
    }
    let [mut site, other] = sites;
    let password = site.printed_password();
    assert!(password.len() >= 16 && password != other.printed_password());

    site.kill();
    site.serve_with(|command| _ = command.env_remove("REPRISE_ADMIN_PASSWORD"))
        .await;
    assert_eq!(site.printed_password(), password);
    assert!(site.log_in(&password).await.is_some());
    for wrong in ["", "admin", ADMIN_PASSWORD] {
        assert_eq!(site.log_in(wrong).await, None);
    }
    let mut sweep = Sweep::default();
    sweep.files(&site.path("data"));
    sweep.assert_absent(&[&password]);
}

#[tokio::test]
async fn key_is_private_can_be_kept_elsewhere_and_must_be_the_right_one() {
    let mut site = Site::serving().await;
    site.set_secret("key", KEY).ok();
    site.deploy("workflow: flow\ntasks:\n  - { name: a, command: echo $KEY > received, env: { KEY: { secret: key } } }\n");
    site.kill();
    let (inside, outside) = (site.path("data/secret.key"), site.path("moved.key"));
    assert_eq!(
        fs::metadata(&inside).unwrap().permissions().mode() & 0o777,
        0o600
    );
    fs::rename(&inside, &outside).unwrap();

    site.write("wrong.key", "0123456789abcdef".repeat(4));
    site.write("short.key", "short");
    for (key, words) in [
        ("wrong.key", "REPRISE_KEY_FILE"),
        ("short.key", "not a key file"),
    ] {
        Ran::of(
            site.command(&["serve", "--listen", "127.0.0.1:0"])
                .env("REPRISE_KEY_FILE", key),
        )
        .refused(words);
    }
    site.serve_with(|command| _ = command.env("REPRISE_KEY_FILE", &outside))
        .await;
    site.reprise(&["start", "flow", "--wait"]).ok();
    assert_eq!(site.lines("received"), [KEY]);
    assert!(!inside.exists());
}

#[test]
fn lost_key_is_refused_and_no_useless_one_is_left_in_its_place() {
    let site = Site::new();
    site.create_token("viewer");
    fs::remove_file(site.path("data/secret.key")).unwrap();
    site.reprise(&["serve", "--listen", "127.0.0.1:0"])
        .refused("REPRISE_KEY_FILE");
    assert!(!site.path("data/secret.key").exists());
}
