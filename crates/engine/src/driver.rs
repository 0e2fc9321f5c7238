//! One task for each live instance: it applies events, saves the result, then performs the effects.

mod lines;
mod moving;
mod saving;
mod turn;
mod watches;

use std::{collections::HashMap, sync::Arc};

use machine::{Context, Effect, Event, Instance, Refusal, Transition, Urgency};
use model::{InstanceId, InstanceState, InstanceView, Result, Timestamp};
use store::{Lease, StartKey, Stored};
use tokio::{
    sync::{mpsc, oneshot, watch},
    task::JoinSet,
};

use self::lines::Lines;
pub(crate) use self::saving::log_event;
use crate::{Engine, Order, Slots, Version, admission::Holders, adoption::Loaded, task};

pub(crate) type Reply = oneshot::Sender<Result<InstanceView>>;
pub(crate) type Mailbox = mpsc::UnboundedSender<Message>;
type Inbox = mpsc::UnboundedReceiver<Message>;

pub(crate) enum Message {
    Event(Event),
    /// The attempt at this position has come to the front of its line.
    Slots(usize, Slots),
    Order(Order, Reply),
    /// Answered once the instance is no longer live.
    Wait(Reply),
}

/// Where a new driver gets its instance.
pub(crate) enum Seed {
    New(Box<Instance>, Arc<Version>, Option<StartKey>),
    InStore,
    /// Its owner is dead, and its processes have been swept away.
    Swept(Box<Stored>, Option<Timestamp>, Arc<Holders>),
}

pub(crate) struct Driver {
    pub engine: Arc<Engine>,
    pub instance: Instance,
    pub version: Arc<Version>,
    /// A `run` has found the instance abandoned, and starts none of its tasks until it is told to.
    pub dormant: bool,
    lease: Lease,
    /// It has yet to be given a node.
    is_new: bool,
    /// Goes with the first save.
    start_key: Option<StartKey>,
    pub mailbox: Mailbox,
    unsaved: Transition,
    counted: crate::meters::Counted,
    wake_at: Option<Timestamp>,
    /// Dropping one kills its task.
    running: HashMap<usize, watch::Sender<Option<Urgency>>>,
    lines: Lines,
    /// Dropping it ends the wait for earlier instances.
    turn_watch: Option<tokio_util::task::AbortOnDropHandle<()>>,
    /// The process that had the instance before this driver.
    former_owner: store::OwnerId,
    watches: watches::Watches,
    /// It was stopped, and its parent has yet to hear that it goes on.
    pub was_revived: bool,
    /// They remove what abandoned loads had staged, and abort children.
    clean_ups: JoinSet<()>,
    /// Answered after the next save.
    replies: Vec<Reply>,
    /// Answered once the instance has ended.
    aborts: Vec<Reply>,
    waiters: Vec<Reply>,
}

pub(crate) async fn run(
    engine: Arc<Engine>,
    id: InstanceId,
    seed: Seed,
    mailbox: Mailbox,
    mut inbox: Inbox,
) {
    let outcome = match seed {
        Seed::New(instance, version, start_key) => {
            let lease = Lease {
                owner: engine.owners.me,
                epoch: 0,
                revision: 0,
            };
            let mut driver = Driver::new(
                engine.clone(),
                Stored {
                    instance: *instance,
                    lease,
                },
                version,
                mailbox,
            );
            driver.unsaved.changed = true;
            driver.start_key = start_key;
            driver.is_new = true;
            Ok(driver)
        }
        // Boxed, so that the common way in does not pay for the size of the rare ones.
        Seed::InStore => match Box::pin(Driver::load(engine.clone(), id, mailbox)).await {
            Ok(Loaded::Here(driver)) => Ok(*driver),
            Ok(Loaded::Elsewhere(owner)) => return moving::pass_on(&engine, id, owner, &mut inbox),
            Err(error) => Err(error),
        },
        Seed::Swept(stored, last_alive, holders) => {
            Box::pin(Driver::adopt(
                engine.clone(),
                *stored,
                last_alive,
                &holders,
                mailbox,
            ))
            .await
        }
    };
    let (error, mut unanswered) = match outcome {
        Ok(mut driver) => match driver.drive(&mut inbox).await {
            Ok(()) => return,
            Err(error) => {
                driver.replies.append(&mut driver.aborts);
                (error, driver.replies)
            }
        },
        Err(error) => (error, Vec::new()),
    };
    // Before any answer, so that an order that is given again finds a new driver.
    engine.mailboxes().remove(&id);
    while let Ok(message) = inbox.try_recv() {
        if let Message::Order(_, reply) = message {
            unanswered.push(reply);
        }
    }
    for reply in unanswered {
        let _ = reply.send(Err(error.clone()));
    }
}

impl Driver {
    /// The instance changes hands with the first save.
    pub fn new(
        engine: Arc<Engine>,
        stored: Stored,
        version: Arc<Version>,
        mailbox: Mailbox,
    ) -> Self {
        Self {
            lease: Lease {
                owner: engine.owners.me,
                epoch: stored.lease.epoch + 1,
                ..stored.lease
            },
            counted: crate::meters::Counted::of(&stored.instance),
            instance: stored.instance,
            engine,
            version,
            dormant: false,
            is_new: false,
            start_key: None,
            mailbox,
            unsaved: Transition::default(),
            wake_at: None,
            running: HashMap::new(),
            lines: Lines::default(),
            watches: Default::default(),
            was_revived: false,
            turn_watch: None,
            former_owner: stored.lease.owner,
            clean_ups: JoinSet::new(),
            replies: Vec::new(),
            aborts: Vec::new(),
            waiters: Vec::new(),
        }
    }

    pub fn epoch(&self) -> u64 {
        self.lease.epoch.unsigned_abs()
    }

