//! Recoveries of many instances, where some run others.

use model::{InstanceId, InstanceState::Failed};

use super::{DAYS, NIGHTLY, accepted, report};
use crate::{children::child_of, site::Site};

/// Returns the parent and its child.
async fn bad_night(site: &Site, day: &str) -> [InstanceId; 2] {
    let parent = site.start_for("parent", day);
    site.until_state(parent, Failed).await;
    [parent, child_of(site, parent).await]
}

async fn with_parent(tasks: &str) -> Site {
    let site = Site::serving().await;
    site.deploy(NIGHTLY);
    site.deploy(&format!("workflow: parent\ntasks: [{tasks}]\n"));
    site
}

#[tokio::test]
async fn parent_goes_on_only_when_its_childs_turn_comes() {
    let site = with_parent("{ name: sub, workflow: nightly }").await;
    let [monday, _] = bad_night(&site, DAYS[0]).await;
    let [tuesday, _] = bad_night(&site, DAYS[1]).await;
    site.write("mended", "");
    report(&site, 0, "recover --workflow nightly --yes");
    site.until_lines("trace", 1).await;
    site.until_revived(monday).await;
    assert_eq!(site.instance(tuesday).await.state, Failed);
    site.write("go", "");
    site.until_revived(tuesday).await;
    site.until_completed(tuesday).await;
    site.until_completed(monday).await;
}

#[tokio::test]
async fn child_whose_failure_its_parent_skipped_is_recovered_by_itself() {
    let site = with_parent(
        "{ name: sub, workflow: nightly, recovery_strategy: skip }, { name: then, command: test -e mended }",
    )
    .await;
    let ids = bad_night(&site, DAYS[0]).await;
    site.write("mended", "");
    site.write("go", "");
    assert_eq!(accepted(&report(&site, 0, "recover --since 1h --yes")), ids);
    for id in ids {
        site.until_completed(id).await;
    }
}

#[tokio::test]
async fn child_is_not_reported_as_recovered_when_its_parent_is_refused() {
    let site =
        with_parent("{ name: stage, command: test -e staged }, { name: sub, workflow: nightly }")
            .await;
    let monday = site.start_for("parent", DAYS[0]);
    site.until_state(monday, Failed).await;
    site.write("staged", "");
    bad_night(&site, DAYS[1]).await;
    let trial = report(&site, 2, "recover --since 1h --dry-run");
    assert_eq!(accepted(&trial), [monday]);
    assert!(trial.items[2].message.contains("which is refused"));
}

impl Site {
    async fn until_revived(&self, id: InstanceId) {
        testkit::eventually("the parent's recovery", async || {
            (self.instance(id).await.recoveries == 1).then_some(())
        })
        .await;
    }
}
