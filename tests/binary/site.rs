//! One folder with its workflows, its data folder, and a server that tests start and kill.

use std::{
    fs::{self, File},
    os::unix::process::CommandExt,
    path::PathBuf,
    process::{Child, Command, Stdio},
    time::Duration,
};

use model::{AttemptState, InstanceId, InstanceState, InstanceView, Timestamp};
use reqwest::{Method, StatusCode};
use rustix::process::{Pid, Signal, kill_process};
use serde_json::{Value, json};
use tempfile::TempDir;
use testkit::{Database, Mailpit, eventually, free_port};

pub const ALERT_ADDRESS: &str = "oncall@example.com";

pub struct Site {
    dir: TempDir,
    pub port: u16,
    /// Added to the environment of every process.
    pub env: Vec<(&'static str, String)>,
    /// Added to every `serve`.
    pub serve_options: Vec<String>,
    pub token: String,
    server: Option<Process>,
    http: reqwest::Client,
    _store: Option<Database>,
}

pub struct Ran {
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

/// Killed when it is dropped.
pub struct Process(Child);

impl Site {
    /// With its store in SQLite. The server is not started.
    pub fn new() -> Self {
        #[expect(deprecated, reason = "ring is the provider that the product uses")]
        let _ = rustls::crypto::ring::default_provider().install_default();
        Self {
            dir: tempfile::tempdir().unwrap(),
            port: free_port(),
            env: Vec::new(),
            serve_options: Vec::new(),
            token: String::new(),
            server: None,
            http: reqwest::Client::builder()
                .tls_certs_only([])
                .pool_max_idle_per_host(0)
                .build()
                .unwrap(),
            _store: None,
        }
    }

    pub async fn on_postgres() -> Self {
        let store = Database::create().await;
        let mut site = Self::new();
        site.env.push(("REPRISE_STORE", store.url()));
        site._store = Some(store);
        site
    }

    pub async fn serving() -> Self {
        let mut site = Self::new();
        site.serve().await;
        site
    }

    /// Speeds up the engine's clock, so that retry intervals pass quickly.
    pub fn sped_up(mut self, speed: u32) -> Self {
        self.env.push((
            "REPRISE_TEST_CLOCK",
            format!("{} {speed}", Timestamp::now()),
        ));
        self
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.dir.path().join(name)
    }

    pub fn write(&self, name: &str, text: impl AsRef<[u8]>) {
        fs::write(self.path(name), text).unwrap();
    }

    /// A missing file has no lines.
    pub fn lines(&self, name: &str) -> Vec<String> {
        fs::read_to_string(self.path(name))
            .unwrap_or_default()
            .lines()
            .map(str::to_owned)
            .collect()
    }

    pub async fn until_lines(&self, name: &str, count: usize) -> Vec<String> {
        eventually(&format!("{count} lines in {name}"), async || {
            Some(self.lines(name)).filter(|lines| lines.len() >= count)
        })
        .await
    }

    pub fn url(&self) -> String {
        format!("http://127.0.0.1:{}", self.port)
    }

    pub fn command(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_reprise"));
        for (name, _) in
            std::env::vars_os().filter(|(name, _)| name.as_encoded_bytes().starts_with(b"REPRISE_"))
        {
            command.env_remove(name);
        }
        command
            .args(arguments)
            .current_dir(self.dir.path())
            .env("REPRISE_DATA_DIR", self.path("data"))
            .env("REPRISE_SERVER", self.url())
            .env("REPRISE_TOKEN", &self.token)
            .env("REPRISE_ADMIN_PASSWORD", "the admin's password")
            .envs(self.env.clone())
            .stdin(Stdio::null());
        command
    }

    /// Runs the binary to its end.
    pub fn reprise(&self, arguments: &[&str]) -> Ran {
        Ran::of(&mut self.command(arguments))
    }

    /// Runs the binary to its end, with `line` on stdin.
    pub fn piped(&self, line: &str, arguments: &[&str]) -> Ran {
        self.write("stdin", format!("{line}\n"));
        Ran::of(
            self.command(arguments)
                .stdin(File::open(self.path("stdin")).unwrap()),
        )
    }

