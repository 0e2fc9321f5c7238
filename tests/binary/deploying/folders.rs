use std::fs;

use model::InstanceState;

use super::{deployed, flow, put};
use crate::site::Site;

const LOADS: &str = "workflow: loads\ntasks:\n  - name: a\n    sql: { connection: warehose, run: SELECT 1 }\n  - name: b\n    command: 'true'\n    env: { KEY: { secret: key } }\n";

fn write_estate(site: &Site, command: &str) {
    for number in 0..300 {
        let path = format!("flows/team-{}/w{number}.yaml", number % 7);
        put(site, &path, flow(&format!("w{number}"), command));
    }
}

#[tokio::test]
async fn kill_in_the_middle_of_a_deploy_leaves_all_as_it_was() {
    for mut site in [Site::new(), Site::on_postgres().await] {
        write_estate(&site, "echo one");
        put(&site, "flows/compose.yaml", "services: { db: {} }\n");
        put(&site, "flows/.git/old.yaml", flow("hidden", "echo"));
        site.serve_until("version_added:450").await;
        let said = site.reprise(&["deploy", "flows"]).ok();
        assert!(
            said.ends_with("300 added, 0 changed, 0 unchanged, 0 removed.\n"),
            "{said}"
        );
        let before = deployed(&site).await;
        assert_eq!(before.len(), 300);

        write_estate(&site, "echo two");
        fs::remove_file(site.path("flows/team-0/w0.yaml")).unwrap();
        site.reprise(&["deploy", "flows", "--prune"])
            .refused("No answer");
        assert_eq!(site.server_ends().await, None);
        site.serve().await;
        assert_eq!(deployed(&site).await, before);

        site.reprise(&["deploy", "flows", "--prune"]).ok();
        let again = site.reprise(&["deploy", "flows", "--prune"]).ok();
        assert_eq!(again, "0 added, 0 changed, 299 unchanged, 0 removed.\n");
        site.restart().await;
        let after = deployed(&site).await;
        assert!(after.len() == 299 && after.iter().all(|it| it.ends_with("@2")));
        let found = site.reprise(&["workflow", "list", "TEAM-3", "w29"]).ok();
        assert_eq!(found.lines().count(), 3, "w290 and w297: {found}");
    }
}

#[tokio::test]
async fn every_error_of_every_file_is_located_and_nothing_is_deployed() {
    let mut site = Site::new();
    site.env
        .push(("REPRISE_CONNECTION_WAREHOUSE", "sqlite:dw.db".into()));
    site.serve().await;
    put(&site, "flows/a.yaml", flow("good", "echo"));
    put(&site, "flows/b/twin.yaml", flow("good", "echo"));
    put(
        &site,
        "flows/c.yaml",
        flow("c", "echo").replace("workflow", "workfow"),
    );
    put(
        &site,
        "flows/d.yaml",
        flow("d", "echo") + "files: [gone.sh, a.yaml.txt]\n",
    );
    put(&site, "flows/a.yaml.txt", "");
    put(&site, "flows/e.yaml", LOADS);
    let ran = site.reprise(&["deploy", "flows"]);
    let places = ran
        .stderr
        .lines()
        .map(|line| line.split(": ").next().unwrap());
    assert_eq!(
        Vec::from_iter(places),
        [
            "flows/b/twin.yaml:1:11",
            "flows/c.yaml:1:1",
            "flows/d.yaml:5:9",
            "flows/e.yaml:4:24",
            "flows/e.yaml:7:27",
            "Nothing was deployed."
        ],
        "{}",
        ran.stderr
    );
    ran.refused("Did you mean `warehouse`?");
    assert!(deployed(&site).await.is_empty());

    put(
        &site,
        "flows/e.yaml",
        LOADS.replace("warehose", "warehouse"),
    );
    let allowed = site.reprise(&["deploy", "flows/e.yaml", "--allow-missing"]);
    assert!(allowed.stderr.contains("no secret `key`") && !allowed.stderr.contains("connection"));
    allowed.ok();
}

