//! The `move` task, with real kills, within one file system and from one to another.

use std::{
    fs,
    os::unix::fs::{MetadataExt, symlink},
    path::Path,
};

use crate::{
    orders_file::run_until,
    site::{Ran, Site},
};

fn site_with(from: &str, to: &str, files: &[&str]) -> Site {
    let site = Site::new();
    let task = format!("{{ name: keep, move: {{ from: '{from}', to: '{to}' }} }}");
    site.write("flow.yaml", format!("workflow: flow\ntasks: [{task}]\n"));
    for file in files {
        fs::create_dir_all(site.path(file).parent().unwrap()).unwrap();
        site.write(file, file);
    }
    site
}

fn run(site: &Site) -> Ran {
    site.reprise(&["run", "flow.yaml", "--recover"])
}

/// Each file under `folder` as `path=content`, and each empty folder as `path/`.
fn contents(folder: &Path) -> Vec<String> {
    let mut found = Vec::new();
    for entry in folder.read_dir().into_iter().flatten().map(Result::unwrap) {
        let name = entry.file_name().into_string().unwrap();
        match fs::read_to_string(entry.path()) {
            Ok(text) => found.push(format!("{name}={text}")),
            Err(_) => match contents(&entry.path()) {
                below if below.is_empty() => found.push(format!("{name}/")),
                below => found.extend(below.iter().map(|it| format!("{name}/{it}"))),
            },
        }
    }
    found.sort();
    found
}

#[test]
fn files_globs_and_folders_go_where_the_paths_say() {
    for (from, to, expected) in [
        (
            "w/in/a",
            "w/out/new",
            "in/.h=w/in/.h in/s/b=w/in/s/b out/new=w/in/a",
        ),
        (
            "w/in/a",
            "w/in/s",
            "in/.h=w/in/.h in/s/a=w/in/a in/s/b=w/in/s/b",
        ),
        (
            "w/in/**",
            "w/out",
            "in/.h=w/in/.h in/s/ out/a=w/in/a out/s/b=w/in/s/b",
        ),
        (
            "w/in/**",
            "w/in/s/",
            "in/.h=w/in/.h in/s/a=w/in/a in/s/b=w/in/s/b",
        ),
        (
            "w/in",
            "w/out/",
            "out/in/.h=w/in/.h out/in/a=w/in/a out/in/s/b=w/in/s/b",
        ),
        (
            "w/in",
            "w/out",
            "out/.h=w/in/.h out/a=w/in/a out/s/b=w/in/s/b",
        ),
        (
            "w/in/",
            "w/out/",
            "in/ out/.h=w/in/.h out/a=w/in/a out/s/b=w/in/s/b",
        ),
    ] {
        let site = site_with(from, to, &["w/in/a", "w/in/.h", "w/in/s/b"]);
        run(&site).ok();
        assert_eq!(
            contents(&site.path("w")).join(" "),
            expected,
            "{from} to {to}"
        );
    }
}

#[test]
fn kill_at_any_point_loses_nothing_and_the_repeat_takes_no_newcomer() {
    let within = [
        "task_ended:1",
        "file_moved:1",
        "file_moved:2",
        "task_ended:2",
    ]
    .map(|it| (it, false));
    let across = [
        "file_copied:1",
        "file_placed:1",
        "file_moved:1",
        "file_placed:2",
    ]
    .map(|it| (it, true));
    for (crash_point, is_across) in within.into_iter().chain(across) {
        let out = if is_across {
            tempfile::tempdir_in("/dev/shm")
        } else {
            tempfile::tempdir()
        };
        let out = out.unwrap();
        let site = site_with("in/*", out.path().to_str().unwrap(), &["in/a", "in/b"]);
        let facts = |path: &Path| {
            path.metadata()
                .map(|it| (it.dev(), it.mode(), it.modified().unwrap()))
                .unwrap()
        };
        let before = facts(&site.path("in/b"));
        run_until(&site, crash_point);
        let was_listed = crash_point != "task_ended:1";
        let mut newcomers = Vec::new();
        for name in ["a", "c"]
            .into_iter()
            .filter(|it| was_listed && !site.path("in").join(it).exists())
        {
            site.write(&format!("in/{name}"), "newcomer");
            newcomers.push(format!("{name}=newcomer"));
        }
        run(&site).ok();
        assert_eq!(contents(out.path()), ["a=in/a", "b=in/b"], "{crash_point}");
        assert_eq!(contents(&site.path("in")), newcomers, "{crash_point}");
        let after = facts(&out.path().join("b"));
        assert_eq!(
            (after.0 != before.0, after.1, after.2),
            (is_across, before.1, before.2)
        );
    }
}

#[test]
fn other_content_is_never_overwritten_and_an_equal_copy_counts_as_moved() {
    let site = site_with("in/*", "out/", &["in/a", "in/b", "out/b"]);
    site.write("out/b", "in/B");
    assert!(
        run(&site)
            .exited(1)
            .contains("in/b was not moved to out/b: something else is there")
    );
    assert_eq!(contents(&site.path("in")), ["a=in/a", "b=in/b"]);
    assert_eq!(contents(&site.path("out")), ["b=in/B"]);
    site.write("out/b", "in/b");
    run(&site).ok();
    assert_eq!(contents(&site.path("out")), ["a=in/a", "b=in/b"]);
    assert!(run(&site).exited(1).contains("no file matches"));
}

#[test]
fn file_is_not_lost_to_a_link_that_leads_back_to_it() {
    for (link, target, words) in [
        ("out", "in", "the same place"),
        ("out/a", "../in/a", "something else is there"),
    ] {
        let site = site_with("in/a", "out/", &["in/a"]);
        fs::create_dir_all(site.path(link).parent().unwrap()).unwrap();
        symlink(target, site.path(link)).unwrap();
        assert!(run(&site).exited(1).contains(words));
        assert_eq!(contents(&site.path("in")), ["a=in/a"]);
    }
}

#[test]
fn name_that_comes_out_empty_does_not_move_its_whole_folder() {
    let site = Site::new();
    fs::create_dir(site.path("drop")).unwrap();
    site.write("drop/unread.csv", "1\n");
    site.write(
        "flow.yaml",
        r#"
workflow: flow
tasks:
  - { name: pick, command: exit 1, recovery_strategy: skip }
  - { name: keep, move: { from: "drop/{{ tasks.pick.outputs.name }}", to: done/ } }
"#,
    );
    let instance = site.reprise(&["run", "flow.yaml", "--json"]).instance(1);
    let reason = instance.reason.unwrap();
    assert!(reason.contains("no name after its last slash"), "{reason}");
    assert_eq!(site.lines("drop/unread.csv"), ["1"]);
}

#[tokio::test]
async fn move_takes_the_files_that_a_wait_saw_and_no_later_one() {
    let site = Site::serving().await;
    std::fs::create_dir(site.path("in")).unwrap();
    site.write("in/a[1].csv", "a");
    site.write("in/b.csv", "b");
    site.deploy(
        "workflow: flow\ntasks:\n  - { name: s, wait: { file: 'in/*.csv', stable_for: 0s } }\n  - { name: late, command: echo c > in/c.csv }\n  - { name: m, move: { from: '{{ tasks.s.outputs.files }}', to: done/ } }\n",
    );
    site.reprise(&["start", "flow", "--wait"]).ok();
    let found = ["done/a[1].csv", "done/b.csv", "in/c.csv"].map(|it| site.lines(it).concat());
    assert_eq!(found, ["a", "b", "c"]);
    assert!(!site.path("in/b.csv").exists());
}
