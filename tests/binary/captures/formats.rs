//! What an earlier release kept of a capture must be understood: its place, and whose tables it fills.

use std::path::Path;

use model::{InstanceId, InstanceState};
use reqwest::Method;
use testkit::{Database, Postgres};

use super::{ORDERS, workflow};
use crate::{
    formats::{archives, tar},
    orders_file::Target,
    site::Site,
};

/// A capture belongs to a database of one name.
async fn shop() -> (Postgres, Database) {
    let cluster = Postgres::start();
    let source = Database::create_named(&cluster, "shop".into()).await;
    source.execute(ORDERS).await;
    (cluster, source)
}

fn site_beside(source: &Database) -> (Site, Target) {
    let mut site = Site::new();
    let target = Target::Sqlite(site.path("warehouse.db"));
    site.env.extend([
        ("REPRISE_CONNECTION_SHOP", source.url()),
        ("REPRISE_CONNECTION_COPY", target.url()),
    ]);
    site.serve_options = vec!["--node=a".into()];
    (site, target)
}

async fn pack(archive: &Path) {
    let (_cluster, source) = shop().await;
    let (mut site, _) = site_beside(&source);
    site.serve().await;
    // This folder is wherever the archive is unpacked.
    let deploy = site.request(Method::POST, "/workflows?dir=/proc/self/cwd");
    let reply = deploy.body(workflow("changes: [orders]", "")).send().await;
    assert!(reply.unwrap().status().is_success());
    let id = site.start("flow");
    site.until_streaming(id).await;
    site.stop_capture(id).await;
    site.kill();
    site.write("token", &site.token);
    tar(&site, "-czf", archive, &["--exclude=./server.log", "."]);
}

/// The source's log cannot be kept, so the place must be read and found to be of another source.
async fn unpack_and_copy_again(archive: &Path) {
    let (_cluster, source) = shop().await;
    source.execute("DELETE FROM orders WHERE id > 3").await;
    let (mut site, target) = site_beside(&source);
    tar(&site, "-xzf", archive, &["--no-same-owner"]);
    site.token = site.lines("token").remove(0);
    site.serve().await;
    assert_eq!(site.captures().await.len(), 1);

    let id: InstanceId = site.start("flow");
    let reason = site
        .until_state(id, InstanceState::Failed)
        .await
        .reason
        .unwrap();
    // The tests' clusters are copies of one, so those of one run have the same id.
    let gone = ["another PostgreSQL cluster", "no longer exists"];
    assert!(gone.iter().any(|it| reason.contains(it)), "{reason}");
    assert_eq!(target.count().await, 10);

    // A table that it did not know for its own would be refused, as it has rows.
    site.reprise(&["reset", "flow", "--force"]).ok();
    site.until_streaming(site.start("flow")).await;
    assert_eq!(target.count().await, 3);
}

#[tokio::test]
async fn every_kept_capture_and_the_present_one_are_understood() {
    let scratch = tempfile::tempdir().unwrap();
    let archives = archives("capture", scratch.path());
    pack(&archives[0]).await;
    for archive in &archives {
        unpack_and_copy_again(archive).await;
    }
}
