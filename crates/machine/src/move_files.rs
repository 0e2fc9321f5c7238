//! `move` tasks. The files are listed, and the list is saved, before any is moved. So a repeat
//! knows a file that it has moved from one that was never there, and takes none that came later.

use definition::{EvalError, Move, Scope};
use model::AttemptState;
use serde::{Deserialize, Serialize};

use crate::{Job, Sequel, step::Step, wait::file_outputs};

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct MoveRecord {
    pub from: String,
    /// The files, if `from` gave a list. None of them is a glob.
    pub named: Option<Vec<String>>,
    pub to: String,
    /// Until `is_listed`, those of the time before, which stand if `from` now matches nothing.
    pub files: Vec<FileToMove>,
    pub is_listed: bool,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct FileToMove {
    pub from: String,
    pub to: String,
    pub bytes: u64,
    /// Seconds and nanoseconds.
    pub modified: (i64, i64),
}

impl Step<'_> {
    pub(crate) fn move_job(
        &mut self,
        paths: &Move,
        position: usize,
        scope: &Scope,
    ) -> Result<Job, EvalError> {
        let named = paths.from.render_list(scope);
        let from = match named.as_deref() {
            Some([first, rest @ ..]) if !rest.is_empty() => {
                format!("{first} and {} more", rest.len())
            }
            Some([only]) => only.clone(),
            _ => paths.from.render_path(scope)?,
        };
        let to = paths.to.render_name(scope)?;
        let attempts = &self.instance.attempts;
        let mut earlier = attempts
            .iter()
            .filter(|it| it.task == attempts[position].task);
        let earlier = earlier.rfind(|it| it.moving.is_some());
        let goes_on =
            earlier.is_some_and(|it| it.sequel != Sequel::Afresh && !it.state.is_finished());
        let earlier = earlier.and_then(|it| it.moving.as_deref());
        let earlier = earlier.filter(|it| it.from == from && it.named == named && it.to == to);
        let record = MoveRecord {
            files: earlier.map(|it| it.files.clone()).unwrap_or_default(),
            is_listed: goes_on && earlier.is_some_and(|it| it.is_listed),
            from,
            named,
            to,
        };
        self.edit(position).moving = Some(Box::new(record));
        Ok(Job::Move)
    }

    pub(crate) fn listed(&mut self, position: usize, files: Vec<FileToMove>) {
        if let Some(record) = &mut self.edit(position).moving {
            (record.files, record.is_listed) = (files, true);
        }
        self.run_or_line_up(position, Job::Move);
    }

    pub(crate) fn moved(&mut self, position: usize) {
        let record = self.instance.attempts[position].moving.iter();
        let places = record.flat_map(|it| &it.files).map(|it| it.to.clone());
        let outputs = file_outputs(places.collect());
        self.finish(position, AttemptState::Completed, outputs);
    }
}
