use async_trait::async_trait;
use definition::Schedule;
use model::{
    Caller, Error, Moment, RangeId, RangeRequest, RangeStep, RangeView, Result,
    Role::{Deployer, Operator},
    ScheduleSpec, ScheduleView, Schedules, Tick,
};

use crate::{
    Reprise,
    access::require,
    changes,
    names::Named,
    schedules::{TIMES_IN_DETAIL, TIMES_IN_LIST, next_times, problems_of},
};

#[async_trait]
impl Schedules for Reprise {
    async fn schedules(&self, _: &Caller) -> Result<Vec<ScheduleView>> {
        let entries = self.engine.schedules(None).await?;
        self.schedule_views(entries, TIMES_IN_LIST).await
    }

    async fn schedule(&self, _: &Caller, id: &str) -> Result<ScheduleView> {
        self.schedule_view(id).await
    }

    async fn schedule_history(&self, _: &Caller, id: &str) -> Result<Vec<Tick>> {
        self.engine.schedule(id).await?;
        let mut ticks = self.engine.store.schedule_history(id).await?;
        self.fill_in_states(ticks.iter_mut().collect()).await?;
        Ok(ticks)
    }

    async fn preview_schedule(&self, _: &Caller, spec: ScheduleSpec) -> Result<Vec<Moment>> {
        let schedule = Schedule::new(spec).map_err(Error::invalid)?;
        let now = self.engine.clock.now();
        Ok(next_times(&schedule, now, TIMES_IN_DETAIL))
    }

    async fn create_schedule(
        &self,
        caller: &Caller,
        workflow: &str,
        name: &str,
        spec: ScheduleSpec,
    ) -> Result<ScheduleView> {
        require(caller, Deployer)?;
        let version = self.deployed(workflow).await?;
        let bad_name = Named::Schedule.check(name).err();
        let mut problems = bad_name.map_or(Vec::new(), |error| error.problems);
        problems.extend(problems_of(&version.workflow, &spec));
        Error::if_any(problems)?;
        let detail = changes::between(&ScheduleSpec::default(), &spec);
        let id = self.engine.create_schedule(version, name, spec).await?;
        self.audit(caller, "Create schedule", &id, detail).await;
        self.schedule_view(&id).await
    }

    async fn edit_schedule(
        &self,
        caller: &Caller,
        id: &str,
        spec: ScheduleSpec,
    ) -> Result<ScheduleView> {
        require(caller, Deployer)?;
        let entry = self.editable_schedule(id).await?;
        Error::if_any(problems_of(&entry.version.workflow, &spec))?;
        let detail = changes::between(&self.schedule_view(id).await?.spec, &spec);
        self.engine.edit_schedule(id, spec).await?;
        self.audit(caller, "Edit schedule", id, detail).await;
        self.schedule_view(id).await
    }

    async fn delete_schedule(&self, caller: &Caller, id: &str) -> Result<()> {
        require(caller, Deployer)?;
        self.editable_schedule(id).await?;
        self.engine.delete_schedule(id).await?;
        self.audit(caller, "Delete schedule", id, "").await;
        Ok(())
    }

    async fn pause_schedule(&self, caller: &Caller, id: &str) -> Result<ScheduleView> {
        require(caller, Operator)?;
        self.engine.pause_schedule(id, &caller.name).await?;
        self.audit(caller, "Pause schedule", id, "").await;
        self.schedule_view(id).await
    }

    async fn resume_schedule(&self, caller: &Caller, id: &str) -> Result<ScheduleView> {
        require(caller, Operator)?;
        self.engine.resume_schedule(id).await?;
        self.audit(caller, "Resume schedule", id, "").await;
        self.schedule_view(id).await
    }

    async fn ranges(&self, _: &Caller) -> Result<Vec<RangeView>> {
        let mut views = Vec::new();
        for range in self.engine.store.ranges().await? {
            views.push(self.engine.range_view(range).await?);
        }
        Ok(views)
    }

    async fn range(&self, _: &Caller, id: RangeId) -> Result<RangeView> {
        self.range_view(id).await
    }

    async fn plan_range(
        &self,
        caller: &Caller,
        workflow: &str,
        request: RangeRequest,
    ) -> Result<Vec<RangeStep>> {
        let plan = self.range_plan(&caller.name, workflow, request).await?;
        Ok(plan.steps)
    }

    async fn start_range(
        &self,
        caller: &Caller,
        workflow: &str,
        request: RangeRequest,
    ) -> Result<RangeView> {
        require(caller, Operator)?;
        let plan = self.range_plan(&caller.name, workflow, request).await?;
        let range = self
            .range_view(self.engine.start_range(plan).await?)
            .await?;
        let detail = format!("{} to {}", range.from, range.to);
        self.audit(caller, "Start past dates", workflow, detail)
            .await;
        Ok(range)
    }

    async fn cancel_range(&self, caller: &Caller, id: RangeId) -> Result<RangeView> {
        require(caller, Operator)?;
        let was_live = self.engine.cancel_range(id, caller.name.clone()).await?;
        let range = self.range_view(id).await?;
        if !was_live {
            let message = format!("Range {} is {} already.", id.0, range.state);
            return Err(Error::refused(message));
        }
        let detail = format!("{} to {}", range.from, range.to);
        self.audit(caller, "Cancel past dates", &range.workflow, detail)
            .await;
        Ok(range)
    }
}
