//! Keeps one watch going for each attempt that waits.

use std::collections::HashMap;

use futures_util::FutureExt;
use machine::{Arrival, Awaited, ChildStop, Event, Watch};
use tokio::sync::watch;
use tokio_util::task::AbortOnDropHandle;

use super::{Driver, Message};
use crate::waits::Child;

#[derive(Default)]
pub(super) struct Watches {
    wanted: Vec<Watch>,
    /// By position among the instance's attempts. Dropping one ends it.
    going: HashMap<usize, (watch::Sender<Option<ChildStop>>, AbortOnDropHandle<()>)>,
}

impl Watches {
    pub fn want(&mut self, wanted: &[Watch]) {
        wanted.clone_into(&mut self.wanted);
    }

    /// A watch ends with its report. If the attempt still waits, another takes its place.
    pub fn reported(&mut self, attempt: usize) {
        self.going.remove(&attempt);
    }
}

impl Driver {
    /// Call once all that the machine has decided is saved.
    pub(super) fn keep_watch(&mut self) {
        let mut before = std::mem::take(&mut self.watches.going);
        for Watch { attempt, stop } in self.watches.wanted.clone() {
            let going = before.remove(&attempt);
            let going = going.unwrap_or_else(|| self.begin_watch(attempt, stop.clone()));
            going
                .0
                .send_if_modified(|told| std::mem::replace(told, stop) != *told);
            self.watches.going.insert(attempt, going);
        }
    }

    fn begin_watch(
        &self,
        attempt: usize,
        stop: Option<ChildStop>,
    ) -> (watch::Sender<Option<ChildStop>>, AbortOnDropHandle<()>) {
        let (engine, instance) = (self.engine.clone(), &self.instance);
        let (stop, stops) = watch::channel(stop);
        let arrival = match instance.attempts[attempt].awaited().cloned() {
            // This node's disk is not the one that is meant. The instance moves when it can.
            Some(Awaited::Files { .. })
                if !engine.has_labels(self.version.workflow.label.as_slice()) =>
            {
                std::future::pending().boxed()
            }
            Some(Awaited::Files {
                pattern,
                stable_for,
            }) => {
                let dir = self.version.stored.dir.clone().into();
                async move {
                    let stable_for = engine.clock.real(stable_for);
                    let files = engine
                        .file_watch
                        .whole_files(dir, pattern, stable_for)
                        .await;
                    files.map_or_else(Arrival::Failed, Arrival::Files)
                }
                .boxed()
            }
            Some(Awaited::Workflow(name)) => {
                let date = instance.date;
                async move { Arrival::Completed(engine.completion(&name, date).await) }.boxed()
            }
            Some(Awaited::Child(record)) => {
                let child = Child::new(engine, instance, attempt, record);
                child.follow(stops).boxed()
            }
            Some(Awaited::Clearance { workflow, skipped }) => {
                async move { engine.clearance(&workflow, &skipped).await }.boxed()
            }
            Some(Awaited::Approval(_)) | None => unreachable!("there is nothing to watch for"),
        };
        let mailbox = self.mailbox.clone();
        let watch = tokio::spawn(async move {
            let arrival = arrival.await;
            let _ = mailbox.send(Message::Event(Event::Arrived { attempt, arrival }));
        });
        (stop, AbortOnDropHandle::new(watch))
    }
}
