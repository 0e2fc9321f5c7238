//! A mapping's rejects as a CSV file.

use async_trait::async_trait;

use crate::{
    Caller, FileInParts, InboxId, MAX_PAGE_SIZE, Reject, RejectFilter, RejectState, Result,
    Service,
    csv::{self, push_line},
};

const OWN_COLUMNS: [&str; 5] = ["reject", "state", "origin", "column", "reason"];

/// Gives the file a page at a time.
pub struct RejectSheet {
    inbox: InboxId,
    /// `None` after the last page.
    filter: Option<RejectFilter>,
    fields: Option<Vec<String>>,
}

impl RejectSheet {
    pub fn new(inbox: InboxId, state: Option<RejectState>) -> Self {
        let filter = RejectFilter {
            state,
            limit: Some(MAX_PAGE_SIZE),
            cursor: None,
        };
        Self {
            inbox,
            filter: Some(filter),
            fields: None,
        }
    }
}

#[async_trait]
impl FileInParts for RejectSheet {
    fn content_type(&self) -> &'static str {
        csv::CONTENT_TYPE
    }

    fn name(&self) -> String {
        let is_safe = |it: &char| it.is_ascii_alphanumeric() || matches!(it, '_' | '-');
        let task: String = self.inbox.task.chars().filter(is_safe).collect();
        format!("rejects-{}-{task}.csv", self.inbox.instance)
    }

    async fn next_part(
        &mut self,
        service: &dyn Service,
        caller: &Caller,
    ) -> Result<Option<Vec<u8>>> {
        let Some(filter) = self.filter.take() else {
            return Ok(None);
        };
        let inbox = service.rejects(caller, &self.inbox, filter.clone()).await?;
        let page = inbox.page;
        self.inbox.pass = Some(inbox.pass);
        self.filter = page.next.map(|next| RejectFilter {
            cursor: Some(next),
            ..filter
        });
        let mut text = String::new();
        let fields = self.fields.get_or_insert_with(|| {
            let first = page.items.first().into_iter().flat_map(|it| &it.values);
            let fields: Vec<_> = first.map(|value| value.name.clone()).collect();
            text.push(csv::BYTE_ORDER_MARK);
            let names = OWN_COLUMNS
                .into_iter()
                .chain(fields.iter().map(String::as_str));
            push_line(&mut text, names.chain(["record"]).map(Some));
            fields
        });
        page.items
            .iter()
            .for_each(|reject| push_reject(&mut text, fields, reject));
        Ok(Some(text.into_bytes()))
    }
}

fn push_reject(text: &mut String, fields: &[String], reject: &Reject) {
    let number = reject.number.to_string();
    let own = [
        Some(number.as_str()),
        Some(reject.state.as_str()),
        Some(&reject.origin),
        reject.column.as_deref(),
        Some(&reject.reason),
    ];
    let has_these_fields = reject.values.iter().map(|it| &it.name).eq(fields);
    let value = |index: usize| {
        reject
            .values
            .get(index)
            .filter(|_| has_these_fields)?
            .value
            .as_deref()
    };
    // A later attempt may have read a mended file with other fields.
    let other_fields = (!has_these_fields).then(|| {
        let values = reject
            .values
            .iter()
            .map(|it| (it.name.clone(), it.value.clone()));
        serde_json::Value::from_iter(values).to_string()
    });
    let record = reject.text.as_deref().or(other_fields.as_deref());
    push_line(
        text,
        own.into_iter()
            .chain((0..fields.len()).map(value))
            .chain([record]),
    );
}
