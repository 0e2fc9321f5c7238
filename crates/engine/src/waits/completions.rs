//! Wakes the tasks that wait for a workflow to complete for their date.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex, MutexGuard},
    time::Duration,
};

use machine::{Awaited, Instance};
use model::{Date, InstanceId, InstanceState, Result};
use tokio::sync::{OnceCell, watch};

use crate::Engine;

const RETRY_PAUSE: Duration = Duration::from_secs(1);

type Waits = HashMap<String, HashMap<Date, Wait>>;

#[derive(Default)]
struct Wait {
    news: watch::Sender<Option<InstanceId>>,
    /// One look in the store serves all who wait.
    looked: Arc<OnceCell<()>>,
}

#[derive(Default)]
pub(crate) struct Completions(Mutex<Waits>);

/// One task's interest. The last to go takes the entry with it.
struct Interest<'a> {
    completions: &'a Completions,
    workflow: &'a str,
    date: Date,
    news: watch::Receiver<Option<InstanceId>>,
    looked: Arc<OnceCell<()>>,
}

impl Drop for Interest<'_> {
    fn drop(&mut self) {
        let mut waits = self.completions.waits();
        if let Some(dates) = waits.get_mut(self.workflow)
            && dates
                .get(&self.date)
                .is_some_and(|it| it.news.receiver_count() == 1)
        {
            dates.remove(&self.date);
        }
    }
}

impl Completions {
    /// Call once the completion is durable.
    pub fn announce(&self, workflow: &str, date: Date, id: InstanceId) {
        let waits = self.waits();
        if let Some(wait) = waits.get(workflow).and_then(|dates| dates.get(&date)) {
            wait.news.send_replace(Some(id));
        }
    }

    fn interest<'a>(&'a self, workflow: &'a str, date: Date) -> Interest<'a> {
        let mut waits = self.waits();
        let dates = waits.entry(workflow.to_owned()).or_default();
        let wait = dates.entry(date).or_default();
        Interest {
            completions: self,
            workflow,
            date,
            news: wait.news.subscribe(),
            looked: wait.looked.clone(),
        }
    }

    fn waits(&self) -> MutexGuard<'_, Waits> {
        self.0.lock().expect("nothing panics under this lock")
    }
}

impl Engine {
    /// Returns an instance of `workflow` that has completed for `date`, once there is one.
    pub(crate) async fn completion(&self, workflow: &str, date: Date) -> InstanceId {
        // The interest comes before the look, so that no completion can fall between them.
        let mut interest = self.completions.interest(workflow, date);
        let look = || Box::pin(self.look_for_completion(workflow, date));
        while interest.looked.get_or_try_init(look).await.is_err() {
            tokio::time::sleep(RETRY_PAUSE).await;
        }
        let news = interest.news.wait_for(Option::is_some).await;
        let id = news.ok().and_then(|id| *id);
        id.expect("the entry stays for as long as anybody is interested")
    }

    /// A sentence for each workflow that the instance waits for, which says how that one stands.
    pub async fn state_of_awaited(&self, instance: &Instance) -> Result<Vec<String>> {
        let mut sentences = Vec::new();
        for attempt in &instance.attempts {
            if let Some(Awaited::Workflow(name)) = attempt.awaited()
                && attempt.state.is_live()
            {
                let (date, latest) = (
                    instance.date,
                    self.store.latest_for(name, instance.date).await?,
                );
                sentences.push(match latest.map(|it| it.instance) {
                    Some(Instance { id, state, .. }) if state != InstanceState::Completed => {
                        format!("Instance {id} of {name}, for {date}, is {state}.")
                    }
                    _ => format!("No instance of {name} is under way for {date}."),
                });
            }
        }
        Ok(sentences)
    }

    /// Another process on the data folder cannot announce its completions here.
    pub(crate) async fn look_for_completions(&self) -> Result<()> {
        let awaited: Vec<(String, Date)> = {
            let waits = self.completions.waits();
            let pairs = waits.iter().flat_map(|(workflow, dates)| {
                dates.keys().map(move |date| (workflow.clone(), *date))
            });
            pairs.collect()
        };
        for (workflow, date) in awaited {
            self.look_for_completion(&workflow, date).await?;
        }
        Ok(())
    }

    async fn look_for_completion(&self, workflow: &str, date: Date) -> Result<()> {
        let Some(id) = self.store.completed_for(workflow, date).await? else {
            return Ok(());
        };
        // A workflow that is deleted and deployed again begins anew.
        let version = self
            .version(self.stored(id).await?.instance.version)
            .await?;
        if !self.is_retired(&version) {
            self.completions.announce(workflow, date, id);
        }
        Ok(())
    }
}
