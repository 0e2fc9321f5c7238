//! Deploying from git, and the life of a deployed workflow.

mod files;
mod folders;
mod keys;
mod standing;

use std::fs;

use crate::site::Site;

fn flow(name: &str, command: &str) -> String {
    format!("workflow: {name}\ntasks:\n  - name: work\n    command: {command}\n")
}

/// Makes the folders on the way.
fn put(site: &Site, path: &str, text: impl AsRef<[u8]>) {
    fs::create_dir_all(site.path(path).parent().unwrap()).unwrap();
    site.write(path, text);
}

/// Each as `name@version`.
async fn deployed(site: &Site) -> Vec<String> {
    let all = site.get("/workflows").await;
    let items = all["items"].as_array().unwrap().iter();
    items
        .map(|it| format!("{}@{}", it["name"].as_str().unwrap(), it["version"]))
        .collect()
}
