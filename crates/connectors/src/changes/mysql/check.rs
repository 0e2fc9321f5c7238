//! Names the settings and the rights that a capture lacks. A right is tried rather than looked up,
//! so it counts however it was granted.

use std::collections::HashMap;

use model::Lack;

use super::definition::Definition;
use super::files::{is_at_least, passing_id, show_status};
use super::source::{Source, Table};
use super::stream::Stream;
use crate::changes::lack::risk;
use crate::fault::Result;
use crate::sql::Dialect;
use crate::sql::edits::blocking_lack;
use crate::sql::mysql::server::errors::*;
use crate::sql::mysql::server::reply_of;
use crate::sql::mysql::session::MySqlSession;
use crate::sql::session::{Row, Session};
use crate::sql::source::only_text;

const VARIABLES: &str = "SHOW GLOBAL VARIABLES WHERE variable_name LIKE '%bin%log%'
    OR variable_name IN ('log_bin', 'log_slave_updates', 'log_replica_updates', 'expire_logs_days',
                         'gtid_slave_pos', 'wsrep_on')";
/// Each with the value that it needs.
const NEEDED: [(&str, &str); 4] = [
    ("binlog_format", "ROW"),
    ("binlog_row_image", "FULL"),
    ("binlog_row_metadata", "FULL"),
    ("binlog_row_value_options", ""),
];
/// A capture that stops on a Friday is found on Monday.
const SHORT_RETENTION_SECONDS: f64 = 3.0 * 86_400.0;
const DENIED: [u16; 4] = [DATABASE_DENIED, TABLE_DENIED, COLUMN_DENIED, SETTING_DENIED];

struct Checker<'a> {
    source: &'a Source,
    session: &'a mut MySqlSession,
    variables: HashMap<String, String>,
    /// As GRANT names it.
    user: String,
    lacks: Vec<Lack>,
}

pub async fn check(source: &Source, session: &mut MySqlSession) -> Result<Vec<Lack>> {
    let oldest = if session.is_mariadb {
        [10, 5, 2]
    } else {
        [8, 0, 2]
    };
    if !is_at_least(session, oldest) {
        let version = &session.version;
        let problem = format!("The source is {version}. A capture needs MySQL 8 or MariaDB 10.5.");
        return Ok(vec![blocking_lack(problem, None)]);
    }
    let rows = session.fetch_unless(&[], VARIABLES.to_owned()).await?;
    let pairs = rows
        .iter()
        .flatten()
        .map(|it| (it.text(0).to_owned(), it.text(1).to_owned()));
    let variables = pairs.collect();
    let account = only_text(session, "SELECT current_user()").await?;
    let (user, host) = account.rsplit_once('@').unwrap_or((&account, "%"));
    let mut checker = Checker {
        source,
        session,
        variables,
        user: [user, host].map(|it| Dialect::MySql.quoted(it)).join("@"),
        lacks: Vec::new(),
    };
    checker.settings();
    checker.log().await?;
    checker.replica().await?;
    for index in 0..source.tables.len() {
        checker.table(index).await?;
    }
    Ok(checker.lacks)
}

