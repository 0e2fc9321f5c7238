//! What a server and a role must have before a capture begins.

use model::{Failure, FailureClass, Lack};

use super::client::Client;
use super::control::Control;
use super::{catalogue, publication, table_lacks};
use crate::fault::Result;
use crate::sql::edits::blocking_lack;
use crate::sql::session::Row;

const MIN_VERSION: u64 = 130_000;
/// One is for the log, and the other for a moment at the start of each table's copy.
const SLOTS_AND_SENDERS: u64 = 2;
const RESTART: &str = "The new setting needs a restart of the server.";

/// What the capture itself holds counts as free, since it ends its earlier readers.
const SERVER: &str = "
    WITH own AS (SELECT * FROM pg_replication_slots WHERE starts_with(slot_name::text, $1))
    SELECT current_setting('server_version_num')::int8, pg_is_in_recovery(), current_setting('wal_level'),
           quote_ident(current_user), quote_ident(current_database()),
           EXISTS (SELECT FROM pg_roles WHERE rolname = current_user AND (rolsuper OR rolreplication)
                      OR rolname = 'rds_replication' AND pg_has_role(oid, 'USAGE')),
           has_database_privilege(current_database(), 'CREATE') OR EXISTS (SELECT FROM pg_publication WHERE pubname = $1),
           EXISTS (SELECT FROM own WHERE slot_name = $1), EXISTS (SELECT FROM own WHERE active),
           current_setting('max_replication_slots')::int8,
           (SELECT count(*) FROM pg_replication_slots) - (SELECT count(*) FROM own),
           current_setting('max_wal_senders')::int8,
           (SELECT count(*) FROM pg_stat_replication WHERE NOT EXISTS (SELECT FROM own WHERE active_pid = pid))";

pub async fn check(control: &mut Control) -> Result<Vec<Lack>> {
    let server = match control.sure_row(SERVER).await {
        Ok(server) => server,
        Err(failure) if is_shut_out(&failure) => return Ok(vec![shut_out(control, failure)]),
        Err(failure) => return Err(failure),
    };
    if server.count(0) < MIN_VERSION {
        let problem = "A capture needs PostgreSQL 13 or later.";
        return Ok(vec![blocking_lack(problem, None)]);
    }
    let (mut lacks, is_being_read) = (of_server(&server), server.flag(8));
    if lacks.is_empty() && !is_being_read {
        match Client::connect(&control.server).await {
            Ok(client) => client.close().await,
            Err(failure) if is_shut_out(&failure) => lacks.push(shut_out(control, failure)),
            Err(failure) if failure.class == FailureClass::Other => {
                lacks.push(blocking_lack(failure.message, None));
            }
            Err(failure) => return Err(failure),
        }
    }
    let entries = catalogue::entries(control).await?;
    lacks.extend(table_lacks::of_all(&control.tables, &entries));
    for entry in entries.iter().flatten() {
        publication::spare(control, entry).await?;
    }
    Ok(lacks)
}

fn of_server(server: &Row) -> Vec<Lack> {
    let (level, role, database) = (server.text(2), server.text(3), server.text(4));
    let mut lacks = Vec::new();
    if server.flag(1) {
        let problem = "The source is a standby, on which no publication can be created. Give the \
                       url of its primary.";
        lacks.push(blocking_lack(problem, None));
    }
    if level != "logical" {
        let problem = format!("The source's wal_level is {level}, and not logical. {RESTART}");
        let fix = "ALTER SYSTEM SET wal_level = logical;".to_owned();
        lacks.push(blocking_lack(problem, fix));
    }
    if !server.flag(5) {
        let problem = format!("The role {role} may not read the log.");
        lacks.push(blocking_lack(
            problem,
            format!("ALTER ROLE {role} REPLICATION;"),
        ));
    }
    if !server.flag(6) {
        let problem = format!("The role {role} may not create a publication in {database}.");
        let fix = format!("GRANT CREATE ON DATABASE {database} TO {role};");
        lacks.push(blocking_lack(problem, fix));
    }
    let has_begun = server.flag(7);
    for (setting, what, at, needed) in [
        (
            "max_replication_slots",
            "replication slots",
            9,
            SLOTS_AND_SENDERS,
        ),
        ("max_wal_senders", "log senders", 11, 1),
    ] {
        let (limit, used) = (server.count(at), server.count(at + 1));
        if limit < used + needed {
            let problem = format!(
                "Others use {used} of the source's {limit} {what}, and a capture needs {needed} to \
                 copy a table. {RESTART}"
            );
            let fix = format!(
                "ALTER SYSTEM SET {setting} = {};",
                used + 2 * SLOTS_AND_SENDERS
            );
            // A capture that has begun may have nothing to copy, and a sender may soon be free.
            lacks.push(Lack {
                is_blocking: !has_begun,
                ..blocking_lack(problem, fix)
            });
        }
    }
    lacks
}

fn is_shut_out(failure: &Failure) -> bool {
    failure.message.contains("pg_hba.conf")
}

fn shut_out(control: &Control, failure: Failure) -> Lack {
    let options = &control.server.options;
    let role = options.get_username();
    let database = options.get_database().unwrap_or(role);
    let problem = format!(
        "{failure} Before any line of pg_hba.conf that rejects the capture, add this one, with the \
         address of Reprise: host \"{database}\" \"{role}\" ADDRESS/32 scram-sha-256"
    );
    blocking_lack(problem, "SELECT pg_reload_conf();".to_owned())
}