    /// Makes the next save happen even if the machine changes nothing.
    pub fn claim(&mut self) {
        self.unsaved.changed = true;
    }

    async fn drive(&mut self, inbox: &mut Inbox) -> Result<()> {
        loop {
            // Whatever has piled up is saved as one, unless it has ended the instance.
            while self.is_ours()
                && let Ok(message) = inbox.try_recv()
            {
                self.handle(message).await;
                if !self.instance.state.is_live() {
                    break;
                }
            }
            self.commit().await?;
            if !self.is_ours() {
                Box::pin(self.send_on(inbox)).await;
                return Ok(());
            }
            let is_idle = !self.instance.state.is_live() || self.engine.draining.is_cancelled();
            if is_idle && self.running.is_empty() {
                self.finish_clean_ups().await;
                let mut mailboxes = self.engine.mailboxes();
                if inbox.is_empty() {
                    mailboxes.remove(&self.instance.id);
                    return Ok(());
                }
            }
            let message = tokio::select! {
                biased;
                message = inbox.recv() => message.expect("the driver holds a sender"),
                () = self.engine.clock.sleep_until(self.wake_at) => Message::Event(Event::Tick),
            };
            self.handle(message).await;
        }
    }

    async fn handle(&mut self, message: Message) {
        self.engine.catch_up().await;
        match message {
            Message::Slots(attempt, slots) => self.leave_line(attempt, slots),
            Message::Event(event) => {
                if let Event::TaskEnded { attempt, .. } = &event {
                    self.running.remove(attempt);
                }
                if let Event::Arrived { attempt, .. } = &event {
                    self.watches.reported(*attempt);
                }
                self.note(event);
            }
            Message::Order(Order::Look, reply) => self.replies.push(reply),
            Message::Order(order, reply) => {
                let waits_for_end = matches!(order, Order::Abort { .. });
                match Box::pin(self.obey(order)).await {
                    Ok(()) if waits_for_end => self.aborts.push(reply),
                    Ok(()) => self.replies.push(reply),
                    Err(error) => drop(reply.send(Err(error))),
                }
            }
            Message::Wait(reply) => {
                self.waiters.retain(|waiter| !waiter.is_closed());
                self.waiters.push(reply);
            }
        }
    }

    /// Applies an event that is no person's order.
    pub fn note(&mut self, event: Event) {
        self.apply(event)
            .expect("only a person's order can be refused");
    }

    pub fn apply(&mut self, event: Event) -> Result<(), Refusal> {
        let settings = self.engine.settings();
        let context = Context {
            workflow: &self.version.workflow,
            settings: &settings.recovery,
            overrides: &settings.overrides,
            has_webhook: settings.webhook().is_some(),
            variables: &settings.variables,
            now: self.engine.clock.now(),
            node: &self.engine.node,
            public_url: &self.engine.public_url,
            runner_is_off: settings
                .switches
                .off(model::ServiceName::TaskRunner)
                .is_some(),
            lines_up: self.engine.lines_up(&self.version),
            may_start_tasks: !self.dormant && !self.engine.draining.is_cancelled(),
        };
        let was_stopped = self.instance.state.is_stopped();
        let transition = machine::apply(&mut self.instance, event, context)?;
        self.was_revived |= was_stopped && self.instance.state.is_live();
        self.watches.want(&transition.watches);
        self.wake_at = transition.wake_at;
        self.lines.keep(&transition.wants_slots);
        self.unsaved.absorb(transition);
        Ok(())
    }

    async fn commit(&mut self) -> Result<()> {
        let is_new = std::mem::take(&mut self.is_new);
        let stays = self.is_ours() && !self.move_if_better(is_new);
        let wants_slot = stays && self.instance.state == InstanceState::Queued && !self.dormant;
        let limit = wants_slot.then(|| self.engine.max_running(&self.version));
        if limit == Some(None) {
            self.note(Event::Admitted);
        }
        if stays && self.lines.are_wanted() {
            Box::pin(self.join_lines()).await;
        }
        let transition = std::mem::take(&mut self.unsaved);
        if transition.changed {
            self.save(transition).await?;
            self.engine.queue.update(&self.instance, limit.flatten());
        }
        if self.is_ours() {
            self.keep_watch();
            self.watch_for_turn();
        }
        if !self.instance.state.is_live() {
            self.finish_clean_ups().await;
            self.replies.append(&mut self.aborts);
            self.replies.append(&mut self.waiters);
        }
        while let Some(reply) = self.replies.pop() {
            let _ = reply.send(self.engine.view(&self.instance).await);
        }
        Ok(())
    }

    async fn finish_clean_ups(&mut self) {
        while self.clean_ups.join_next().await.is_some() {}
    }

    fn perform(&mut self, effect: Effect) {
        match effect {
            Effect::Run {
                attempt,
                job,
                timeout,
            } => {
                let (stop, orders) = watch::channel(None);
                self.running.insert(attempt, stop);
                let slots = self.lines.hand_over(attempt);
                task::spawn(self, attempt, job, timeout, orders, slots);
            }
            Effect::Abandon { attempt } => {
                let clean_up = task::abandon(self, attempt);
                self.clean_ups.spawn(clean_up);
            }
            Effect::AbortChild { id, by } => {
                let (engine, stop) = (self.engine.clone(), machine::ChildStop::Abort { by });
                // One that this does not reach cannot be recovered either.
                self.clean_ups
                    .spawn(async move { drop(engine.stop_child(id, stop).await) });
            }
            Effect::Stop { attempt, urgency } => {
                if let Some(stop) = self.running.get(&attempt) {
                    stop.send_modify(|ordered| *ordered = (*ordered).max(Some(urgency)));
                }
            }
        }
    }
}
