//! The audit trail as a CSV file.

use async_trait::async_trait;

use crate::{
    Caller, EventFilter, FileInParts, MAX_PAGE_SIZE, Result, Service,
    csv::{self, push_line},
};

const COLUMNS: [&str; 8] = [
    "time", "user", "command", "subject", "detail", "severity", "node", "instance",
];

pub struct AuditSheet {
    /// `None` after the last page.
    filter: Option<EventFilter>,
    has_heading: bool,
}

impl AuditSheet {
    pub fn new(filter: EventFilter) -> Self {
        let filter = EventFilter {
            limit: Some(MAX_PAGE_SIZE),
            ..filter
        };
        Self {
            filter: Some(filter),
            has_heading: false,
        }
    }
}

#[async_trait]
impl FileInParts for AuditSheet {
    fn content_type(&self) -> &'static str {
        csv::CONTENT_TYPE
    }

    fn name(&self) -> String {
        "audit-trail.csv".into()
    }

    async fn next_part(
        &mut self,
        service: &dyn Service,
        caller: &Caller,
    ) -> Result<Option<Vec<u8>>> {
        let Some(filter) = self.filter.take() else {
            return Ok(None);
        };
        let page = service.audit_trail(caller, filter.clone()).await?;
        self.filter = page.next.map(|next| filter.at(Some(next)));
        let mut text = String::new();
        if !std::mem::replace(&mut self.has_heading, true) {
            text.push(csv::BYTE_ORDER_MARK);
            push_line(&mut text, COLUMNS.into_iter().map(Some));
        }
        for event in &page.items {
            let Some(action) = &event.action else {
                continue;
            };
            let (at, instance) = (event.at.to_string(), event.instance.map(String::from));
            let cells = [
                Some(at.as_str()),
                Some(&action.user),
                Some(&action.command),
                Some(&action.subject),
                Some(&action.detail),
                Some(event.severity.as_str()),
                event.node.as_deref(),
                instance.as_deref(),
            ];
            push_line(&mut text, cells.into_iter());
        }
        Ok(Some(text.into_bytes()))
    }
}
