//! Schedules, under the test clock and real kills.

mod alerts;
mod editing;
mod ranges;
mod ticks;

use model::{InstanceView, ScheduleView, Tick, Timestamp};
use testkit::eventually;

use crate::site::Site;

/// Each run adds its tick and its business date to a file that has the workflow's name.
fn marking(name: &str, schedule: &str) -> String {
    format!(
        r#"
workflow: {name}
{schedule}
parameters: {{ region: north }}
tasks:
  - name: mark
    env: {{ TICK: "{{{{ instance.scheduled_at }}}}" }}
    command: echo "$TICK $REPRISE_DATE $PARAM_REGION" >> {name}
"#
    )
}

impl Site {
    /// Kills the server. The next one's clock goes on from `time`, at twice the speed.
    pub fn set_clock(&mut self, time: &str) {
        self.kill();
        let time: Timestamp = time.parse().unwrap();
        let origin = 2 * Timestamp::now().as_millisecond() - time.as_millisecond();
        let origin = Timestamp::from_millisecond(origin).unwrap();
        self.env.push(("REPRISE_TEST_CLOCK", format!("{origin} 2")));
    }

    async fn serve_at(&mut self, time: &str) {
        self.set_clock(time);
        self.serve().await;
    }

    async fn schedule(&self, id: &str) -> ScheduleView {
        serde_json::from_value(self.get(&format!("/schedules/{id}")).await).unwrap()
    }

    /// Oldest first.
    async fn history(&self, id: &str) -> Vec<Tick> {
        let items = self.get(&format!("/schedules/{id}/history")).await["items"].take();
        let ticks: Vec<Tick> = serde_json::from_value(items).unwrap();
        ticks.into_iter().rev().collect()
    }

    async fn until_history(&self, id: &str, holds: impl Fn(&[Tick]) -> bool) -> Vec<Tick> {
        eventually(&format!("the history of {id}"), async || {
            Some(self.history(id).await).filter(|ticks| holds(ticks))
        })
        .await
    }

    /// Oldest first.
    async fn runs_of(&self, workflow: &str) -> Vec<InstanceView> {
        let path = format!("/instances?workflow={workflow}&limit=1000");
        let runs: Vec<InstanceView> =
            serde_json::from_value(self.get(&path).await["items"].take()).unwrap();
        runs.into_iter().rev().collect()
    }
}

fn words(ticks: &[Tick]) -> Vec<&'static str> {
    ticks.iter().map(Tick::word).collect()
}
