//! A folder to run commands in, and ways to see their processes.

use std::path::PathBuf;
use std::process::Stdio;

use guardian::{Command, Ended, Guardian, Stop};
use rustix::process::{Pid, Signal, kill_process};
use tempfile::TempDir;
use testkit::eventually;
use tokio::sync::watch;

pub const STAND_IN: &str = env!("CARGO_BIN_EXE_guardian-stand-in");

/// Starts processes that are hard to get rid of, and writes their ids to `family`.
pub const FAMILY: &str = r#"
    stay='echo $$ >> family; exec sleep 300'
    sh -c "$stay" &
    sh -c "trap '' TERM; $stay" &
    (setsid sh -c "$stay" &)
    (setsid env -i sh -c "trap '' TERM; $stay" &)
    until [ "$(cat family 2>/dev/null | wc -l)" = 4 ]; do sleep 0.02; done
    echo $$ >> family
    echo $PPID > runner
"#;

pub struct Site {
    folder: TempDir,
    pub guardian: Guardian,
}

impl Site {
    pub fn new() -> Self {
        let folder = TempDir::new().unwrap();
        let guardian = Guardian::new(STAND_IN.into(), folder.path().join("lock"));
        Self { folder, guardian }
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.path(name)).unwrap_or_default()
    }

    pub fn command(&self, script: &str) -> Command {
        let attempt_id = format!("{:032x}", fastrand::u128(..));
        Command {
            script: script.into(),
            dir: self.folder.path().into(),
            env: Vec::new(),
            log: self.path("logs/log"),
            output_file: self.path(&attempt_id),
            secrets: Vec::new(),
            attempt_id,
        }
    }

    pub async fn run(&self, command: Command) -> Ended {
        self.guardian.run(command, watch::channel(Stop::No).1).await
    }

    pub async fn run_script(&self, script: &str) -> Ended {
        self.run(self.command(script)).await
    }

    /// Runs the command in a server process, which `sh` starts after `preamble`.
    pub fn serve(&self, preamble: &str, command: &Command) -> tokio::process::Child {
        tokio::process::Command::new("sh")
            .args(["-c", &format!("{preamble}\nexec \"$0\" \"$@\""), STAND_IN])
            .arg(self.path("lock"))
            .arg(serde_json::to_string(command).unwrap())
            .process_group(0)
            .stdout(Stdio::piped())
            .kill_on_drop(true)
            .spawn()
            .unwrap()
    }

    /// Waits until a command has written process ids to this file.
    pub async fn ids(&self, name: &str) -> Vec<Pid> {
        let text = eventually(name, async || {
            Some(self.read(name)).filter(|text| text.ends_with('\n'))
        });
        text.await.lines().map(parse_id).collect()
    }

    /// Waits until [`FAMILY`] has run.
    pub async fn family(&self) -> Family {
        let runner = self.ids("runner").await[0];
        Family {
            runner,
            members: self.ids("family").await,
        }
    }
}

pub struct Family {
    pub runner: Pid,
    pub members: Vec<Pid>,
}

impl Family {
    pub fn guardian(&self) -> Pid {
        parse_id(&status(self.runner, "PPid").unwrap())
    }

    pub fn living(&self) -> usize {
        self.members.iter().filter(|&&id| is_alive(id)).count()
    }
}

pub fn is_alive(id: Pid) -> bool {
    status(id, "State").is_some_and(|state| !state.starts_with(['Z', 'X']))
}

pub fn send(signal: Signal, id: Pid) {
    kill_process(id, signal).unwrap();
}

pub async fn freeze(id: Pid) {
    send(Signal::STOP, id);
    let is_frozen = async || status(id, "State")?.starts_with('T').then_some(());
    eventually("the process to freeze", is_frozen).await;
}

pub fn succeeded(ended: &Ended) -> bool {
    matches!(ended, Ended::Exited { status: 0, .. })
}

fn status(id: Pid, field: &str) -> Option<String> {
    let text = std::fs::read_to_string(format!("/proc/{}/status", id.as_raw_nonzero())).ok()?;
    let value = text.lines().find_map(|line| line.strip_prefix(field))?;
    Some(value.trim_start_matches([':', '\t']).to_owned())
}

fn parse_id(text: &str) -> Pid {
    Pid::from_raw(text.parse().unwrap()).unwrap()
}
