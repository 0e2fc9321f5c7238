//! Begins, counts and abandons the passes of mappings.

use std::collections::BTreeMap;

use definition::{EvalError, Mapping, Scope};
use model::{AttemptState, Rows};

use crate::{Count, Effect, Job, LoadRecord, Pass, Sequel, alert::Aside, step::Step};

impl Step<'_> {
    pub(crate) fn load_job(
        &mut self,
        definition: &Mapping,
        position: usize,
        scope: &Scope,
    ) -> Result<Job, EvalError> {
        let task = &self.instance.attempts[position].task;
        let earlier = self.instance.latest_pass(task);
        let unfinished = earlier.as_ref().filter(|pass| pass.goes_on(false));
        let as_begun = unfinished.map(|pass| definition.go_on_from(pass.mapping()));
        let mapping = match &as_begun {
            // A variable may have changed since, but the rest of the rows belong with the first.
            Some(begun) if unfinished.is_some_and(Pass::may_have_committed) => begun.clone(),
            _ => definition.fill(scope)?,
        };
        let pass = match earlier {
            None => 1,
            Some(pass) if as_begun.as_ref() == Some(&mapping) => pass.number(),
            Some(pass) => {
                self.out.effects.extend(abandonment(&pass));
                pass.number() + 1
            }
        };
        self.edit(position).load = Some(Box::new(LoadRecord {
            pass,
            mapping,
            addresses: BTreeMap::new(),
            rows: Rows::default(),
            covered: None,
            progress: None,
            heard_at: None,
            uncommitted: 0,
            has_rejects: false,
            queue: None,
            capture: None,
            exact: true,
            is_done: false,
        }));
        Ok(Job::Load)
    }

    pub(crate) fn counted(&mut self, count: &Count) {
        self.take_count(count);
        let now = self.context.now;
        if self.instance.attempts[count.attempt].state == AttemptState::Running
            && self.out.changed
            && let Some(load) = &mut self.edit(count.attempt).load
        {
            load.heard_at = Some(now);
        }
    }

    pub(crate) fn take_count(&mut self, count: &Count) {
        let asides = |step: &Self| {
            let pass = step.instance.pass_at(count.attempt);
            let any = |is_it: fn(&LoadRecord) -> bool| pass.attempts().any(|(_, load)| is_it(load));
            [
                any(|it| it.has_rejects),
                any(|it| it.queue.as_ref().is_some_and(|it| it.in_doubt > 0)),
            ]
        };
        let before = asides(self);
        self.copy_count(count);
        // Nobody waits for the end of a feed, so nobody would look at its receipt.
        for ((aside, had), has) in [Aside::Rejected, Aside::InDoubt]
            .into_iter()
            .zip(before)
            .zip(asides(self))
        {
            if has && !had {
                self.alert_of_aside(count.attempt, aside);
            }
        }
    }

    fn copy_count(&mut self, count: &Count) {
        for position in self.instance.pass_at(count.attempt).positions().to_vec() {
            let attempt = &self.instance.attempts[position];
            let Some(mut load) = attempt.load.clone() else {
                continue;
            };
            // News from while it ran must not replace a final count.
            let is_late =
                load.exact && !attempt.state.is_live() && !count.exact.contains(&attempt.number);
            if let Some(found) = count.rows.iter().find(|it| it.attempt == attempt.number)
                && !is_late
            {
                (load.rows, load.covered) = (found.rows, found.covered.clone());
            }
            load.exact |= count.exact.contains(&attempt.number);
            if count.capture.is_some() {
                load.capture = (position == count.attempt)
                    .then(|| count.capture.clone())
                    .flatten();
            }
            if position == count.attempt {
                load.progress = count.progress.or(load.progress);
                load.uncommitted = count.uncommitted;
                load.queue = count.queue.clone().or(load.queue);
                load.is_done |= count.is_done;
                load.has_rejects |= count.has_rejects;
            }
            if attempt.load.as_ref() != Some(&load) {
                self.edit(position).load = Some(load);
            }
        }
    }

    pub(crate) fn abandon_loads(&mut self) {
        let mut passes = self.instance.latest_passes();
        // Those were abandoned when they were skipped.
        passes.retain(|pass| pass.latest().0.sequel != Sequel::PassedOver);
        let effects = passes.iter().filter_map(abandonment);
        self.out.effects.extend(effects);
    }
}

pub(crate) fn abandonment(pass: &Pass<'_>) -> Option<Effect> {
    let attempt = *pass.positions().last()?;
    pass.is_staged().then_some(Effect::Abandon { attempt })
}
