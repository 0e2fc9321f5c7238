//! Reads the gauges at each scrape. Every role may.

use std::{sync::atomic::AtomicU64, time::Duration};

use async_trait::async_trait;
use model::{
    Administration, Caller, CaptureView, InstanceState, Metrics, Result, ServiceState, ServiceView,
};
use prometheus_client::{
    encoding::prometheus_text,
    metrics::{
        family::Family,
        gauge::{ConstGauge, Gauge},
    },
    registry::Registry,
};

use crate::Reprise;

/// Half of the time that Prometheus gives a scrape unless told otherwise.
const STORE_PATIENCE: Duration = Duration::from_secs(5);

type Labels = Vec<(&'static str, String)>;

struct Gauges(Registry);

impl Gauges {
    fn one(&mut self, name: &str, help: &str, value: f64) {
        self.0.register(name, help, ConstGauge::new(value));
    }

    fn many(&mut self, name: &str, help: &str, series: impl IntoIterator<Item = (Labels, f64)>) {
        let family = Family::<Labels, Gauge<f64, AtomicU64>>::default();
        for (labels, value) in series {
            family.get_or_create(&labels).inc_by(value);
        }
        self.0.register(name, help, family);
    }
}

fn by(label: &'static str, value: impl ToString) -> Labels {
    vec![(label, value.to_string())]
}

#[async_trait]
impl Metrics for Reprise {
    async fn metrics(&self, caller: &Caller) -> Result<String> {
        let (engine, mut gauges) = (&self.engine, Gauges(Registry::with_prefix("reprise")));
        engine.meters.register(&mut gauges.0);
        gauges.0.register(
            "store_commit_duration_seconds",
            "How long each commit of instances took",
            engine.store.commit_times(),
        );
        let outage = engine
            .store
            .outage()
            .borrow()
            .as_ref()
            .map(|it| it.since.elapsed());
        gauges.one(
            "store_outage_seconds",
            "How long the store has refused writes, or 0",
            outage.unwrap_or_default().as_secs_f64(),
        );

        let read = tokio::time::timeout(STORE_PATIENCE, self.read_gauges(caller, &mut gauges));
        let is_readable = matches!(read.await, Ok(Ok(())));
        gauges.one(
            "store_readable",
            "1 if this scrape could read all that it needs of the store",
            u8::from(is_readable).into(),
        );
        let mut text = String::new();
        prometheus_text::encode(&mut text, &gauges.0).expect("a string takes any text");
        Ok(text)
    }
}

impl Reprise {
    async fn read_gauges(&self, caller: &Caller, gauges: &mut Gauges) -> Result<()> {
        read_services(&self.services(caller).await?, gauges);
        self.read_backlog(gauges).await?;
        self.read_schedules(gauges).await?;
        self.read_connections(gauges).await?;
        read_captures(&self.engine.captures(None).await?, gauges);
        Ok(())
    }

    async fn read_backlog(&self, gauges: &mut Gauges) -> Result<()> {
        let store = &self.engine.store;
        let mut unfinished = InstanceState::ALL.to_vec();
        unfinished.retain(|state| state.is_live() || state.is_stopped());
        let zeros = unfinished.iter().map(|state| (*state, 0));
        let counts = zeros.chain(store.count_by_state(&unfinished).await?);
        gauges.many(
            "instances",
            "Instances that have work left",
            counts.map(|(state, count)| (by("state", state), count as f64)),
        );
        for (name, help, count) in [
            (
                "open_rejects",
                "Rejects that nobody has dealt with",
                store.count_open_rejects().await?,
            ),
            (
                "pending_approvals",
                "Tasks that wait for a decision",
                store.count_approvals().await?,
            ),
            (
                "outbox_messages",
                "Messages that are not sent yet",
                store.count_waiting_mails().await?,
            ),
            (
                "outbox_failing_messages",
                "Those of them that have been tried",
                store.count_failed_mails().await?,
            ),
        ] {
            gauges.one(name, help, count as f64);
        }
        Ok(())
    }

    async fn read_schedules(&self, gauges: &mut Gauges) -> Result<()> {
        let entries = self.engine.schedules(None).await?;
        let now = self.engine.clock.now().as_millisecond();
        let due = entries.iter().filter_map(|entry| entry.next_tick()).min();
        let overdue = due.map_or(0, |due| (now - due.as_millisecond()).max(0));
        gauges.one(
            "schedule_overdue_seconds",
            "How long the oldest tick that has not fired is past its time",
            overdue as f64 / 1000.0,
        );
        let paused = entries.iter().filter(|it| it.stored.paused_by.is_some());
        gauges.one(
            "paused_schedules",
            "Schedules that are paused",
            paused.count() as f64,
        );
        Ok(())
    }

    async fn read_connections(&self, gauges: &mut Gauges) -> Result<()> {
        let connections = self.connection_views().await?;
        let each = |value: fn(&model::ConnectionView) -> u32| {
            connections
                .iter()
                .map(move |it| (by("connection", &it.name), value(it).into()))
        };
        gauges.many(
            "connection_running_tasks",
            "Tasks that use the connection",
            each(|it| it.running),
        );
        gauges.many(
            "connection_waiting_tasks",
            "Tasks that wait for a turn at the connection",
            each(|it| it.waiting),
        );
        gauges.many(
            "connection_held",
            "1 while the connection is held",
            each(|it| it.hold.is_some().into()),
        );
        Ok(())
    }
}

fn read_services(services: &[ServiceView], gauges: &mut Gauges) {
    let with = |service: &ServiceView, label, value: &str| {
        [by("service", service.name), by(label, value)].concat()
    };
    let states = services.iter().flat_map(|service| {
        ServiceState::ALL.iter().map(move |state| {
            (
                with(service, "state", state.as_str()),
                u8::from(*state == service.state).into(),
            )
        })
    });
    gauges.many(
        "service_state",
        "1 for the state that the service is in",
        states,
    );
    let figures = services.iter().flat_map(|service| &service.figures);
    let running = figures
        .filter(|figure| figure.name == "running_tasks")
        .map(|it| it.value as f64);
    gauges.one(
        "running_tasks",
        "Tasks that run",
        running.fold(0.0, f64::max),
    );
}

fn read_captures(captures: &[CaptureView], gauges: &mut Gauges) {
    let mut each = |name, help, value: fn(&CaptureView) -> Option<f64>| {
        let series = captures.iter().filter_map(|it| {
            let labels = [
                ("capture", &it.id),
                ("workflow", &it.workflow),
                ("task", &it.task),
            ];
            Some((
                labels.map(|(key, text)| (key, text.clone())).into(),
                value(it)?,
            ))
        });
        gauges.many(name, help, series);
    };
    each(
        "capture_live",
        "1 while the capture's instance is live",
        |it| Some(u8::from(it.is_live).into()),
    );
    each(
        "capture_lag_seconds",
        "How far the target is behind the source",
        |it| Some(it.status.lag_milliseconds? as f64 / 1000.0),
    );
    each(
        "capture_lag_bytes",
        "The source's log that is not applied yet",
        |it| Some(it.status.lag_bytes? as f64),
    );
    each(
        "capture_held_log_bytes",
        "The log that the source keeps for the capture",
        |it| Some(it.status.held_log_bytes? as f64),
    );
    each(
        "capture_held_log_limit_bytes",
        "The capture's max_held_log",
        |it| Some(it.max_held_log_bytes as f64),
    );
}
