//! Throw-away PostgreSQL clusters.

use std::path::PathBuf;
use std::process::Command;
use std::sync::LazyLock;

use crate::keeper::{Account, Keeper, find_program};
use crate::{Authority, free_port};

const ADVICE: &str = "install Debian's `postgresql` package";

/// The superuser needs no password, and everybody else does.
const ACCESS_RULES: &str = "\
host all postgres 127.0.0.1/32 trust
host all all 127.0.0.1/32 scram-sha-256
";

/// Tests kill processes and never the machine, so what the kernel has been given is safe.
const SETTINGS: &str = "\
listen_addresses = '127.0.0.1'
unix_socket_directories = ''
fsync = off
max_connections = 300
shared_buffers = 64MB
timezone = 'UTC'
wal_level = logical
max_replication_slots = 200
max_wal_senders = 50
";

/// Copying a cluster is several times quicker than making one.
static TEMPLATE: LazyLock<Keeper> = LazyLock::new(|| {
    let keeper = Keeper::new(account(), "KILL", &[]);
    keeper.run(
        &program("initdb"),
        &["--no-sync", "--no-locale", "-EUTF8", "-Upostgres", "data"],
    );
    for (file, text) in [("pg_hba.conf", ACCESS_RULES), ("postgresql.conf", SETTINGS)] {
        std::fs::write(keeper.folder().join("data").join(file), text).expect("a writable cluster");
    }
    keeper
});

/// A cluster on loopback, for a test that needs to stop it. Others use [`crate::Database`].
pub struct Postgres {
    keeper: Keeper,
    port: u16,
}

impl Postgres {
    /// Blocks until the cluster accepts connections.
    pub fn start() -> Self {
        Self::start_with_files(&[], &[])
    }

    /// Each setting is written as `wal_level=replica`.
    pub fn start_with(settings: &[&str]) -> Self {
        let options = Vec::from_iter(settings.iter().flat_map(|it| ["-c", it]));
        Self::start_with_files(&options, &[])
    }

    /// Its certificate names 127.0.0.1.
    pub fn start_with_tls(authority: &Authority) -> Self {
        let options = [
            "--ssl=on",
            "--ssl-cert-file=certificate.pem",
            "--ssl-key-file=key.pem",
        ];
        Self::start_with_files(&options, &authority.server_files())
    }

    fn start_with_files(options: &[&str], files: &[(&str, String)]) -> Self {
        let port = free_port();
        let server = [&program("postgres"), "-Ddata", "-p", &port.to_string()];
        let keeper = Keeper::new(account(), "QUIT", &[&server, options].concat());
        keeper.copy_data(&TEMPLATE, files);
        let postgres = Self { keeper, port };
        postgres.resume();
        postgres
    }

    /// The database `postgres`, as the superuser.
    pub fn url(&self) -> String {
        url("postgres", self.port, "postgres")
    }

    pub fn port(&self) -> u16 {
        self.port
    }

    /// Stops it as a crash would: sessions are cut, and only committed work stays.
    pub fn stop(&self) {
        self.keeper.stop();
    }

    /// Stops it in good order, as an administrator would, and blocks until it is gone.
    pub fn shut_down(&self) {
        let arguments = ["stop", "-Ddata", "--mode=fast"];
        self.keeper.run(&program("pg_ctl"), &arguments);
        self.keeper.stop();
    }

    /// Runs a shell script as the server's user, beside the cluster's folder `data`.
    pub fn shell(&self, script: &str) {
        self.keeper.run("sh", &["-ec", script]);
    }

    /// Sends SIGKILL to all of its processes, and blocks until they have let go of their memory.
    pub fn kill(&self) {
        self.shell(
            r#"server=$(head -1 data/postmaster.pid)
            kill -STOP "$server"
            all="$server $(cat "/proc/$server/task/$server/children")"
            kill -KILL $all
            for id in $all; do while grep -qs . "/proc/$id/maps"; do sleep 0.01; done; done
            rm data/postmaster.pid"#,
        );
        self.keeper.stop();
    }

    /// Starts it again with the same port and data, and blocks until it accepts connections.
    pub fn resume(&self) {
        let status_file = self.keeper.folder().join("data/postmaster.pid");
        self.keeper.start(|| {
            std::fs::read_to_string(&status_file)
                .is_ok_and(|status| status.trim_end().ends_with("ready"))
        });
    }
}

pub(crate) fn url(credentials: &str, port: u16, database: &str) -> String {
    format!("postgres://{credentials}@127.0.0.1:{port}/{database}")
}

pub(crate) fn program(name: &str) -> String {
    let mut debian_folders: Vec<PathBuf> = std::fs::read_dir("/usr/lib/postgresql")
        .into_iter()
        .flatten()
        .flatten()
        .map(|version| version.path().join("bin"))
        .collect();
    debian_folders.sort_by(|left, right| right.cmp(left));
    find_program(name, debian_folders, ADVICE)
}

/// PostgreSQL refuses to run as root.
fn account() -> Option<Account> {
    let id = |option| {
        let output = Command::new("id").args([option, "postgres"]).output();
        String::from_utf8_lossy(&output.expect("id runs").stdout)
            .trim()
            .parse()
            .unwrap_or_else(|_| panic!("There is no user `postgres`: {ADVICE}."))
    };
    rustix::process::geteuid().is_root().then(|| Account {
        user: id("-u"),
        group: id("-g"),
    })
}
