//! PostgreSQL's own load generator.

use std::process::Command;

use testkit::Database;

use crate::site::{Process, Ran, Site};

pub fn create_tables(database: &Database) {
    Ran::of(Command::new("pgbench").args(["--initialize", "--quiet", &database.url()])).ok();
}

/// It writes until it is dropped, or the server goes.
pub fn write(site: &Site, database: &Database, options: &[&str]) -> Process {
    let mut command = Command::new("pgbench");
    command
        .args(["--no-vacuum", "--time=600", "--rate=300"])
        .args(options);
    site.spawn(command.arg(database.url()), "pgbench.log")
}
