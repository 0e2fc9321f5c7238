//! Writes rows with multi-row INSERT, and finds those that the table refuses.

use super::catalogue::Rules;
use super::complaint::{Complaint, SUBQUERY_HAS_ROWS};
use super::form::{Form, Forms};
use super::session::{MySqlSession, SCRIPT_BYTES, STATEMENT_BYTES};
use super::tree::Tree;
use crate::fault::{Result, crashed};
use crate::reject::Refusal;
use crate::sql::chunk::Chunk;
use crate::sql::connection::Insertion;
use crate::sql::parents_first::Groups;
use crate::sql::session::Session;
use crate::transaction::Transaction;

const KEEP: &str = "SAVEPOINT reprise_rows;";
/// It fails if the server has undone the whole transaction, so that nothing goes on after that.
const UNDO: &str = "ROLLBACK TO reprise_rows;";

pub struct Inserter {
    columns: Vec<String>,
    rules: Rules,
    forms: Forms,
    tree: Option<Tree>,
    pace: Pace,
}

/// How many rows to send at once. A refusal wastes its script, so that follows the distance
/// between refused rows.
#[derive(Clone, Copy, Default)]
struct Pace {
    usual_gap: Option<usize>,
    since_refusal: usize,
    /// Set where rows draw harmless warnings, of which the server lists only so many.
    max_rows: Option<usize>,
}

impl Pace {
    fn rows(self) -> usize {
        let gap = self.usual_gap.unwrap_or(usize::MAX);
        (gap.max(self.since_refusal) / 2).clamp(1, self.max_rows.unwrap_or(usize::MAX))
    }

    fn note_refusal(&mut self) {
        let gap = std::mem::take(&mut self.since_refusal);
        self.usual_gap = Some(self.usual_gap.map_or(gap, |usual| usual.midpoint(gap)));
    }
}

impl Inserter {
    pub async fn new(session: &mut MySqlSession, insertion: &Insertion<'_>) -> Result<Self> {
        let columns = Vec::from_iter(insertion.columns.iter().map(|it| it.name.clone()));
        let rules = Rules::of(session, insertion.table).await?;
        Ok(Self {
            forms: Forms::of(session, insertion, &rules).await?,
            tree: Tree::of(insertion.table, &columns, &rules)
                .filter(|_| session.checks_foreign_keys),
            columns,
            rules,
            pace: Pace::default(),
        })
    }

    pub async fn insert(
        &mut self,
        session: &mut MySqlSession,
        rows: &mut Transaction,
    ) -> Result<()> {
        while let Some(first) = rows.next().await? {
            let mut chunk = Chunk::of(first);
            if self.tree.is_none() {
                while rows.is_ready() && chunk.grow(rows, SCRIPT_BYTES).await? {}
            } else if let Some(whole) = chunk.interwoven(rows).await? {
                chunk = whole;
            } else {
                break;
            }
            let mut writing = Writing {
                session,
                inserter: self,
                chunk: &chunk,
                pace: self.pace,
                opening: KEEP,
                refusals: Vec::new(),
                max_refused: rows.rejects_left(),
            };
            writing.all().await?;
            let Writing { pace, refusals, .. } = writing;
            self.pace = pace;
            chunk.refuse(rows, refusals)?;
        }
        Ok(())
    }
}

/// Rows are their indexes in the chunk.
struct Writing<'a> {
    session: &'a mut MySqlSession,
    inserter: &'a Inserter,
    chunk: &'a Chunk,
    pace: Pace,
    /// The next script starts with it, and so settles the last one's rows in the same round trip.
    opening: &'static str,
    refusals: Vec<(usize, Refusal)>,
    max_refused: u64,
}

