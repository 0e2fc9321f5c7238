//! One transaction's changes to `facts`, and the changes to `tallies` that match them.

use std::collections::BTreeMap;

use model::{Fact, HOURS_PER_DAY, hour_of};
use sqlx::{AnyConnection, AssertSqlSafe};

use crate::{
    dialect::Dialect,
    rows::{
        Cell::{Integer, Text},
        Statement,
    },
};

/// PostgreSQL limits the size of an index's entries.
const MAX_SUBJECT_CHARS: usize = 400;

const FACTS: Statement = Statement {
    head: "INSERT INTO facts (instance_id, mail_key, hour, count, amount, measure, workflow, subject, detail)",
    columns: 9,
    tail: "",
};

const TALLIES: Statement = Statement {
    head: "INSERT INTO tallies (span, hour, count, amount, measure, workflow, subject, detail)",
    columns: 8,
    tail: "ON CONFLICT (measure, workflow, span, hour, subject, detail) DO UPDATE SET \
        count = tallies.count + excluded.count, amount = tallies.amount + excluded.amount",
};

/// Measure, workflow, subject and detail.
type Words = [String; 4];
/// A count and an amount for each key.
type Sums<K> = BTreeMap<K, (i64, i64)>;

fn add<K: Ord>(sums: &mut Sums<K>, key: K, (count, amount): (i64, i64)) {
    let sum = sums.entry(key).or_default();
    *sum = (sum.0 + count, sum.1 + amount);
}

#[derive(Default)]
pub(super) struct Ledger {
    /// By instance, mail and hour.
    facts: Sums<([i64; 3], Words)>,
    /// By hour.
    changes: Sums<(i64, Words)>,
}

impl Ledger {
    /// With an instance and a mail, the fact is kept under them, so that it can be taken back.
    pub fn count(&mut self, workflow: &str, fact: Fact, owner: Option<(i64, i64)>) {
        let subject = fact.subject.chars().filter(|it| *it != '\0');
        let subject = subject.take(MAX_SUBJECT_CHARS).collect();
        let measure = fact.measure.to_string();
        let words = [measure, workflow.to_owned(), subject, fact.detail];
        let (hour, sum) = (hour_of(fact.at), (fact.count, fact.milliseconds));
        if let Some((instance, mail)) = owner {
            add(
                &mut self.facts,
                ([instance, mail, hour], words.clone()),
                sum,
            );
        }
        add(&mut self.changes, (hour, words), sum);
    }

    /// Undoes all that was counted under these instances and mails.
    pub async fn take_back(
        &mut self,
        connection: &mut AnyConnection,
        owners: &[(i64, i64)],
    ) -> sqlx::Result<()> {
        if owners.is_empty() {
            return Ok(());
        }
        let sql = format!(
            "DELETE FROM facts WHERE {} RETURNING hour, measure, workflow, subject, detail, count, amount",
            is_one_of(["instance_id", "mail_key"], owners)
        );
        let query = sqlx::query_as(AssertSqlSafe(sql)).persistent(false);
        let rows: Vec<(i64, String, String, String, String, i64, i64)> =
            query.fetch_all(connection).await?;
        for (hour, measure, workflow, subject, detail, count, amount) in rows {
            let words = [measure, workflow, subject, detail];
            add(&mut self.changes, (hour, words), (-count, -amount));
        }
        Ok(())
    }

    pub async fn write(self, connection: &mut AnyConnection, dialect: Dialect) -> sqlx::Result<()> {
        let mut cells = Vec::new();
        for (([instance, mail, hour], words), (count, amount)) in self.facts {
            cells.extend([instance, mail, hour, count, amount].map(Integer));
            cells.extend(words.map(Text));
        }
        let cells: Vec<_> = cells.iter().collect();
        FACTS.run(connection, dialect, &cells).await?;

        let mut tallies = Sums::new();
        for ((hour, words), sum) in self.changes {
            let mut of_all = words.clone();
            of_all[1].clear();
            let day = hour - hour.rem_euclid(HOURS_PER_DAY);
            for time in [(1, hour), (HOURS_PER_DAY, day), (0, 0)] {
                add(&mut tallies, (of_all.clone(), time), sum);
                if words != of_all {
                    add(&mut tallies, (words.clone(), time), sum);
                }
            }
        }
        tallies.retain(|_, sum| *sum != (0, 0));
        let mut cells = Vec::new();
        for ((words, (span, hour)), (count, amount)) in tallies {
            cells.extend([span, hour, count, amount].map(Integer));
            cells.extend(words.map(Text));
        }
        let cells: Vec<_> = cells.iter().collect();
        TALLIES.run(connection, dialect, &cells).await.map(drop)
    }
}

/// A condition that both databases serve from an index on the two columns.
pub(super) fn is_one_of([first, second]: [&str; 2], pairs: &[(i64, i64)]) -> String {
    let term = |(one, other): &(i64, i64)| format!("({first} = {one} AND {second} = {other})");
    Vec::from_iter(pairs.iter().map(term)).join(" OR ")
}