impl Checker<'_> {
    fn variable(&self, name: &str) -> &str {
        self.variables.get(name).map_or("", String::as_str)
    }

    fn setting(&self, name: &str, value: &str) -> Option<String> {
        Some(match self.session.is_mariadb {
            true => format!("SET GLOBAL {name} = {value}; -- and in the configuration file"),
            false => format!("SET PERSIST {name} = {value};"),
        })
    }

    fn lack_right(&mut self, right: &str, on: &str, purpose: &str) {
        let problem = format!(
            "The user lacks {right}, which is needed to {purpose}. A role counts only if it is the \
             user's default."
        );
        self.lacks.push(blocking_lack(
            problem,
            format!("GRANT {right} ON {on} TO {};", self.user),
        ));
    }

    fn settings(&mut self) {
        if self.variable("log_bin") != "ON" {
            let problem = "The source keeps no binary log. Add log_bin to the [mysqld] section of \
                its configuration file, in place of any skip-log-bin, and restart it.";
            self.lacks.push(blocking_lack(problem, None));
        }
        for (name, needed) in NEEDED {
            let value = self.variable(name);
            if value != needed {
                let problem = format!(
                    "{name} is {value}, and must be '{needed}'. Sessions that are open may keep \
                     the old value until they reconnect."
                );
                self.lacks.push(blocking_lack(
                    problem,
                    self.setting(name, &format!("'{needed}'")),
                ));
            }
        }
        if self.variable("sync_binlog") != "1" {
            let problem = "sync_binlog is not 1, so a power cut can lose the end of the source's \
                binary log, and the target may then differ from it.";
            let fix = self.setting("sync_binlog", "1");
            self.lacks.push(risk(problem, fix));
        }
        let number = |name| self.variable(name).parse::<f64>().unwrap_or(0.0);
        let seconds =
            number("binlog_expire_logs_seconds").max(86_400.0 * number("expire_logs_days"));
        let is_purged = seconds > 0.0 && self.variable("binlog_expire_logs_auto_purge") != "OFF";
        if is_purged && seconds < SHORT_RETENTION_SECONDS {
            let problem = format!(
                "The source keeps its binary log for {:.1} hours. A capture that is stopped for \
                 longer must copy its tables again.",
                seconds / 3600.0
            );
            let fix = match self.variables.contains_key("binlog_expire_logs_seconds") {
                true => self.setting("binlog_expire_logs_seconds", "604800"),
                false => self.setting("expire_logs_days", "7"),
            };
            self.lacks.push(risk(problem, fix));
        }
    }

    async fn log(&mut self) -> Result<()> {
        let show = show_status(self.session);
        match self.session.fetch_unless(&DENIED, show).await? {
            Some(status) => status.iter().for_each(|row| self.filters(row)),
            None => self.lack_right("REPLICATION CLIENT", "*.*", "list the binary log"),
        }
        if self.variable("log_bin") == "ON"
            && !Stream::is_allowed(self.source, passing_id()).await?
        {
            self.lack_right("REPLICATION SLAVE", "*.*", "read the binary log");
        }
        Ok(())
    }

    fn filters(&mut self, status: &Row) {
        let (only, ignored) = (status.text(2), status.text(3));
        let option = match (only, ignored) {
            ("", "") => return,
            ("", _) => "binlog_ignore_db",
            _ => "binlog_do_db",
        };
        let advice = format!("Take {option} out of its configuration file, and restart it.");
        let is_logged = |table: &&Table| match only {
            "" => ignored.split(',').all(|it| it != table.schema()),
            _ => only.split(',').any(|it| it == table.schema()),
        };
        for table in self.source.tables.iter().filter(|it| !is_logged(it)) {
            let name = table.name.sql();
            let problem = format!("The source keeps {name} out of its binary log. {advice}");
            self.lacks.push(blocking_lack(problem, None));
        }
        let problem = format!(
            "The source filters its binary log, so it leaves out a TRUNCATE or an ALTER from a \
             session whose default database is another. {advice}"
        );
        self.lacks.push(risk(problem, None));
    }

    async fn replica(&mut self) -> Result<()> {
        if ["log_slave_updates", "log_replica_updates"]
            .iter()
            .any(|it| self.variable(it) == "ON")
        {
            return Ok(());
        }
        let show = match (
            self.session.is_mariadb,
            is_at_least(self.session, [8, 0, 22]),
        ) {
            (true, _) => "SHOW ALL SLAVES STATUS",
            (false, true) => "SHOW REPLICA STATUS",
            (false, false) => "SHOW SLAVE STATUS",
        };
        let is_replica = match self.session.fetch(show.to_owned()).await {
            Ok(sources) => !sources.is_empty(),
            // MariaDB has a right of its own for that, and shows this much to anyone.
            Err(error) if reply_of(&error).is_some() => !self.variable("gtid_slave_pos").is_empty(),
            Err(error) => return Err(self.session.server().failure(&error)),
        };
        if is_replica || self.variable("wsrep_on") == "ON" {
            let problem = "The source is or was a replica, and does not log the changes that it \
                receives. Add log_slave_updates to its configuration file, and restart it.";
            self.lacks.push(blocking_lack(problem, None));
        }
        Ok(())
    }

    async fn table(&mut self, index: usize) -> Result<()> {
        let table = &self.source.tables[index];
        let (name, sql) = (&table.name.name, table.name.sql());
        let select = self
            .session
            .fetch(format!("SELECT * FROM {sql} LIMIT 0"))
            .await;
        let reply = select.as_ref().err().and_then(reply_of);
        if reply.is_some_and(|it| DENIED.contains(&it.number())) {
            self.lack_right("SELECT", &sql, &format!("copy {name}"));
        } else {
            match Definition::read(self.source, self.session, index).await? {
                Some(definition) => self.lacks.extend(definition.obstacles.iter().cloned()),
                None => self.lacks.push(blocking_lack(
                    format!("The source has no table {sql}."),
                    None,
                )),
            }
        }
        let mut earlier = self.source.tables[..index].iter();
        if !self.session.is_mariadb && earlier.all(|it| it.schema() != table.schema()) {
            self.lock(table).await?;
        }
        Ok(())
    }

    /// The right is to a whole schema, and is checked first, so no table that exists is locked.
    async fn lock(&mut self, table: &Table) -> Result<()> {
        let lock = format!(
            "LOCK TABLES {} READ",
            table.name.beside("reprise no table").sql()
        );
        let answer = self.session.fetch(lock).await;
        if answer
            .err()
            .as_ref()
            .and_then(reply_of)
            .is_some_and(|it| it.number() == DATABASE_DENIED)
        {
            let schema = format!("{}.*", Dialect::MySql.quoted(table.schema()));
            self.lack_right("LOCK TABLES", &schema, "begin a copy at an exact place");
        }
        self.session.execute("UNLOCK TABLES").await
    }
}
