//! The engine's life, and the way to each live instance's driver.

use std::{
    collections::{HashMap, HashSet},
    fs::File,
    path::PathBuf,
    sync::{Arc, Mutex, MutexGuard, Weak},
    time::Duration,
};

use guardian::Guardian;
use model::{Error, ErrorKind, InstanceId, InstanceView, Result, Revision};
use store::{OwnerId, Setting, Store};
use tokio::sync::{mpsc, oneshot, watch};
use tokio_util::{sync::CancellationToken, task::TaskTracker};

use crate::{
    Clock, ConnectionSlots, DataFolder, Domain, OpenError, Order,
    admission::{self, Queue},
    catalog::Catalog,
    cluster::{self, Cluster, HeldTurn, NodeOptions},
    connections,
    data_folder::Turn,
    driver::{self, Mailbox, Message, Seed},
    ids::Ids,
    mailer::{self, Mailer},
    opening::at,
    owner::Owners,
    rescuer,
    schedules::{self, Scheduler},
    settings::{Given, Settings},
};

const DEFAULT_PUBLIC_URL: &str = "http://127.0.0.1:7420";
/// After the grace period: time for SIGTERM to give way to SIGKILL, and for the last saves.
const LAST_WAIT: Duration = Duration::from_secs(10);

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Duty {
    /// Runs deployed workflows, and takes up whatever a dead process left behind.
    Serve,
    /// Runs only the instance that it is told to.
    RunOne,
}

pub struct EngineConfig {
    pub duty: Duty,
    pub node: String,
    pub options: NodeOptions,
    /// `None` takes the address that the last server on this store had.
    pub public_url: Option<String>,
    /// The program that serves as the commands' guardian.
    pub guardian: PathBuf,
    pub clock: Clock,
}

pub struct Engine {
    pub store: Store,
    pub folder: DataFolder,
    pub clock: Clock,
    pub public_url: String,
    pub connection_slots: ConnectionSlots,
    pub meters: crate::meters::Meters,
    pub(crate) duty: Duty,
    pub(crate) node: String,
    pub(crate) owners: Owners,
    pub(crate) cluster: Cluster,
    pub(crate) this: Weak<Self>,
    pub(crate) ids: Ids,
    pub(crate) guardian: Guardian,
    pub(crate) catalog: Catalog,
    pub(crate) queue: Queue,
    pub(crate) scheduler: Scheduler,
    pub(crate) this_node: crate::nodes::ThisNode,
    pub(crate) mailer: Mailer,
    pub(crate) counter: crate::counter::Counter,
    pub(crate) completions: crate::waits::Completions,
    pub(crate) file_watch: crate::waits::FileWatch,
    pub(crate) capture_board: crate::captures::Board,
    pub(crate) shipments: crate::logs::Shipments,
    /// The tasks that use each connection, and those that wait for its release.
    pub(crate) connected: crate::holds::Tally,
    pub(crate) parked: crate::holds::Tally,
    /// The dead owners whose instances are being taken up.
    pub(crate) rescues: Mutex<HashSet<OwnerId>>,
    pub(crate) settings: watch::Sender<Arc<Settings>>,
    pub(crate) reloading: tokio::sync::Mutex<()>,
    pub(crate) given: Given,
    /// Nothing new starts, and mappings stop at their next commit.
    pub(crate) draining: CancellationToken,
    /// The grace period is over.
    pub(crate) out_of_time: CancellationToken,
    revision: watch::Sender<Revision>,
    mailboxes: Mutex<HashMap<InstanceId, Mailbox>>,
    drivers: TaskTracker,
    _serving: Option<File>,
}

