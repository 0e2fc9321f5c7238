//! All the instances that match a filter, as a CSV file.

use async_trait::async_trait;

use crate::{
    Caller, Error, FileInParts, InstanceFilter, InstanceSort, InstanceView, MAX_PAGE_SIZE, Result,
    Service, between,
    csv::{self, push_line},
};

type Column = (&'static str, fn(&InstanceView) -> Option<String>);

fn cell(value: impl ToString) -> Option<String> {
    Some(value.to_string())
}

const COLUMNS: [Column; 15] = [
    ("id", |it| cell(it.id)),
    ("workflow", |it| cell(&it.workflow)),
    ("version", |it| cell(it.version)),
    ("state", |it| cell(it.state)),
    ("date", |it| cell(it.date)),
    ("params", |it| serde_json::to_string(&it.params).ok()),
    ("started_by", |it| cell(&it.started_by)),
    ("created_at", |it| cell(it.created_at)),
    ("started_at", |it| cell(it.started_at?)),
    ("ended_at", |it| cell(it.ended_at?)),
    ("milliseconds", |it| {
        cell(between(it.started_at?, it.ended_at?).as_millis())
    }),
    ("recoveries", |it| cell(it.recoveries)),
    ("rows_written", |it| {
        cell(it.receipts.iter().map(|it| it.rows.written).sum::<u64>())
    }),
    ("rows_rejected", |it| {
        cell(it.receipts.iter().map(|it| it.rows.rejected).sum::<u64>())
    }),
    ("cause", |it| it.cause.clone()),
];

pub struct InstanceSheet {
    /// `None` after the last page.
    filter: Option<InstanceFilter>,
}

impl InstanceSheet {
    /// The file is in order of start, as no other order reaches every instance.
    pub fn new(mut filter: InstanceFilter) -> Result<Self> {
        if filter.limit.is_some() || filter.cursor.is_some() {
            let message = "The file has all that match, so it takes no limit or cursor.";
            return Err(Error::in_field("limit", message));
        }
        if !filter.sort.is_by_start() {
            filter.sort = InstanceSort::Newest;
        }
        filter.limit = Some(MAX_PAGE_SIZE);
        Ok(Self {
            filter: Some(filter),
        })
    }
}

#[async_trait]
impl FileInParts for InstanceSheet {
    fn content_type(&self) -> &'static str {
        csv::CONTENT_TYPE
    }

    fn name(&self) -> String {
        "instances.csv".into()
    }

    async fn next_part(
        &mut self,
        service: &dyn Service,
        caller: &Caller,
    ) -> Result<Option<Vec<u8>>> {
        let Some(filter) = self.filter.take() else {
            return Ok(None);
        };
        let page = service.list_instances(caller, filter.clone()).await?;
        let mut text = String::new();
        if filter.cursor.is_none() {
            text.push(csv::BYTE_ORDER_MARK);
            push_line(&mut text, COLUMNS.iter().map(|(name, _)| Some(*name)));
        }
        for instance in &page.items {
            let cells = COLUMNS.map(|(_, cell)| cell(instance));
            push_line(&mut text, cells.iter().map(Option::as_deref));
        }
        self.filter = page.next.map(|next| InstanceFilter {
            cursor: Some(next),
            ..filter
        });
        Ok(Some(text.into_bytes()))
    }
}
