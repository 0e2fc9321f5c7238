//! One random step: something happens, and the process may die before or after it is saved.

use std::time::Duration;

use machine::{Event, Outcome};
use model::{FailureClass, Hold, InstanceState};

use super::engine::Simulation;

impl Simulation {
    pub fn step(&mut self) {
        match self.rng.u8(..100) {
            _ if self.instance.turn.is_some() && self.rng.u8(..3) == 0 => self.order(),
            _ if self.instance.state.is_stopped() && self.rng.bool() => self.order(),
            _ if self.instance.state == InstanceState::Queued && self.rng.bool() => self.admit(),
            0..30 => self.hear_from_a_job(),
            30..42 => self.serve_a_line(),
            42..52 => self.hear_from_a_watch(),
            52..58 => self.decide_at_random(),
            58..70 => self.pass_time(),
            70..78 => self.repeat_a_report(),
            78..84 => self.edit_variables(),
            84..87 => self.edit_settings(),
            87..89 => self.shut_down(),
            _ => self.order(),
        }
        // What has piled up is saved as one, unless it has ended the instance.
        if self.instance.state.is_live() && self.rng.u8(..5) == 0 {
            return;
        }
        while self.rng.u8(..12) == 0 {
            if self.rng.bool() {
                self.save();
            }
            self.restart();
        }
        self.commit();
    }

    pub fn admit(&mut self) {
        match self.instance.turn.is_some() {
            true => self.take_turn(),
            false => _ = self.apply(Event::Admitted),
        }
    }

    fn hear_from_a_job(&mut self) {
        let Some((&position, job)) = self.rng.choice(&self.world.jobs) else {
            return;
        };
        let is_told_to_stop = job.is_told_to_stop;
        self.progress(position);
        let is_connected = !self.instance.attempts[position].connections().is_empty();
        let outcome = match self.rng.u8(..20) {
            0..12 if is_told_to_stop => Outcome::Stopped,
            0..4 if is_connected => Outcome::Held {
                connection: "dwh".into(),
                failure: self.rng.bool().then(|| self.failure()),
            },
            0..9 => Outcome::Failed(self.failure()),
            9 => Outcome::StoreLost {
                tries: self.settings.attempts[FailureClass::TrackingDatabase],
            },
            10..12 => return,
            _ => return self.succeed(position),
        };
        self.end(position, outcome);
    }

    fn serve_a_line(&mut self) {
        let Some(&attempt) = self.rng.choice(&self.wants_slots) else {
            return self.hear_from_a_job();
        };
        let connection = "dwh".to_owned();
        let event = match self.rng.u8(..6) {
            0 => Event::ConnectionBusy {
                attempt,
                connection,
            },
            1 => {
                let hold = Hold {
                    connection,
                    by: "admin".into(),
                    since: self.now,
                    note: String::new(),
                };
                Event::ConnectionHeld { attempt, hold }
            }
            _ => return self.grant_slots(attempt),
        };
        self.apply(event);
    }

    fn hear_from_a_watch(&mut self) {
        let Some(watch) = self.rng.choice(&self.watches).cloned() else {
            return self.hear_from_a_job();
        };
        let goes_well = self.rng.bool();
        self.answer(watch, goes_well);
    }

    /// A timer may be late, and other events may come before it.
    fn pass_time(&mut self) {
        self.now += Duration::from_secs([10, 70, 70, 70, 400, 4000][self.rng.usize(..6)]);
        if self.wake_at.is_some_and(|due| due <= self.now) && self.rng.u8(..4) > 0 {
            self.apply(Event::Tick);
        }
    }

    fn repeat_a_report(&mut self) {
        let Some((position, event)) = self.rng.choice(&self.world.reports).cloned() else {
            return;
        };
        if self.checks.has_ended(position) {
            self.apply(event);
        }
    }

    fn shut_down(&mut self) {
        self.commit();
        self.may_start_tasks = false;
        self.apply(Event::Tick);
        self.commit();
        while let Some(&position) = self.world.jobs.keys().next() {
            match self.rng.bool() {
                true => self.succeed(position),
                false => self.end(position, Outcome::ShutDown),
            }
            self.commit();
        }
        self.restart();
    }
}