#[tokio::test]
async fn dry_run_shows_the_changes_and_the_instances_that_they_strand() {
    let site = Site::serving().await;
    for name in ["changed", "reworded", "removed"] {
        put(&site, &format!("flows/{name}.yaml"), flow(name, "exit 1"));
    }
    site.reprise(&["deploy", "flows"]).ok();
    let [changed, reworded, removed] = ["changed", "reworded", "removed"].map(|it| site.start(it));
    for id in [changed, reworded, removed] {
        site.until_state(id, InstanceState::Failed).await;
    }
    put(&site, "flows/changed.yaml", flow("changed", "exit 0"));
    put(
        &site,
        "flows/reworded.yaml",
        flow("reworded", "exit 1 # a remark"),
    );
    put(&site, "flows/new.yaml", flow("new", "echo"));
    fs::remove_file(site.path("flows/removed.yaml")).unwrap();
    let before = deployed(&site).await;

    let said = site
        .reprise(&["deploy", "flows", "--prune", "--dry-run"])
        .ok();
    for words in [
        "Would add new",
        "-    command: exit 1\n  +    command: exit 0",
        "Would delete removed",
        &format!("by choosing a definition: {changed}."),
        &format!("never be recovered: {removed}."),
    ] {
        assert!(said.contains(words), "no {words} in {said}");
    }
    assert!(!said.contains(&reworded.to_string()), "{said}");
    assert_eq!(deployed(&site).await, before);

    site.reprise(&["deploy", "flows", "--prune"]).ok();
    for (id, recoverable) in [(changed, false), (reworded, true), (removed, false)] {
        assert_eq!(site.instance(id).await.recoverable, recoverable);
    }
}

#[tokio::test]
async fn prune_deletes_only_what_has_left_its_own_folder() {
    let site = Site::serving().await;
    let shared = site.path("server");
    fs::create_dir(&shared).unwrap();
    let deploy = |path, options: &[&str]| {
        site.reprise(
            &[
                &["deploy", path, "--dir", shared.to_str().unwrap()],
                options,
            ]
            .concat(),
        )
    };
    put(&site, "flows/kept.yaml", flow("kept", "echo"));
    put(
        &site,
        "flows/sub/gone.yaml",
        flow("gone", "until [ -e go ]; do sleep 0.02; done"),
    );
    put(&site, "flows/.drafts/draft.yaml", flow("draft", "echo"));
    put(&site, "flows-two/other.yaml", flow("other", "echo"));
    for path in ["flows", "flows-two", "flows/.drafts"] {
        deploy(path, &[]).ok();
    }
    let all = deployed(&site).await;
    put(&site, "flows/sub/gone.yaml", "");
    deploy("flows", &["--prune"]).refused("It held the workflow gone");
    fs::remove_file(site.path("flows/sub/gone.yaml")).unwrap();
    let live = site.start("gone");
    put(&site, "flows/kept.yaml", flow("kept", "echo changed"));
    deploy("flows", &["--prune"]).refused(&format!("{live} of gone is live"));
    deploy("flows/kept.yaml", &["--prune"]).refused("needs a folder");
    assert_eq!(deployed(&site).await, all);

    site.write("server/sub/go", "");
    site.until_state(live, InstanceState::Completed).await;
    deploy("flows", &["--prune"]).ok();
    assert_eq!(deployed(&site).await, ["draft@1", "kept@2", "other@1"]);

    put(&site, "build-1/once.yaml", flow("once", "echo"));
    put(&site, "build-2/twice.yaml", flow("twice", "echo"));
    for checkout in ["build-1", "build-2"] {
        deploy(checkout, &["--prune", "--label", "etl"]).ok();
    }
    assert_eq!(
        deployed(&site).await,
        ["draft@1", "kept@2", "other@1", "twice@1"]
    );
}

#[tokio::test]
async fn workflows_that_name_one_another_are_checked_as_they_would_be_afterwards() {
    let site = Site::serving().await;
    let calling =
        |name, other| format!("workflow: {name}\ntasks:\n  - {{ name: a, workflow: {other} }}\n");
    put(&site, "top/top.yaml", calling("top", "middle"));
    site.reprise(&["deploy", "top"])
        .refused("top/top.yaml:3:26: There is no workflow `middle`");
    put(
        &site,
        "rest/middle.yaml",
        flow("middle", "echo").replace("command", "comand"),
    );
    let ran = site.reprise(&["deploy", "top", "rest"]);
    assert!(!ran.stderr.contains("top.yaml"), "{}", ran.stderr);
    ran.refused("rest/middle.yaml:4:5");
    put(&site, "rest/middle.yaml", flow("middle", "echo"));
    put(&site, "rest/other.yaml", flow("other", "echo"));
    site.reprise(&["deploy", "top", "rest"]).ok();

    put(&site, "rest/middle.yaml", calling("middle", "top"));
    site.reprise(&["deploy", "rest"]).refused("cycle");
    fs::remove_file(site.path("rest/middle.yaml")).unwrap();
    site.reprise(&["deploy", "rest", "--prune"])
        .refused("top would break");
    site.reprise(&["workflow", "delete", "middle"])
        .refused("top would break");

    site.reprise(&["workflow", "disable", "middle", "--reason", "audit week"])
        .ok();
    let said = site.reprise(&["start", "top", "--wait"]).exited(1);
    assert!(said.contains("audit week"), "{said}");
    site.reprise(&["workflow", "delete", "middle", "--allow-missing"])
        .ok();
    site.reprise(&["deploy", "rest"]).ok();
    assert_eq!(deployed(&site).await, ["other@1", "top@1"]);
}
