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

#[tokio::test]
async fn fault_that_is_in_every_file_does_not_bury_the_others() {
    let site = crate::site::Site::serving().await;
    std::fs::create_dir(site.path("estate")).unwrap();
    for number in 0..20 {
        let connection = if number == 12 { "rare" } else { "usual" };
        let file = format!(
            "workflow: w{number}\ntasks: [{{ name: q, sql: {{ connection: {connection}, run: SELECT 1 }} }}]\n"
        );
        site.write(&format!("estate/w{number}.yaml"), file);
    }
    let said = site.reprise(&["deploy", "estate"]).stderr;
    assert_eq!(said.matches("no connection `usual`").count(), 6, "{said}");
    assert!(
        said.contains("In 14 more places") && said.contains("`rare`"),
        "{said}"
    );
}
