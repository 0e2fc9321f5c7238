//! Reports. All are tables, so that one page, one reply and one file serve for each.

use std::collections::BTreeMap;

use async_trait::async_trait;
use serde::{Deserialize, Serialize};

use crate::{
    Caller, Error, FileInParts, Result, Service, StatisticsQuery, Timestamp,
    csv::{self, push_line},
    grouped,
    word::words,
};

pub const MAX_REPORT_ROWS: u32 = 10_000;

words! {
    ReportKind {
        Recoveries = "recoveries",
        TimeToRecover = "time-to-recover",
        WorkSaved = "work-saved",
        Tasks = "tasks",
        Connections = "connections",
        Alerts = "alerts",
        AlertHistory = "alert-history",
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct ReportTable {
    pub report: ReportKind,
    /// What was asked for, widened to whole hours, or to whole days in UTC beyond two days.
    pub from: Timestamp,
    pub to: Timestamp,
    /// False while some changes, or an older store's history, are still being counted.
    pub is_current: bool,
    pub columns: Vec<ReportColumn>,
    pub rows: Vec<ReportRow>,
    /// It has more rows than these.
    pub is_cut: bool,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct ReportColumn {
    pub name: String,
    pub title: String,
    pub unit: ReportUnit,
}

words! {
    ReportUnit {
        Text = "text",
        /// One of the API's words, such as `by_hand`.
        Word = "word",
        Class = "class",
        Time = "time",
        Count = "count",
        Milliseconds = "milliseconds",
        Ratio = "ratio",
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct ReportRow {
    /// By the columns' names. Each is text, a number or null.
    pub values: BTreeMap<String, serde_json::Value>,
    /// The filter that lists its instances. An alert may be about none.
    pub instances: Option<BTreeMap<String, String>>,
}

impl ReportRow {
    pub fn text(&self, column: &ReportColumn) -> Option<String> {
        match self.values.get(&column.name)? {
            serde_json::Value::Null => None,
            serde_json::Value::String(text) => Some(text.clone()),
            number => Some(number.to_string()),
        }
    }

    pub fn count(&self, name: &str) -> u64 {
        let count = self.values.get(name).and_then(|it| it.as_u64());
        count.unwrap_or(0)
    }
}

impl ReportTable {
    fn csv(&self) -> String {
        let mut text = String::from(csv::BYTE_ORDER_MARK);
        let names = self.columns.iter().map(|it| Some(it.name.as_str()));
        push_line(&mut text, names);
        for row in &self.rows {
            let cells: Vec<_> = self.columns.iter().map(|it| row.text(it)).collect();
            push_line(&mut text, cells.iter().map(Option::as_deref));
        }
        text
    }
}

/// A whole report as a CSV file.
pub struct ReportSheet {
    kind: ReportKind,
    query: Option<StatisticsQuery>,
}

impl ReportSheet {
    pub fn new(kind: ReportKind, query: StatisticsQuery) -> Self {
        let query = Some(query);
        Self { kind, query }
    }
}

#[async_trait]
impl FileInParts for ReportSheet {
    fn content_type(&self) -> &'static str {
        csv::CONTENT_TYPE
    }

    fn name(&self) -> String {
        format!("{}.csv", self.kind)
    }

    async fn next_part(
        &mut self,
        service: &dyn Service,
        caller: &Caller,
    ) -> Result<Option<Vec<u8>>> {
        let Some(query) = self.query.take() else {
            return Ok(None);
        };
        let table = (service.report(caller, self.kind, query, MAX_REPORT_ROWS)).await?;
        if table.is_cut {
            let most = grouped(MAX_REPORT_ROWS.into());
            let message =
                format!("That is more than {most} rows. Choose a shorter time, or one workflow.");
            return Err(Error::in_field("from", message));
        }
        Ok(Some(table.csv().into_bytes()))
    }
}