impl Writing<'_> {
    async fn all(&mut self) -> Result<()> {
        match &self.inserter.tree {
            None => self.sift(&Vec::from_iter(0..self.chunk.row_count)).await?,
            Some(tree) => {
                let Groups { rows, ends } = tree.order(self.chunk);
                let (mut done, mut start) = (0, 0);
                for end in ends {
                    if end - start > 1 {
                        self.sift(&rows[done..start]).await?;
                        let is_written = self.ring(tree, &rows[start..end]).await?;
                        done = if is_written { end } else { start };
                    }
                    start = end;
                }
                self.sift(&rows[done..]).await?;
            }
        }
        match self.opening {
            UNDO => self.session.execute(UNDO).await,
            _ => Ok(()),
        }
    }

    /// Writes the rows in their order, and halves a refused run until a row stands alone.
    async fn sift(&mut self, mut rows: &[usize]) -> Result<()> {
        let form = &self.inserter.forms.usual;
        let mut suspects = 0_usize;
        while !rows.is_empty() && self.refusals.len() as u64 <= self.max_refused {
            let wanted = match suspects {
                0 => self.pace.rows(),
                _ => (suspects / 2).max(1),
            };
            let (count, complaint) = self.send(form, &rows[..wanted.min(rows.len())]).await?;
            self.opening = if complaint.is_some() { UNDO } else { KEEP };
            let refusal = match (count, complaint) {
                (1, Some(complaint)) => self.explain(complaint, rows[0]).await?,
                (_, Some(complaint)) => {
                    if complaint.is_crowded_out {
                        self.pace.max_rows = Some(count / 2);
                    }
                    suspects = count;
                    continue;
                }
                (_, None) => {
                    (rows, suspects) = (&rows[count..], suspects.saturating_sub(count));
                    self.pace.since_refusal += count;
                    continue;
                }
            };
            self.refusals.push((rows[0], refusal));
            self.pace.note_refusal();
            (rows, suspects) = (&rows[1..], 0);
        }
        Ok(())
    }

    /// Rows that refer to one another go in unchecked, and are checked together. An update is never
    /// unchecked, as it would not cascade. It writes all of them or none.
    async fn ring(&mut self, tree: &Tree, rows: &[usize]) -> Result<bool> {
        let forms = &self.inserter.forms;
        let Some(first_form) = forms.missing.as_ref().or(forms.plain.as_ref()) else {
            return Ok(false);
        };
        let opening = std::mem::take(&mut self.opening);
        let unchecked = format!("{opening} SET foreign_key_checks = 0");
        self.session.execute(&unchecked).await?;
        let mut is_written = self.send_all(first_form, rows).await?;
        self.session.execute("SET foreign_key_checks = 1").await?;
        if is_written && forms.missing.is_some() {
            is_written = self.send_all(&forms.usual, rows).await?;
        }
        is_written = is_written && tree.has_parents(self.session, self.chunk, rows).await?;
        self.opening = if is_written { KEEP } else { UNDO };
        Ok(is_written)
    }

    async fn send_all(&mut self, form: &Form, mut rows: &[usize]) -> Result<bool> {
        while !rows.is_empty() {
            match self.send(form, rows).await? {
                (count, None) => rows = &rows[count..],
                (_, Some(_)) => return Ok(false),
            }
        }
        Ok(true)
    }

    /// Sends as many of the rows as one script takes, and says how many.
    async fn send(&mut self, form: &Form, rows: &[usize]) -> Result<(usize, Option<Complaint>)> {
        let max_bytes = self.session.max_statement_bytes();
        let room = SCRIPT_BYTES.min(max_bytes.saturating_sub(form.tail.len()));
        let (mut script, mut count) = ([self.opening, &form.head].concat().into_bytes(), 0);
        let (joint, mut start) = (format!("{};{}", form.tail, form.head), script.len());
        // A wide table's column names must stay a small share of each statement.
        let statement_bytes = STATEMENT_BYTES.max(16 * joint.len());
        for row in rows.iter().map(|it| self.chunk.row_bytes(*it)) {
            if count > 0 && script.len() + joint.len() + row.len() > room {
                break;
            }
            if script.len() - start >= statement_bytes {
                script.pop();
                script.extend_from_slice(joint.as_bytes());
                start = script.len();
            }
            script.extend_from_slice(row);
            count += 1;
        }
        script.pop();
        script.extend_from_slice(form.tail.as_bytes());
        if script.len() > max_bytes {
            // The last script's rows are yet to be settled.
            if !self.opening.is_empty() {
                self.session.execute(self.opening).await?;
            }
            return Ok((count, Some(Complaint::too_large(script.len()))));
        }
        let script = String::from_utf8(script).map_err(|_| crashed())?;
        let complaint = match self.session.fetch(script).await {
            Ok(warnings) => Complaint::of_warnings(&warnings, &self.inserter.columns),
            Err(error) => {
                let failure = || self.session.server().failure(&error);
                Some(Complaint::of_error(&error).ok_or_else(failure)?)
            }
        };
        Ok((count, complaint))
    }

    async fn explain(&mut self, mut complaint: Complaint, row: usize) -> Result<Refusal> {
        let inserter = self.inserter;
        // An upsert met a row of another key. A plain INSERT names the index, and is undone too.
        if complaint.number == SUBQUERY_HAS_ROWS {
            complaint = match &inserter.forms.plain {
                Some(plain) => self.send(plain, &[row]).await?.1.unwrap_or(complaint),
                None => Complaint::own("a row of another key has its value of a unique index"),
            };
        }
        Ok(complaint.refusal(&inserter.rules, &inserter.columns))
    }
}
