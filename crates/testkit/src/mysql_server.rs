//! Throw-away MySQL and MariaDB servers.

use std::io::Read;
use std::net::{Ipv4Addr, TcpStream};
use std::sync::LazyLock;
use std::time::Duration;

use crate::keeper::{Keeper, find_program};
use crate::{Authority, free_port};

const MARIADB_ADVICE: &str = "install Debian's `mariadb-server` package";
const MYSQLD_VARIABLE: &str = "REPRISE_TEST_MYSQLD";
/// The first byte of a greeting, after its packet's header.
const PROTOCOL_VERSION: u8 = 10;

/// Tests kill processes and never the machine, so what the kernel has been given is safe. An
/// option that is `loose` belongs to one of the two servers.
const STORAGE: &[&str] = &[
    "--innodb-buffer-pool-size=128M",
    "--innodb-doublewrite=0",
    "--innodb-file-per-table=0",
    "--innodb-flush-method=nosync",
    "--innodb-use-native-aio=0",
    "--loose-debug-no-sync",
    "--loose-innodb-log-writer-threads=0",
    "--loose-innodb-log-file-size=48M",
    "--loose-innodb-redo-log-capacity=64M",
    "--performance-schema=0",
];

/// Every server can be the source of a capture, unless a test gives it `--skip-log-bin`.
const BINARY_LOG: &[&str] = &[
    "--binlog-format=ROW",
    "--binlog-row-metadata=FULL",
    "--log-bin=binlog",
    "--log-bin-trust-function-creators=1",
    "--server-id=1",
    "--sync-binlog=0",
];

/// Its time zone is an odd one, so that no test passes because the server happens to be in UTC.
const SERVICE: &[&str] = &[
    "--bind-address=127.0.0.1",
    "--default-time-zone=+05:30",
    "--loose-mysqlx=0",
    "--max-connections=300",
    "--socket=server.sock",
];

/// The servers would take a relative folder to start from where they are installed.
const IN_OWN_FOLDER: &str = r#"exec "$0" --no-defaults --datadir="$PWD/data" --tmpdir="$PWD" "$@""#;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Flavour {
    MariaDb,
    MySql,
}

/// Copying a data folder is several times quicker than making one.
static MARIADB_TEMPLATE: LazyLock<Keeper> = LazyLock::new(|| {
    let installer = find_program("mariadb-install-db", Vec::new(), MARIADB_ADVICE);
    let options = [
        "--auth-root-authentication-method=normal",
        "--skip-name-resolve",
        "--skip-test-db",
    ];
    template(&installer, &options)
});

static MYSQL_TEMPLATE: LazyLock<Keeper> = LazyLock::new(|| {
    let options = [&["--initialize-insecure"], account()].concat();
    template(&Flavour::MySql.program(), &options)
});

fn template(program: &str, options: &[&str]) -> Keeper {
    let keeper = Keeper::new(None, "KILL", &[]);
    let arguments = [
        &["-c", IN_OWN_FOLDER, program],
        options,
        STORAGE,
        &["--skip-log-bin"],
    ];
    keeper.run("sh", &arguments.concat());
    keeper
}

/// They run as root only when they are told to.
fn account() -> &'static [&'static str] {
    match rustix::process::geteuid().is_root() {
        true => &["--user=root"],
        false => &[],
    }
}

impl Flavour {
    /// MariaDB has a `mysqld` too, so MySQL's is never looked for on `PATH`.
    fn program(self) -> String {
        match self {
            Self::MariaDb => find_program("mariadbd", vec!["/usr/sbin".into()], MARIADB_ADVICE),
            Self::MySql => std::env::var(MYSQLD_VARIABLE).unwrap_or_else(|_| {
                panic!("Run scripts/test, or set {MYSQLD_VARIABLE} to the path of MySQL's mysqld.")
            }),
        }
    }
}

/// A server on loopback, for a test that needs to stop it or to change its settings. Others use
/// [`crate::MySqlDatabase`].
pub struct MySqlServer {
    keeper: Keeper,
    pub(crate) flavour: Flavour,
    port: u16,
}

impl MySqlServer {
    /// Blocks until it accepts connections. It offers no TLS, so a [`crate::Proxy`] can read what
    /// passes. `options`, such as `--skip-log-bin`, override the defaults.
    pub fn start(flavour: Flavour, options: &[&str]) -> Self {
        let plain = match flavour {
            Flavour::MariaDb => "--skip-ssl",
            Flavour::MySql => "--tls-version=",
        };
        Self::start_with_files(flavour, &[&[plain], options].concat(), &[])
    }

    /// Its certificate names 127.0.0.1, and it trusts the same authority for clients' certificates.
    pub fn start_with_tls(flavour: Flavour, authority: &Authority) -> Self {
        let options = [
            "--ssl-ca=authority.pem",
            "--ssl-cert=certificate.pem",
            "--ssl-key=key.pem",
        ];
        Self::start_with_files(flavour, &options, &authority.server_files())
    }

    fn start_with_files(flavour: Flavour, options: &[&str], files: &[(&str, String)]) -> Self {
        let (program, port) = (flavour.program(), free_port());
        let command = [
            "sh",
            "-c",
            IN_OWN_FOLDER,
            &program,
            &format!("--port={port}"),
        ];
        let server = [&command, account(), STORAGE, BINARY_LOG, SERVICE, options].concat();
        let keeper = Keeper::new(None, "KILL", &server);
        let template = match flavour {
            Flavour::MariaDb => &*MARIADB_TEMPLATE,
            Flavour::MySql => &*MYSQL_TEMPLATE,
        };
        keeper.copy_data(template, files);
        let server = Self {
            keeper,
            flavour,
            port,
        };
        server.resume();
        server
    }

    pub fn port(&self) -> u16 {
        self.port
    }

    /// Kills it: sessions are cut, and only committed work stays.
    pub fn stop(&self) {
        self.keeper.stop();
    }

    /// Starts it again with the same port and data, and blocks until it accepts connections.
    pub fn resume(&self) {
        self.keeper.start(|| self.greets().unwrap_or(false));
    }

    fn greets(&self) -> std::io::Result<bool> {
        let mut socket = TcpStream::connect((Ipv4Addr::LOCALHOST, self.port))?;
        socket.set_read_timeout(Some(Duration::from_secs(1)))?;
        let mut greeting = [0; 5];
        socket.read_exact(&mut greeting)?;
        Ok(greeting[4] == PROTOCOL_VERSION)
    }
}
