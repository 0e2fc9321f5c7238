//! What the reports' tables are built from.

use model::{InstanceFilter, ReportColumn, ReportRow, ReportUnit};
use serde_json::Value;
use store::Total;

/// A name, a title and a unit.
pub(super) type Columns = &'static [(&'static str, &'static str, ReportUnit)];

pub(super) struct Table {
    pub columns: Vec<ReportColumn>,
    pub rows: Vec<ReportRow>,
}

impl Table {
    pub fn new(columns: Columns) -> Self {
        let column = |&(name, title, unit): &(&str, &str, ReportUnit)| ReportColumn {
            name: name.into(),
            title: title.into(),
            unit,
        };
        Self {
            columns: columns.iter().map(column).collect(),
            rows: Vec::new(),
        }
    }

    /// `values` is an array, in the order of the columns.
    pub fn push(&mut self, values: Value, instances: Option<InstanceFilter>) {
        let names = self.columns.iter().map(|it| it.name.clone());
        let values = values.as_array().into_iter().flatten().cloned();
        self.rows.push(ReportRow {
            values: names.zip(values).collect(),
            instances: instances.map(|it| it.fields()),
        });
    }

    pub fn greatest_first(mut self, column: &str) -> Self {
        let rows = &mut self.rows;
        rows.sort_by_cached_key(|row| std::cmp::Reverse(row.count(column)));
        self
    }
}

/// The totals of one subject.
pub(super) struct Subject<'a>(&'a [Total]);

pub(super) fn subjects(totals: &[Total]) -> impl Iterator<Item = Subject<'_>> {
    let runs = totals.chunk_by(|one, other| one.subject == other.subject);
    runs.map(Subject)
}

impl Subject<'_> {
    pub fn name(&self) -> &str {
        &self.0[0].subject
    }

    pub fn halves(&self) -> (&str, &str) {
        self.name().split_once('/').unwrap_or((self.name(), ""))
    }

    pub fn count(&self) -> u64 {
        self.0.iter().map(|it| it.count).sum()
    }

    pub fn milliseconds(&self) -> u64 {
        self.0.iter().map(|it| it.amount).sum()
    }

    fn of(&self, detail: &str) -> Option<&Total> {
        self.0.iter().find(|it| it.detail == detail)
    }

    pub fn count_of(&self, detail: impl ToString) -> u64 {
        self.of(&detail.to_string()).map_or(0, |it| it.count)
    }

    pub fn milliseconds_of(&self, detail: &str) -> u64 {
        self.of(detail).map_or(0, |it| it.amount)
    }

    pub fn commonest_detail(&self) -> Option<&str> {
        let commonest = self.0.iter().max_by_key(|it| it.count);
        commonest.map(|it| it.detail.as_str())
    }
}
