//! Checks on schedules and ranges, and their views.

use definition::{Schedule, Workflow};
use engine::ScheduleEntry;
use model::{
    Error, Moment, Params, Problem, RangeId, RangeRequest, RangeStep, RangeView, Result,
    ScheduleSpec, ScheduleView, Tick, Timestamp, grouped,
};
use store::RangePlan;

use crate::Reprise;

pub(crate) const TIMES_IN_LIST: usize = 3;
pub(crate) const TIMES_IN_DETAIL: usize = 10;
const MAX_RANGE_STEPS: usize = 1_000;

pub(crate) fn next_times(schedule: &Schedule, after: Timestamp, count: usize) -> Vec<Moment> {
    let ticks = schedule.ticks_after(after).take(count);
    ticks.map(|tick| schedule.moment(tick)).collect()
}

pub(crate) fn problems_of(workflow: &Workflow, spec: &ScheduleSpec) -> Vec<Problem> {
    let of_times = Schedule::new(spec.clone()).err();
    let of_params = workflow.bind(spec.params.clone()).err();
    of_times.into_iter().chain(of_params).flatten().collect()
}

impl Reprise {
    pub(crate) async fn schedule_views(
        &self,
        entries: Vec<ScheduleEntry>,
        times: usize,
    ) -> Result<Vec<ScheduleView>> {
        let now = self.engine.clock.now();
        let off = self.engine.switched_off(model::ServiceName::Scheduler);
        let off = off.map(|it| it.sentence());
        let view = |entry: ScheduleEntry| {
            let state = &entry.stored.state;
            let params = entry.version.workflow.bind(state.spec.params.clone());
            let problem = entry.schedule.as_ref().err().cloned();
            let problem = problem.or(params.err().map(Error::invalid));
            let problem = problem.map(|error| error.message);
            let disabled = self.engine.disabled(&entry.stored.workflow);
            let disabled = disabled.map(|it| format!("The workflow was disabled by {}.", it.by));
            let next = entry
                .active()
                .map(|schedule| next_times(schedule, now, times));
            ScheduleView {
                from_file: entry.is_from_file(),
                problem: disabled.or(problem).or(off.clone()),
                next: next.unwrap_or_default(),
                id: entry.stored.id,
                workflow: entry.stored.workflow,
                paused_by: entry.stored.paused_by,
                spec: entry.stored.state.spec,
                last: entry.stored.state.last,
            }
        };
        let mut views: Vec<_> = entries.into_iter().map(view).collect();
        let ticks = views.iter_mut().flat_map(|view| &mut view.last).collect();
        self.fill_in_states(ticks).await?;
        Ok(views)
    }

    pub(crate) async fn schedule_view(&self, id: &str) -> Result<ScheduleView> {
        let entry = self.engine.schedule(id).await?;
        let views = self.schedule_views(vec![entry], TIMES_IN_DETAIL).await;
        Ok(views?.remove(0))
    }

    pub(crate) async fn fill_in_states(&self, ticks: Vec<&mut Tick>) -> Result<()> {
        let ids: Vec<_> = ticks.iter().filter_map(|tick| tick.instance).collect();
        let states = self.engine.store.states_of(&ids).await?;
        for tick in ticks {
            tick.state = tick.instance.and_then(|id| states.get(&id).copied());
        }
        Ok(())
    }

    /// A file stays the truth about its schedule, so that the next deploy undoes nothing.
    pub(crate) async fn editable_schedule(&self, id: &str) -> Result<ScheduleEntry> {
        let entry = self.engine.schedule(id).await?;
        if entry.is_from_file() {
            return Err(Error::refused(format!(
                "This schedule is in the file of {id}. Change or remove `schedule` there, and \
                 deploy it. To stop it now, pause it: a deploy keeps the pause."
            )));
        }
        Ok(entry)
    }

    pub(crate) async fn range_view(&self, id: RangeId) -> Result<RangeView> {
        let range = self.engine.store.range(id).await?;
        let missing = || Error::not_found(format!("There is no range {}.", id.0));
        self.engine.range_view(range.ok_or_else(missing)?).await
    }

    pub(crate) async fn range_plan(
        &self,
        by: &str,
        workflow: &str,
        request: RangeRequest,
    ) -> Result<RangePlan> {
        let version = self.deployed(workflow).await?;
        let (from, to, now) = (request.from, request.to, self.engine.clock.now());
        let schedule = match &request.schedule {
            Some(id) => Some(self.schedule_of(workflow, id).await?),
            None => None,
        };
        let today = schedule.as_ref().map_or(self.today(), |it| it.date_of(now));
        let refuse = |message: String| Err(Error::in_field("to", message));
        if to < from {
            return refuse(format!("This is before the first date, {from}."));
        }
        if to > today {
            return refuse(format!("A range is of past dates, up to {today}."));
        }
        let mut params = Params::new();
        let steps: Vec<_> = match &schedule {
            Some(schedule) => {
                params.clone_from(&schedule.spec.params);
                let ticks = schedule.ticks_on(from, to).take_while(|tick| *tick <= now);
                let step = |tick| RangeStep {
                    date: schedule.date_of(tick),
                    tick: Some(schedule.moment(tick)),
                };
                ticks.take(MAX_RANGE_STEPS + 1).map(step).collect()
            }
            None => {
                let dates = std::iter::successors(Some(from), |date| date.tomorrow().ok());
                let dates = dates.take_while(|date| *date <= to);
                let step = |date| RangeStep { date, tick: None };
                dates.take(MAX_RANGE_STEPS + 1).map(step).collect()
            }
        };
        if steps.is_empty() {
            return refuse("The schedule has had no tick on these dates.".into());
        }
        if steps.len() > MAX_RANGE_STEPS {
            let limit = grouped(MAX_RANGE_STEPS as u64);
            return refuse(format!(
                "A range may start {limit} instances. Split it, and start the parts in turn."
            ));
        }
        params.extend(request.params);
        let bound = version.workflow.bind(params.clone());
        bound.map_err(Error::invalid)?;
        Ok(RangePlan {
            workflow: workflow.to_owned(),
            from,
            to,
            params,
            steps,
            started_by: by.to_owned(),
            created_at: now,
        })
    }

    async fn schedule_of(&self, workflow: &str, id: &str) -> Result<Schedule> {
        let entries = self.engine.schedules(Some(workflow)).await?;
        let entry = entries.into_iter().find(|entry| entry.stored.id == id);
        let missing = format!("{workflow} has no such schedule. See `reprise schedule list`.");
        entry.ok_or(Error::in_field("schedule", missing))?.schedule
    }
}