impl Engine {
    /// A server waits a moment for what dead processes left behind, and takes the rest up later.
    pub async fn start(domain: Domain, config: EngineConfig) -> Result<Arc<Self>, OpenError> {
        let Domain {
            folder,
            store,
            store_password,
            postgres_store,
        } = domain;
        let store = store.on_node(&config.node);
        let given = Given {
            store_password,
            postgres_store,
            connections: connections::in_environment()?,
        };
        let (mut serving, mut deployed, mut with_work) = (None, Vec::new(), Vec::new());
        if config.duty == Duty::Serve {
            serving = Some(take_serving_turn(&folder).await?);
        }
        // Before anything is read, so that whoever edits it later tells this process.
        let (owners, ids, cluster) = cluster::join(&store, &folder, &config).await?;
        if config.duty == Duty::Serve {
            deployed = store.deployed().await?;
            with_work = store.owners_of_live_instances().await?;
        }
        let remembered: Option<String> = store.setting(Setting::PublicUrl).await?;
        if config.public_url.is_some() && config.public_url != remembered {
            store
                .set_setting(Setting::PublicUrl, &config.public_url, &[])
                .await?;
        }
        let now = config.clock.now();
        let settings = Settings::load(&store, &folder, &given).await?;
        let revision = watch::Sender::new(Revision(now.as_millisecond().unsigned_abs()));
        let connection_slots = ConnectionSlots::new(revision.clone());
        connection_slots.set_limits(settings.max_tasks(&cluster.options));
        let standings = store.standings().await?;
        let engine = Arc::new_cyclic(|this| Self {
            this: this.clone(),
            clock: config.clock,
            public_url: config
                .public_url
                .or(remembered)
                .unwrap_or_else(|| DEFAULT_PUBLIC_URL.into()),
            duty: config.duty,
            node: config.node,
            guardian: Guardian::new(config.guardian, owners.guardian_lock(owners.me))
                .under(cluster.lease.as_ref()),
            catalog: Catalog::new(deployed, standings),
            queue: Queue::default(),
            meters: Default::default(),
            scheduler: Scheduler::default(),
            this_node: crate::nodes::ThisNode::new(now),
            mailer: Mailer::default(),
            counter: Default::default(),
            completions: Default::default(),
            file_watch: Default::default(),
            capture_board: Default::default(),
            shipments: Default::default(),
            connected: Default::default(),
            parked: Default::default(),
            rescues: Mutex::default(),
            settings: watch::Sender::new(Arc::new(settings)),
            reloading: tokio::sync::Mutex::default(),
            draining: CancellationToken::new(),
            out_of_time: CancellationToken::new(),
            mailboxes: Mutex::default(),
            drivers: TaskTracker::new(),
            _serving: serving,
            store,
            folder,
            owners,
            cluster,
            ids,
            given,
            revision,
            connection_slots,
        });
        for off in engine.disabled_services() {
            tracing::warn!("{}", off.warning());
        }
        cluster::begin(&engine).map_err(at(engine.folder.path()))?;
        // Nothing may fail from here on: the duties would keep the lease of a node that does no work.
        crate::logs::spawn_duties(&engine);
        tokio::spawn(crate::captures::send_rates(engine.clone()));
        for hold in &engine.settings().holds {
            tracing::warn!("The connection {} is {}.", hold.connection, hold.phrase());
        }
        if engine.duty == Duty::Serve {
            // Schedules limit what is taken up. If they cannot be read, the timer says why.
            let _ = engine.schedules(None).await;
            rescuer::take_up_all(&engine, with_work).await;
            tokio::spawn(schedules::run(engine.clone()));
            crate::nodes::measure(engine.clone());
            tokio::spawn(crate::domain_log::run(engine.clone()));
            tokio::spawn(crate::cleaner::run(engine.clone()));
            tokio::spawn(crate::counter::run(engine.clone()));
        }
        // Only now, so that a queued instance cannot slip past one that is being taken up.
        tokio::spawn(admission::run(engine.clone()));
        tokio::spawn(rescuer::run(engine.clone()));
        tokio::spawn(mailer::run(engine.clone()));
        tokio::spawn(crate::captures::held_log::run(engine.clone()));
        Ok(engine)
    }

    /// Mappings stop at their next commit. Commands get `grace`, and are then ended.
    pub async fn shut_down(&self, grace: Duration) {
        self.draining.cancel();
        self.report_now();
        self.tick_all();
        self.drivers.close();
        if tokio::time::timeout(grace, self.drivers.wait())
            .await
            .is_err()
        {
            self.out_of_time.cancel();
            if tokio::time::timeout(LAST_WAIT, self.drivers.wait())
                .await
                .is_err()
            {
                tracing::warn!("Some tasks could not be saved. They will count as interrupted.");
                return;
            }
        }
        self.leave().await;
    }

    /// Returns once what was ordered is durable.
    pub async fn order(self: &Arc<Self>, id: InstanceId, order: Order) -> Result<InstanceView> {
        self.require_store()?;
        if !order.may_revive() {
            return self.ask(id, Seed::InStore, order).await;
        }
        let workflow = self.stored(id).await?.instance.workflow;
        let open = self.hold_open(&workflow).await;
        let answer = self.ask(id, Seed::InStore, order);
        // The order stands even if its caller hangs up, and so must the guard.
        let answer = tokio::spawn(async move {
            let _open = open;
            answer.await
        });
        answer.await.unwrap_or_else(|_| Err(shutting_down()))
    }

