//! Makes the summary and the reports from the store's sums.

mod attention;
mod reports;
mod table;

use engine::Engine;
use model::{
    DurationBand, DurationCount, Error, Measure, Period, Result, StatisticsQuery,
    SummaryStatistics, SummaryStep,
};
use store::Total;

use crate::Reprise;

/// The sums of one period, for one workflow or all.
pub(crate) struct Figures<'a> {
    engine: &'a Engine,
    period: Period,
    workflow: Option<&'a str>,
    is_current: bool,
}

impl Reprise {
    pub(crate) async fn figures<'a>(&'a self, query: &'a StatisticsQuery) -> Result<Figures<'a>> {
        let workflow = query.workflow.as_deref().filter(|it| !it.is_empty());
        if workflow.is_some_and(|it| it.contains('\0')) {
            return Err(Error::in_field("workflow", "It holds a NUL."));
        }
        let first_hour = self.engine.store.setting(store::Setting::FirstHour).await?;
        Ok(Figures {
            engine: &self.engine,
            period: Period::of(query, self.engine.clock.now(), first_hour)?,
            workflow,
            is_current: self.engine.counted().await,
        })
    }
}

impl Figures<'_> {
    async fn totals(&self, measure: Measure) -> Result<Vec<Total>> {
        let store = &self.engine.store;
        Ok(store.totals(measure, &self.period, self.workflow).await?)
    }

    pub(crate) async fn summary(&self) -> Result<SummaryStatistics> {
        let empty = self.period.steps().map(|times| SummaryStep {
            from: times.start,
            to: times.end,
            outcomes: Default::default(),
            failures: Default::default(),
        });
        let mut steps: Vec<_> = empty.collect();
        let store = &self.engine.store;
        let by_step = |measure| store.totals_by_step(measure, &self.period, self.workflow);
        for total in by_step(Measure::Outcome).await? {
            let counted = total.subject.parse().map(|state| (state, total.count));
            steps[total.step].outcomes.extend(counted.ok());
        }
        for total in by_step(Measure::Failure).await? {
            let counted = total.subject.parse().map(|class| (class, total.count));
            steps[total.step].failures.extend(counted.ok());
        }
        let totals = self.totals(Measure::Duration).await?;
        let durations = DurationBand::ALL.iter().map(|&took| {
            let total = totals.iter().find(|it| it.subject == took.as_str());
            DurationCount {
                took,
                instances: total.map_or(0, |it| it.count),
                milliseconds: total.map_or(0, |it| it.amount),
            }
        });
        let times = self.period.times();
        Ok(SummaryStatistics {
            from: times.start,
            to: times.end,
            is_current: self.is_current,
            steps,
            durations: durations.collect(),
        })
    }
}
