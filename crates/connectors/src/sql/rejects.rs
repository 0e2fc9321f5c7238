//! The table of rejects beside the target, as far as it belongs to one checkpoint.

use model::{Corrections, RejectChoice, RejectCounts, RejectState};

use super::name::TableName;
use super::pieces::Pieces;
use super::session::{Datum, Row, Session};
use crate::fault::{Result, refused};
use crate::reject::{Record, Refusal, Reject};

/// Sizes that keep each statement, and each answer, well within every database's limits.
const ROWS_PER_INSERT: usize = 100;
const INSERT_BYTES: usize = 1 << 20;
const NUMBERS_PER_STATEMENT: usize = 1000;
const PENDING: &str = "state IN ('open', 'in_doubt')";
const MAX_READ_BYTES: u64 = 16 << 20;

pub struct StoredReject {
    pub number: u64,
    pub attempt: u32,
    pub state: RejectState,
    /// It grows with each correction.
    pub revision: u64,
    pub origin: String,
    pub refusal: Refusal,
    pub record: Record,
    /// Set once a person has saved its values, even unchanged.
    pub corrections: Option<Corrections>,
    pub resolved_by: Option<String>,
}

impl StoredReject {
    pub fn is_corrected(&self) -> bool {
        let changes = self.corrections.as_ref();
        changes.is_some_and(|it| !it.is_empty() || self.record.text.is_some())
    }
}

pub struct Wanted<'a> {
    pub state: Option<RejectState>,
    pub numbers: Option<&'a [u64]>,
    /// Only greater numbers.
    pub after: u64,
    pub limit: u64,
}

pub struct RejectTable {
    table: TableName,
    id: String,
}

impl RejectTable {
    pub fn new(table: TableName, checkpoint_id: &str) -> Self {
        let id = checkpoint_id.to_owned();
        Self { table, id }
    }

    pub fn name(&self) -> String {
        self.table.sql()
    }