    /// Returns once the instance is no longer live.
    pub async fn wait(&self, id: InstanceId) -> Result<InstanceView> {
        let mut changes = self.revision.subscribe();
        loop {
            let (reply, answer) = oneshot::channel();
            self.tell(id, Message::Wait(reply));
            if let Ok(view) = answer.await {
                return view;
            }
            let mut end = self.store.is_shared().then(|| self.news_of_end(id));
            let instance = self.stored(id).await?.instance;
            if !instance.state.is_live() {
                return self.view(&instance).await;
            }
            let news = async {
                match &mut end {
                    Some(end) => drop(end.changed().await),
                    None => drop(changes.changed().await),
                }
            };
            let news = self.draining.run_until_cancelled(news).await;
            news.ok_or_else(shutting_down)?;
        }
    }

    pub async fn stored(&self, id: InstanceId) -> Result<store::Stored> {
        let stored = self.store.instance(id).await?;
        stored.ok_or_else(|| Error::not_found(format!("There is no instance {id}.")))
    }

    /// Whether a process is working on this live instance.
    pub fn is_attended(&self, stored: &store::Stored) -> bool {
        stored.instance.state.is_live() && self.seems_alive(stored.lease.owner)
    }

    /// Keeps another `run` from checking for unfinished work until this one has started its own.
    pub async fn take_turn_to_run(&self) -> Result<HeldTurn> {
        let turn = self.take_turn(Turn::StartRun).await?;
        self.refresh_roster().await?;
        Ok(turn)
    }

    pub fn revision(&self) -> Revision {
        *self.revision.borrow()
    }

    /// `None` once the engine is shutting down.
    pub async fn changed(&self, seen: Revision) -> Option<Revision> {
        let mut changes = self.revision.subscribe();
        let next = async {
            changes
                .wait_for(|revision| *revision != seen)
                .await
                .ok()
                .map(|revision| *revision)
        };
        self.draining.run_until_cancelled(next).await.flatten()
    }

    /// Tells open consoles, on every node, that something has changed.
    pub fn announce(&self) {
        self.announce_here();
        self.announce_elsewhere();
    }

    pub(crate) fn announce_here(&self) {
        self.revision.send_modify(|revision| revision.0 += 1);
    }

    pub(crate) fn require_store(&self) -> Result<()> {
        match &*self.store.outage().borrow() {
            None => Ok(()),
            Some(outage) => Err(Error::new(
                ErrorKind::Unavailable,
                format!(
                    "Reprise's store cannot be written just now, so nothing was changed: {}",
                    outage.cause
                ),
            )),
        }
    }

    /// Sends an order to the instance's driver, which is started from `seed` if there is none.
    pub(crate) fn ask(
        self: &Arc<Self>,
        id: InstanceId,
        seed: Seed,
        order: Order,
    ) -> impl Future<Output = Result<InstanceView>> + use<> {
        let (reply, answer) = oneshot::channel();
        let mut mailboxes = self.mailboxes();
        if mailboxes.get(&id).is_none_or(Mailbox::is_closed) {
            let (mailbox, inbox) = mpsc::unbounded_channel();
            self.drivers
                .spawn(driver::run(self.clone(), id, seed, mailbox.clone(), inbox));
            mailboxes.insert(id, mailbox);
        }
        // A driver leaves only under this lock and with an empty inbox, so the order is read.
        let _ = mailboxes[&id].send(Message::Order(order, reply));
        async { answer.await.unwrap_or_else(|_| Err(shutting_down())) }
    }

    /// Does nothing if the instance has no driver here.
    pub(crate) fn tell(&self, id: InstanceId, message: Message) {
        if let Some(mailbox) = self.mailboxes().get(&id) {
            let _ = mailbox.send(message);
        }
    }

    pub(crate) fn tick_all(&self) {
        for mailbox in self.mailboxes().values() {
            let _ = mailbox.send(Message::Event(machine::Event::Tick));
        }
    }

    pub(crate) fn mailboxes(&self) -> MutexGuard<'_, HashMap<InstanceId, Mailbox>> {
        self.mailboxes
            .lock()
            .expect("nothing panics under this lock")
    }
}

/// A server that was just killed may hold its lock for a moment longer.
async fn take_serving_turn(folder: &DataFolder) -> Result<File, OpenError> {
    for _ in 0..100 {
        if let Some(turn) = folder.try_take(Turn::Serve).map_err(at(folder.path()))? {
            return Ok(turn);
        }
        tokio::time::sleep(Duration::from_millis(10)).await;
    }
    Err(OpenError::AlreadyServed(folder.path().to_owned()))
}

pub(crate) fn shutting_down() -> Error {
    Error::new(
        ErrorKind::Unavailable,
        "Reprise is shutting down. Live instances go on after the restart.",
    )
}