    /// Starts the binary in a process group of its own, with its output in `log`.
    pub fn spawn(&self, command: &mut Command, log: &str) -> Process {
        let log = File::options()
            .create(true)
            .append(true)
            .open(self.path(log))
            .unwrap();
        Process(
            command
                .process_group(0)
                .stdout(log.try_clone().unwrap())
                .stderr(log)
                .spawn()
                .unwrap(),
        )
    }

    pub async fn serve(&mut self) {
        self.serve_with(|_| {}).await;
    }

    /// The server kills itself the nth time that it passes a named point, as in `after_save:3`.
    pub async fn serve_until(&mut self, crash_point: &str) {
        self.serve_with(|command| _ = command.env("REPRISE_TEST_CRASH_AT", crash_point))
            .await;
    }

    /// Returns once the server answers, or has died at a crash point.
    pub async fn serve_with(&mut self, adjust: impl FnOnce(&mut Command)) {
        assert!(self.server.is_none(), "a server is running");
        if self.token.is_empty() {
            self.token = self
                .reprise(&["token", "create", "--role", "administrator"])
                .ok()
                .trim()
                .to_owned();
        }
        let mut command = self.command(&["serve", "--listen", &format!("127.0.0.1:{}", self.port)]);
        adjust(command.args(&self.serve_options));
        let mut server = self.spawn(&mut command, "server.log");
        eventually("the server's start", async || {
            match server.0.try_wait().unwrap() {
                Some(status) if status.code().is_some() => {
                    panic!("the server ended: {:?}", self.lines("server.log"))
                }
                Some(_) => Some(()),
                None => self
                    .http
                    .get(format!("{}/healthz", self.url()))
                    .send()
                    .await
                    .ok()
                    .map(drop),
            }
        })
        .await;
        self.server = Some(server);
    }

    pub fn server(&mut self) -> &mut Process {
        self.server.as_mut().expect("a server was started")
    }

    /// SIGKILL, to the server alone.
    pub fn kill(&mut self) {
        self.server = None;
    }

    /// Waits for the server to end, and returns its exit status.
    pub async fn server_ends(&mut self) -> Option<i32> {
        self.server
            .take()
            .expect("a server was started")
            .end()
            .await
    }

    pub async fn restart(&mut self) {
        self.kill();
        self.serve().await;
    }

    pub fn request(&self, method: Method, path: &str) -> reqwest::RequestBuilder {
        let request = self
            .http
            .request(method, format!("{}/api/v1{path}", self.url()));
        request
            .bearer_auth(&self.token)
            .timeout(Duration::from_secs(90))
    }

    /// A null `body` sends none.
    pub async fn api(&self, method: Method, path: &str, body: Value) -> (StatusCode, Value) {
        let request = self.request(method, path);
        let response = if body.is_null() {
            request
        } else {
            request.json(&body)
        }
        .send()
        .await
        .unwrap();
        (response.status(), response.json().await.unwrap_or_default())
    }

    /// Calls the API, and requires success.
    pub async fn call(&self, method: Method, path: &str, body: Value) -> Value {
        let (status, reply) = self.api(method, path, body).await;
        assert!(status.is_success(), "{path}: {status} {reply}");
        reply
    }

    pub async fn get(&self, path: &str) -> Value {
        self.call(Method::GET, path, Value::Null).await
    }

    pub async fn set_recovery(&self, settings: Value) {
        self.call(Method::PUT, "/settings/recovery", settings).await;
    }

    /// Turns alerts on, with a real mail server behind them.
    pub async fn alert_through(&self, mailpit: &Mailpit) {
        let smtp = json!({ "host": "127.0.0.1", "port": mailpit.smtp_port(), "security": "none", "sender_email": "reprise@example.com" });
        self.call(Method::PUT, "/settings/smtp", smtp).await;
        self.set_recovery(json!({ "send_email_alert": true, "emails_to_alert": [ALERT_ADDRESS] }))
            .await;
    }