    pub fn definition(&self) -> String {
        let (id, text) = self.table.dialect.own_types();
        format!(
            "CREATE TABLE IF NOT EXISTS {} (
                checkpoint_id {id} NOT NULL, number BIGINT NOT NULL, attempt BIGINT NOT NULL,
                state {id} NOT NULL, revision BIGINT NOT NULL, size_bytes BIGINT NOT NULL,
                origin {text} NOT NULL, column_name {text}, reason {text} NOT NULL,
                record {text} NOT NULL, corrections {text}, resolved_by {text},
                PRIMARY KEY (checkpoint_id, number)){}",
            self.name(),
            self.table.dialect.table_options()
        )
    }

    /// The checkpoint's id, then `more`.
    fn parameters(&self, more: impl IntoIterator<Item = Datum>) -> Vec<Datum> {
        [self.id.as_str().into()].into_iter().chain(more).collect()
    }

    fn pieces(&self, number: u64) -> Pieces {
        Pieces {
            table: self.name(),
            id: format!("{}+{number}", self.id),
        }
    }

    /// Removes the pieces of all the checkpoint's rejects.
    pub async fn forget_pieces(&self, session: &mut dyn Session) -> Result<()> {
        // With no limit on statements nothing is cut, and the search might read the whole table.
        if session.max_statement_bytes() == usize::MAX {
            return Ok(());
        }
        // Deleting the range at once could wait for another load's row at its end.
        let table = self.name();
        let find =
            format!("SELECT DISTINCT checkpoint_id FROM {table} WHERE checkpoint_id LIKE $1");
        let forget = format!("DELETE FROM {table} WHERE checkpoint_id = $1");
        let pattern = Datum::Text(format!("{}+%", self.id));
        for row in session.query(&find, vec![pattern]).await? {
            session.change(&forget, vec![row.text(0).into()]).await?;
        }
        Ok(())
    }

    pub async fn insert(
        &self,
        session: &mut dyn Session,
        attempt: u32,
        rejects: Vec<Reject>,
    ) -> Result<()> {
        let mut rejects = rejects.into_iter().peekable();
        let piece_bytes = session.max_statement_bytes() / 4;
        let max_bytes = INSERT_BYTES.min(piece_bytes);
        while rejects.peek().is_some() {
            let (mut rows, mut bytes) = (Vec::new(), 0);
            let mut parameters = self.parameters([u64::from(attempt).into()]);
            while let Some(reject) =
                rejects.next_if(|_| rows.len() < ROWS_PER_INSERT && bytes < max_bytes)
            {
                let mut record = serde_json::to_string(&reject.record).expect("it is plain data");
                let size_bytes = record.len() as u64;
                if record.len() > piece_bytes {
                    let pieces = self.pieces(reject.number);
                    pieces.cut_off(session, &mut record, piece_bytes).await?;
                }
                bytes += record.len() + reject.origin.len() + reject.refusal.reason.len();
                let places: Vec<_> = (1..=6)
                    .map(|it| format!("${}", parameters.len() + it))
                    .collect();
                let state = if reject.refusal.is_in_doubt {
                    RejectState::InDoubt
                } else {
                    RejectState::Open
                };
                rows.push(format!("($1, $2, '{state}', 0, {})", places.join(", ")));
                parameters.extend([
                    reject.number.into(),
                    size_bytes.into(),
                    storable(&reject.origin),
                ]);
                parameters.extend(refusal_data(&reject.refusal));
                parameters.push(Datum::Text(record));
            }
            let sql = format!(
                "INSERT INTO {} (checkpoint_id, attempt, state, revision, number, size_bytes, origin,
                    column_name, reason, record) VALUES {}",
                self.name(),
                rows.join(", ")
            );
            session.change(&sql, parameters).await?;
        }
        Ok(())
    }

    /// Closes the open rejects whose origin starts so, as their rows are being replaced.
    pub async fn supersede(&self, session: &mut dyn Session, origin: &str) -> Result<()> {
        let sql = format!(
            "UPDATE {} SET state = 'superseded'
             WHERE checkpoint_id = $1 AND state = 'open' AND substr(origin, 1, {}) = $2",
            self.name(),
            origin.chars().count()
        );
        let parameters = self.parameters([storable(origin)]);
        session.change(&sql, parameters).await.map(drop)
    }

    pub async fn count_open(&self, session: &mut dyn Session) -> Result<u64> {
        Ok(self.counts(session).await?.open)
    }

    pub async fn counts(&self, session: &mut dyn Session) -> Result<RejectCounts> {
        let sql = format!(
            "SELECT state, count(*) FROM {} WHERE checkpoint_id = $1 GROUP BY state",
            self.name()
        );
        let mut counts = RejectCounts::default();
        for row in session.query(&sql, self.parameters([])).await? {
            *match state_of(row.text(0))? {
                RejectState::Open => &mut counts.open,
                RejectState::InDoubt => &mut counts.in_doubt,
                RejectState::Resent => &mut counts.resent,
                RejectState::Discarded => &mut counts.discarded,
                RejectState::Superseded => &mut counts.superseded,
            } = row.count(1);
        }
        Ok(counts)
    }

    /// In order, and whether more follow. Large rejects make the answer shorter.
    pub async fn read(
        &self,
        session: &mut dyn Session,
        wanted: &Wanted<'_>,
    ) -> Result<(Vec<StoredReject>, bool)> {
        let mut selection = format!(
            "FROM {} WHERE checkpoint_id = $1 AND number > $2",
            self.name()
        );
        if let Some(state) = wanted.state {
            selection += &format!(" AND state = '{state}'");
        }
        if let Some(numbers) = wanted.numbers {
            selection += &format!(" AND number IN ({})", listed(numbers.iter().copied()));
        }
        let parameters = |last: u64| self.parameters([wanted.after.into(), last.into()]);
        let sql = format!("SELECT number, size_bytes {selection} ORDER BY number LIMIT $3");
        let sizes = session.query(&sql, parameters(wanted.limit + 1)).await?;
        let mut bytes = 0;
        let fitting = sizes.iter().take(wanted.limit as usize).take_while(|row| {
            bytes += row.count(1);
            bytes - row.count(1) < MAX_READ_BYTES
        });
        let Some(last) = fitting.last().map(|row| row.count(0)) else {
            return Ok((Vec::new(), false));
        };
        let sql = format!(
            "SELECT number, attempt, state, revision, origin, column_name, reason, record, corrections,
                resolved_by, size_bytes {selection} AND number <= $3 ORDER BY number"
        );
        let mut rows = session.query(&sql, parameters(last)).await?;
        for row in &mut rows {
            let (number, size_bytes) = (row.count(0), row.count(10));
            if let Datum::Text(record) = &mut row.0[7]
                && (record.len() as u64) < size_bytes
            {
                self.pieces(number).append_to(session, record).await?;
            }
        }
        let has_more = sizes.last().is_some_and(|row| row.count(0) > last);
        Ok((rows.iter().map(stored).collect::<Result<_>>()?, has_more))
    }

    /// Saves its corrections, unless it has changed since it was read.
    pub async fn correct(&self, session: &mut dyn Session, reject: &StoredReject) -> Result<()> {
        let sql = format!(
            "UPDATE {} SET corrections = $4, revision = revision + 1
             WHERE checkpoint_id = $1 AND number = $2 AND revision = $3 AND {PENDING}",
            self.name()
        );
        let corrections = serde_json::to_string(&reject.corrections).expect("they are plain data");
        let more = [
            reject.number.into(),
            reject.revision.into(),
            Datum::Text(corrections),
        ];
        match session.change(&sql, self.parameters(more)).await? {
            0 => Err(refused(format!(
                "Somebody else has just changed reject {}. Look at it once more.",
                reject.number
            ))),
            _ => Ok(()),
        }
    }

    pub async fn discard(
        &self,
        session: &mut dyn Session,
        choice: &RejectChoice,
        by: &str,
    ) -> Result<u64> {
        let condition = match choice {
            RejectChoice::All => "AND state = 'open'".to_owned(),
            RejectChoice::AllInDoubt => "AND state = 'in_doubt'".to_owned(),
            RejectChoice::Numbers(numbers) => {
                format!("AND number IN ({})", listed(numbers.iter().copied()))
            }
        };
        self.resolve(session, RejectState::Discarded, &condition, by)
            .await
    }

    /// False unless each (revision, number) was still open.
    pub async fn mark_resent(
        &self,
        session: &mut dyn Session,
        chosen: &[(u64, u64)],
        by: &str,
    ) -> Result<bool> {
        let mut chosen = chosen.to_vec();
        chosen.sort_unstable();
        let mut marked = 0;
        let of_a_revision = chosen.chunk_by(|one, other| one.0 == other.0);
        let chunks: Vec<_> = of_a_revision
            .flat_map(|it| it.chunks(NUMBERS_PER_STATEMENT))
            .collect();
        for chunk in chunks {
            let numbers = listed(chunk.iter().map(|it| it.1));
            let condition = format!("AND revision = {} AND number IN ({numbers})", chunk[0].0);
            marked += self
                .resolve(session, RejectState::Resent, &condition, by)
                .await?;
        }
        Ok(marked == chosen.len() as u64)
    }

    async fn resolve(
        &self,
        session: &mut dyn Session,
        state: RejectState,
        condition: &str,
        by: &str,
    ) -> Result<u64> {
        let sql = format!(
            "UPDATE {} SET state = '{state}', resolved_by = $2
             WHERE checkpoint_id = $1 AND {PENDING} {condition}",
            self.name()
        );
        session.change(&sql, self.parameters([storable(by)])).await
    }

    /// For those that a resend could not load either.
    pub async fn reopen(&self, session: &mut dyn Session, rejects: Vec<Reject>) -> Result<()> {
        let sql = format!(
            "UPDATE {} SET state = 'open', resolved_by = NULL, column_name = $2, reason = $3
             WHERE checkpoint_id = $1 AND number = $4",
            self.name()
        );
        for reject in rejects {
            let more = refusal_data(&reject.refusal)
                .into_iter()
                .chain([reject.number.into()]);
            session.change(&sql, self.parameters(more)).await?;
        }
        Ok(())
    }
}

