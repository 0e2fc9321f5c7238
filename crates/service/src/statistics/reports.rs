//! Each report's columns and rows.

use std::collections::HashMap;

use model::{
    DurationBand, Fact, FailureClass, Had, InstanceFilter, Measure, RecoveryEnding, ReportKind,
    ReportTable,
    ReportUnit::{Class, Count, Milliseconds, Ratio, Text, Time, Word},
    Result,
};
use serde_json::{Value, json};

use super::{
    Figures,
    table::{Columns, Subject, Table, subjects},
};

impl Figures<'_> {
    pub(crate) async fn report(&self, report: ReportKind, most: u32) -> Result<ReportTable> {
        let Table { columns, mut rows } = match report {
            ReportKind::Recoveries => self.recoveries().await?.greatest_first("recoveries"),
            ReportKind::TimeToRecover => self.repairs().await?.greatest_first("recovered"),
            ReportKind::WorkSaved => self.savings().await?.greatest_first("saved_milliseconds"),
            ReportKind::Tasks => self.tasks().await?.greatest_first("failures"),
            ReportKind::Connections => self.connections().await?.greatest_first("failures"),
            ReportKind::Alerts => self.alerts().await?,
            ReportKind::AlertHistory => self.alert_history(most + 1).await?,
        };
        let is_cut = rows.len() > most as usize;
        rows.truncate(most as usize);
        let times = self.period.times();
        Ok(ReportTable {
            report,
            from: times.start,
            to: times.end,
            is_current: self.is_current,
            columns,
            rows,
            is_cut,
        })
    }

    /// A row for each of the measure's subjects.
    async fn table(
        &self,
        measure: Measure,
        columns: Columns,
        values: impl Fn(&Subject) -> Value,
    ) -> Result<Table> {
        let totals = self.totals(measure).await?;
        let mut table = Table::new(columns);
        for subject in subjects(&totals) {
            let instances = InstanceFilter {
                had: Some(Had {
                    measure,
                    subject: subject.name().to_owned(),
                }),
                ..InstanceFilter::during(self.period.times(), self.workflow)
            };
            table.push(values(&subject), Some(instances));
        }
        Ok(table)
    }

    async fn recoveries(&self) -> Result<Table> {
        use RecoveryEnding::{FailedAgain, Running, Stopped, Succeeded};
        let columns = &[
            ("class", "Failure", Class),
            ("way", "Recovery", Word),
            ("recoveries", "Attempts", Count),
            ("succeeded", "Succeeded", Count),
            ("failed_again", "Failed again", Count),
            ("stopped", "Stopped", Count),
            ("running", "Running", Count),
        ];
        let values = |it: &Subject| {
            let (class, way) = it.halves();
            let [good, bad, stopped, running] =
                [Succeeded, FailedAgain, Stopped, Running].map(|ending| it.count_of(ending));
            json!([class, way, it.count(), good, bad, stopped, running])
        };
        self.table(Measure::Recovery, columns, values).await
    }

    async fn repairs(&self) -> Result<Table> {
        use DurationBand::{Hours, Minutes, UnderAnHour};
        let columns = &[
            ("class", "Failure", Class),
            ("way", "Recovery", Word),
            ("recovered", "Recovered", Count),
            ("mean_milliseconds", "Mean time", Milliseconds),
            ("under_1m", "Under 1 min", Count),
            ("from_1m_to_10m", "1 to 10 min", Count),
            ("from_10m_to_1h", "10 min to 1 h", Count),
            ("over_1h", "1 h or more", Count),
        ];
        let values = |it: &Subject| {
            let ((class, way), all) = (it.halves(), it.count());
            let [short, long, longest] =
                [Minutes, UnderAnHour, Hours].map(|band| it.count_of(band));
            let (mean, shortest) = (it.milliseconds() / all, all - short - long - longest);
            json!([class, way, all, mean, shortest, short, long, longest])
        };
        self.table(Measure::Repair, columns, values).await
    }

    async fn savings(&self) -> Result<Table> {
        let columns = &[
            ("workflow", "Workflow", Text),
            ("rows", "Rows not read again", Count),
            ("rows_milliseconds", "Time of those rows", Milliseconds),
            ("tasks", "Tasks not run again", Count),
            ("tasks_milliseconds", "Time of those tasks", Milliseconds),
            ("saved_milliseconds", "Time saved", Milliseconds),
        ];
        let values = |it: &Subject| {
            let [rows, tasks] =
                [Fact::ROWS, Fact::TASKS].map(|part| (it.count_of(part), it.milliseconds_of(part)));
            json!([
                it.name(),
                rows.0,
                rows.1,
                tasks.0,
                tasks.1,
                it.milliseconds()
            ])
        };
        self.table(Measure::Saving, columns, values).await
    }

    async fn tasks(&self) -> Result<Table> {
        let columns = &[
            ("task", "Task", Text),
            ("workflow", "Workflow", Text),
            ("class", "Commonest failure", Class),
            ("failures", "Failures", Count),
            ("instances", "Instances ended", Count),
            ("failures_per_100", "Failures per 100", Ratio),
        ];
        let ended = self.totals(Measure::Ended).await?;
        let ended: HashMap<_, _> = ended.into_iter().map(|it| (it.subject, it.count)).collect();
        let values = |it: &Subject| {
            let ((workflow, task), failures) = (it.halves(), it.count());
            let instances = ended.get(workflow).copied().unwrap_or(0);
            let rate = (failures * 10_000).checked_div(instances);
            let rate = rate.map(|hundredths| hundredths as f64 / 100.0);
            json!([
                task,
                workflow,
                it.commonest_detail(),
                failures,
                instances,
                rate
            ])
        };
        self.table(Measure::TaskFailure, columns, values).await
    }

    async fn connections(&self) -> Result<Table> {
        let columns = &[
            ("connection", "Connection", Text),
            ("class", "Commonest failure", Class),
            ("failures", "Failures", Count),
            ("unreachable", "Could not be reached", Count),
        ];
        let values = |it: &Subject| {
            let unreachable = it.count_of(FailureClass::AgentConnection)
                + it.count_of(FailureClass::TargetConnection);
            json!([it.name(), it.commonest_detail(), it.count(), unreachable])
        };
        self.table(Measure::ConnectionFailure, columns, values)
            .await
    }

    async fn alerts(&self) -> Result<Table> {
        let columns = &[
            ("kind", "Kind", Word),
            ("fate", "Fate", Word),
            ("messages", "Messages", Count),
        ];
        let values = |it: &Subject| json!([it.halves().0, it.halves().1, it.count()]);
        self.table(Measure::Alert, columns, values).await
    }

    async fn alert_history(&self, limit: u32) -> Result<Table> {
        let mut table = Table::new(&[
            ("subject", "Subject", Text),
            ("kind", "Kind", Word),
            ("fate", "Fate", Word),
            ("queued_at", "Queued", Time),
            ("to", "To", Text),
            ("tries", "Tries", Count),
            ("error", "Last error", Text),
        ]);
        let store = &self.engine.store;
        let alerts = store.alert_history(self.period.times(), self.workflow, limit);
        for alert in alerts.await? {
            let (letter, fate, tries) = (alert.letter, alert.fate, alert.tries);
            let (mut subject, at, to) = (letter.subject, letter.queued_at, letter.to.join(", "));
            let mut error = alert.error;
            for text in error.iter_mut().chain([&mut subject]) {
                self.engine.hide_secrets(text);
            }
            let instances = alert.instance.map(|id| InstanceFilter {
                search: Some(id.to_string()),
                ..InstanceFilter::default()
            });
            let values = json!([subject, letter.kind, fate, at, to, tries, error]);
            table.push(values, instances);
        }
        Ok(table)
    }
}