    /// Waits until nothing is left to send, then returns the subjects of what has arrived.
    pub async fn subjects_at(&self, mailpit: &Mailpit) -> Vec<String> {
        eventually("an empty outbox", async || {
            (self.get("/outbox").await["items"] == json!([])).then_some(())
        })
        .await;
        mailpit
            .messages()
            .await
            .into_iter()
            .map(|message| message.subject)
            .collect()
    }

    pub fn deploy(&self, workflow: &str) {
        self.write("flow.yaml", workflow);
        self.reprise(&["deploy", "flow.yaml"]).ok();
    }

    pub fn start(&self, workflow: &str) -> InstanceId {
        self.reprise(&["start", workflow])
            .ok()
            .trim()
            .parse()
            .unwrap()
    }

    /// Runs a command such as `recover` on one instance.
    pub fn order(&self, command: &str, id: InstanceId, options: &[&str]) -> Ran {
        self.reprise(&[&[command, &id.to_string()], options].concat())
    }

    pub async fn instance(&self, id: InstanceId) -> InstanceView {
        serde_json::from_value(self.get(&format!("/instances/{id}")).await).unwrap()
    }

    pub async fn until(
        &self,
        id: InstanceId,
        what: &str,
        holds: impl Fn(&InstanceView) -> bool,
    ) -> InstanceView {
        eventually(what, async || {
            let instance = self.instance(id).await;
            let reached = holds(&instance);
            assert!(
                reached || instance.state.is_live(),
                "it ended before {what}: {instance:#?}"
            );
            reached.then_some(instance)
        })
        .await
    }

    pub async fn until_state(&self, id: InstanceId, state: InstanceState) -> InstanceView {
        self.until(id, state.as_str(), |instance| instance.state == state)
            .await
    }
}

impl Ran {
    pub fn of(command: &mut Command) -> Self {
        let output = command.output().unwrap();
        Self {
            code: output.status.code(),
            stdout: String::from_utf8(output.stdout).unwrap(),
            stderr: String::from_utf8(output.stderr).unwrap(),
        }
    }

    /// Requires an exit status, and returns stdout.
    #[track_caller]
    pub fn exited(self, code: i32) -> String {
        assert_eq!(self.code, Some(code), "{}{}", self.stdout, self.stderr);
        self.stdout
    }

    #[track_caller]
    pub fn ok(self) -> String {
        self.exited(0)
    }

    /// Requires exit status 2, with `words` in the reason.
    #[track_caller]
    pub fn refused(self, words: &str) {
        assert!(
            self.stderr.contains(words),
            "no \"{words}\" in: {}{}",
            self.stdout,
            self.stderr
        );
        self.exited(2);
    }

    /// Requires an exit status, and reads what `--json` printed.
    #[track_caller]
    pub fn instance(self, code: i32) -> InstanceView {
        serde_json::from_str(&self.exited(code)).unwrap()
    }
}

impl Process {
    pub fn pid(&self) -> Pid {
        Pid::from_child(&self.0)
    }

    pub fn signal(&self, signal: Signal) {
        kill_process(self.pid(), signal).unwrap();
    }

    pub fn has_ended(&mut self) -> bool {
        self.0.try_wait().unwrap().is_some()
    }

    /// `None` if a signal ended it.
    pub async fn end(mut self) -> Option<i32> {
        eventually("the process's end", async || self.0.try_wait().unwrap())
            .await
            .code()
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

/// The states of one task's attempts, in order.
pub fn states(instance: &InstanceView, task: &str) -> Vec<AttemptState> {
    instance
        .attempts
        .iter()
        .filter(|attempt| attempt.task == task)
        .map(|attempt| attempt.state)
        .collect()
}

/// What all attempts say that they have written.
pub fn written(instance: &InstanceView) -> u64 {
    instance
        .attempts
        .iter()
        .filter_map(|attempt| attempt.rows)
        .map(|rows| rows.written)
        .sum()
}

/// A process that has ended and is not yet reaped does not count.
pub fn is_alive(pid: &str) -> bool {
    fs::read_to_string(format!("/proc/{pid}/stat")).is_ok_and(|stat| !stat.contains(") Z "))
}