/// No reject has the number 0, which keeps an empty list valid.
fn listed(numbers: impl Iterator<Item = u64>) -> String {
    let numbers = numbers.filter(|it| i64::try_from(*it).is_ok());
    numbers.fold("0".to_owned(), |list, number| {
        list + "," + itoa::Buffer::new().format(number)
    })
}

/// PostgreSQL's text cannot hold a NUL.
fn storable(text: &str) -> Datum {
    Datum::Text(text.replace('\0', "\\0"))
}

fn refusal_data(refusal: &Refusal) -> [Datum; 2] {
    let column = refusal.column.as_deref().map_or(Datum::Null, storable);
    [column, storable(&refusal.reason)]
}

fn damaged(what: impl std::fmt::Display) -> model::Failure {
    refused(format!(
        "A row of reprise_rejects is not as Reprise wrote it: {what}."
    ))
}

fn state_of(text: &str) -> Result<RejectState> {
    text.parse().map_err(damaged)
}

fn stored(row: &Row) -> Result<StoredReject> {
    let corrections = row.some_text(8).map(serde_json::from_str).transpose();
    Ok(StoredReject {
        number: row.count(0),
        attempt: row.count(1) as u32,
        state: state_of(row.text(2))?,
        revision: row.count(3),
        origin: row.text(4).to_owned(),
        refusal: Refusal::in_column(row.some_text(5).map(str::to_owned), row.text(6).to_owned()),
        record: serde_json::from_str(row.text(7)).map_err(damaged)?,
        corrections: corrections.map_err(damaged)?,
        resolved_by: row.some_text(9).map(str::to_owned),
    })
}
