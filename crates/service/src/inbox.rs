//! Checks on what is asked of rejects and previews.

use std::path::Path;

use definition::Parsed;
use engine::Draft;
use model::{
    DEFAULT_PREVIEW_ROWS, Error, InboxFilter, InboxId, InboxSummary, MAX_PAGE_SIZE, Page, Preview,
    PreviewRequest, Reject, RejectChoice, RejectFilter, Result,
};

use crate::{
    Reprise,
    paging::{page_limit, page_size},
};

pub(crate) fn checked(choice: RejectChoice) -> Result<RejectChoice> {
    match &choice {
        RejectChoice::Numbers(numbers)
            if !(1..=MAX_PAGE_SIZE as usize).contains(&numbers.len()) =>
        {
            Err(Error::in_field(
                "numbers",
                format!("Choose from 1 to {MAX_PAGE_SIZE} rejects, or all of them."),
            ))
        }
        _ => Ok(choice),
    }
}

impl Reprise {
    pub(crate) async fn inbox_page(&self, filter: InboxFilter) -> Result<Page<InboxSummary>> {
        let limit = page_limit(filter.limit)?;
        let found = self
            .engine
            .store
            .inboxes(!filter.all, filter.cursor, limit + 1)
            .await?;
        let mut instances = found.chunk_by(|one, other| one.instance == other.instance);
        let items: Vec<_> = instances
            .by_ref()
            .take(limit as usize)
            .flatten()
            .cloned()
            .collect();
        let next = instances.next().and(items.last()).map(|last| last.instance);
        Ok(Page { items, next })
    }

    pub(crate) async fn find_reject(&self, id: &InboxId, number: u64) -> Result<Reject> {
        let filter = RejectFilter {
            state: None,
            limit: Some(1),
            cursor: Some(number.saturating_sub(1)),
        };
        let found = self.engine.rejects(id, &filter).await?.page.items.pop();
        let missing = || Error::not_found(format!("{} has no reject {number}.", id.task));
        found
            .filter(|reject| reject.number == number)
            .ok_or_else(missing)
    }

    pub(crate) async fn preview_draft(
        &self,
        draft: Draft<'_>,
        task: &str,
        request: PreviewRequest,
    ) -> Result<Preview> {
        let rows = page_size("rows", request.rows.unwrap_or(DEFAULT_PREVIEW_ROWS))?;
        let date = request.start.date.unwrap_or_else(|| self.today());
        let trial = self.engine.trial(draft, task, request.start.params, date)?;
        self.engine.preview(trial, rows as usize).await
    }

    /// For a workflow file that is not deployed.
    pub async fn preview_file(
        &self,
        parsed: &Parsed,
        dir: &Path,
        task: &str,
        request: PreviewRequest,
    ) -> Result<Preview> {
        self.preview_draft(Draft::File { parsed, dir }, task, request)
            .await
    }
}
