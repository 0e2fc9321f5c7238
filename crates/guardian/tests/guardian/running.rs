//! What a command is given, and what comes back.

use std::collections::BTreeMap;
use std::os::unix::fs::PermissionsExt;
use std::sync::Arc;

use guardian::{Ended, Guardian, MAX_OUTPUT_BYTES};
use tokio::task::JoinSet;

use crate::site::{FAMILY, Site, succeeded};

#[tokio::test]
async fn status_outputs_and_last_line_come_back() {
    let site = Site::new();
    let mut command = site.command(
        r#"echo one; echo two >&2; echo "  $WORD"; echo
           printf 'n=1\n\nn=2\r\nquery=a=b c' > "$REPRISE_OUTPUT"; exit 3"#,
    );
    command.env = vec![("WORD".into(), "$(three)".into())];
    let output_file = command.output_file.clone();
    let outputs = [("n", "2"), ("query", "a=b c")].map(|(key, value)| (key.into(), value.into()));
    assert_eq!(
        site.run(command).await,
        Ended::Exited {
            status: 3,
            outputs: Ok(BTreeMap::from(outputs)),
            last_line: Some("$(three)".into()),
        }
    );
    assert_eq!(site.read("logs/log"), "one\ntwo\n  $(three)\n\n");
    let log = site.path("logs/log").metadata().unwrap();
    assert_eq!(log.permissions().mode() & 0o077, 0);
    assert!(!output_file.exists());
}

#[tokio::test]
async fn silent_command_creates_no_log() {
    let site = Site::new();
    assert!(succeeded(&site.run_script("true").await));
    assert!(!site.path("logs").exists());
}

#[tokio::test]
async fn bad_outputs_get_an_error_that_says_what_is_wrong() {
    let site = Site::new();
    let too_much = format!("head -c {} /dev/zero >", MAX_OUTPUT_BYTES + 1);
    for (write, expected) in [
        (r"printf 'a=1\nnonsense\n' >", "line 2 is not key=value"),
        (r"printf 'a = 1' >", "line 1 is not key=value"),
        (r"printf 'a=\377' >", "UTF-8"),
        (&too_much, "limit of 64 KiB"),
    ] {
        let ended = site.run_script(&format!("{write} $REPRISE_OUTPUT")).await;
        assert!(
            matches!(&ended, Ended::Exited { outputs: Err(error), .. } if error.contains(expected)),
            "{write}: {ended:?}"
        );
    }
}

#[tokio::test]
async fn command_that_cannot_start_says_why() {
    let mut site = Site::new();
    let mut homeless = site.command("true");
    homeless.dir = site.path("missing");
    let mut ends = vec![
        (site.run(homeless).await, "working folder"),
        (site.run_script("echo \0").await, "zero byte"),
        (site.run_script(&"#".repeat(3 << 20)).await, "too long"),
    ];
    site.guardian = Guardian::new(site.path("missing"), site.path("lock"));
    ends.push((site.run_script("true").await, "did not start"));
    for (ended, expected) in ends {
        assert!(
            matches!(&ended, Ended::NotStarted(reason) if reason.contains(expected)),
            "{ended:?}"
        );
    }
}

#[tokio::test]
async fn death_by_signal_is_reported_as_such() {
    let ended = Site::new().run_script("kill -TERM 0").await;
    assert_eq!(ended, Ended::Signaled { signal: 15 });
}

#[tokio::test]
async fn nothing_outlives_a_command_that_exits() {
    let site = Site::new();
    assert!(succeeded(&site.run_script(FAMILY).await));
    assert_eq!(site.family().await.living(), 0);
}

#[tokio::test]
async fn command_inherits_nothing_private_from_the_server() {
    let site = Site::new();
    let command = site.command(
        r"env | grep -o -e '^REPRISE_[A-Z_]*' -e '^SHARED=.*' | sort
          ulimit -n; readlink /proc/$$/fd/0; ls /proc/$$/fd
          cut -d' ' -f7,32,33 /proc/self/stat",
    );
    let preamble = "export REPRISE_TOKEN=t SHARED=s; ulimit -Sn 200; trap '' INT USR1; exec 7</";
    site.serve(preamble, &command).wait().await.unwrap();
    // The last line is the terminal, the blocked signals and the ignored signals.
    assert_eq!(
        site.read("logs/log"),
        "REPRISE_ATTEMPT_ID\nREPRISE_OUTPUT\nSHARED=s\n200\n/dev/null\n0\n1\n2\n0 0 0\n"
    );
}

#[tokio::test]
async fn large_output_is_logged_whole_and_its_last_line_is_shortened() {
    let site = Site::new();
    let ended = site
        .run_script(r"yes é | head -n 1000000 | tr -d '\n'")
        .await;
    let Ended::Exited { last_line, .. } = ended else {
        panic!("{ended:?}")
    };
    assert_eq!(last_line, Some("é".repeat(300) + "…"));
    assert!(site.read("logs/log") == "é".repeat(1_000_000));
}

#[tokio::test]
async fn full_disk_does_not_hold_up_a_command() {
    let site = Site::new();
    let mut command = site.command("seq 200000");
    command.log = "/dev/full".into();
    let ended = site.run(command).await;
    assert!(
        matches!(&ended, Ended::Exited { status: 0, last_line: Some(line), .. } if line == "200000"),
        "{ended:?}"
    );
}

#[tokio::test]
async fn commands_run_side_by_side_and_each_gets_its_own_result() {
    const COMMANDS: i32 = 40;
    let site = Arc::new(Site::new());
    let mut runs = JoinSet::new();
    for number in 0..COMMANDS {
        let site = site.clone();
        runs.spawn(async move {
            let meet = format!("touch here.{number}; until set here.*; [ $# = {COMMANDS} ]");
            let script = format!("{meet}; do sleep 0.1; done; exit {number}");
            for _ in 0..5 {
                let ended = site.run_script(&script).await;
                assert!(matches!(ended, Ended::Exited { status, .. } if status == number));
            }
        });
    }
    runs.join_all().await;
}
