//! The domain's health, in sentences that say what to do.

use model::{
    DomainView, HealthArea, HealthCheck, NodeState, NodeView, Resource, Severity, StoreView,
    counted, size,
};

use crate::Reprise;

const GIGABYTE: u64 = 1 << 30;
/// A disk is short of room when it is both this full, in percent, and has less than this free.
const DISK_LIMITS: [(Severity, u64, u64); 2] = [
    (Severity::Error, 95, GIGABYTE),
    (Severity::Warning, 90, 20 * GIGABYTE),
];

struct Checks(Vec<HealthCheck>);

impl Checks {
    fn trouble(&mut self, area: HealthArea, severity: Severity, finding: String, advice: &str) {
        self.0.push(HealthCheck {
            area,
            severity,
            finding,
            advice: Some(advice.to_owned()),
        });
    }

    /// Unless the area has a trouble.
    fn otherwise(&mut self, area: HealthArea, finding: impl Into<String>) {
        if self.0.iter().all(|it| it.area != area) {
            self.0.push(HealthCheck {
                area,
                severity: Severity::Info,
                finding: finding.into(),
                advice: None,
            });
        }
    }

    fn of_nodes(&mut self, nodes: &[NodeView]) {
        for node in nodes.iter().filter(|it| it.state != NodeState::Up) {
            let finding = format!("The node {} is {}.", node.name, node.state);
            let advice = match node.state {
                NodeState::Draining | NodeState::Drained => {
                    "It takes no work until it is resumed. The command history says who drained it."
                }
                _ => "If nobody meant that, look at its machine and its log.",
            };
            self.trouble(HealthArea::Nodes, Severity::Warning, finding, advice);
        }
        let finding = match nodes {
            [node] => format!("The node {} is up.", node.name),
            _ => format!("All {} are up.", counted(nodes.len() as u64, "node")),
        };
        self.otherwise(HealthArea::Nodes, finding);
    }

    fn of_disks(&mut self, nodes: &[NodeView]) {
        let readings = nodes.iter().filter_map(|it| Some((&it.name, it.usage?)));
        let readings: Vec<_> = readings.filter(|it| it.1.disk_total_bytes > 0).collect();
        for (node, usage) in &readings {
            let (percent, free) = (usage.percent(Resource::Disk), usage.disk_free_bytes());
            let mut limits = DISK_LIMITS.into_iter();
            if let Some((severity, ..)) = limits.find(|it| percent >= it.1 && free < it.2) {
                let free = size(free);
                let finding = format!("The disk of {node} is {percent}% full, with {free} free.");
                let advice = "Make room in its data folder's disk, or keep logs and history for \
                              less long. On a full disk, tasks fail.";
                self.trouble(HealthArea::Disk, severity, finding, advice);
            }
        }
        let free = readings
            .iter()
            .map(|(it, usage)| (usage.disk_free_bytes(), it));
        let finding = match free.min() {
            Some((free, node)) => format!("The disk of {node} has {} free.", size(free)),
            None => "No disk has been measured yet.".to_owned(),
        };
        self.otherwise(HealthArea::Disk, finding);
    }
}

impl Reprise {
    /// A store that is away is a finding, and no reason to fail.
    pub(crate) async fn domain_view(&self) -> DomainView {
        let engine = &self.engine;
        let (store, node) = (engine.store_view().await, engine.own_node());
        let mut checks = Checks(Vec::new());
        self.check_store(&store, &mut checks);
        self.check_services_and_holds(&mut checks);
        let mut nodes = vec![node.clone()];
        if store.bytes.is_some() {
            nodes = engine.nodes().await.unwrap_or(nodes);
            self.check_alerts(&mut checks).await;
        }
        checks.of_nodes(&nodes);
        checks.of_disks(&nodes);
        let Checks(mut health) = checks;
        health.sort_by_key(|it| (std::cmp::Reverse(it.severity), it.area));
        DomainView {
            health,
            id: engine.store.domain().to_owned(),
            version: node.version,
            address: engine.public_url.clone(),
            store,
            node: node.name,
            data_folder: engine.folder.path().display().to_string(),
            usage: engine.usage_history(),
            workflows: engine.deployed_names().len() as u64,
            connections: engine.connections().len() as u64,
        }
    }

    fn check_store(&self, store: &StoreView, checks: &mut Checks) {
        let unread = || "The store cannot be read.".to_owned();
        let unread = store.bytes.is_none().then(unread);
        if let Some(finding) = self.store_problem().or(unread) {
            let advice = "Look at its database and its disk. Nothing starts or is saved until it \
                          is back, and Reprise then goes on by itself.";
            checks.trouble(HealthArea::Store, Severity::Error, finding, advice);
        }
        let finding = format!("The store in {} answers.", store.kind.label());
        checks.otherwise(HealthArea::Store, finding);
    }

    fn check_services_and_holds(&self, checks: &mut Checks) {
        for off in self.engine.disabled_services() {
            let advice = format!(
                "When its reason has passed, enable it under Services and Nodes, or with \
                 `reprise service enable {}`.",
                off.service
            );
            checks.trouble(
                HealthArea::Services,
                Severity::Warning,
                off.warning(),
                &advice,
            );
        }
        let all = "The scheduler, the task runner and the mailer are enabled.";
        checks.otherwise(HealthArea::Services, all);
        for held in self.engine.holds() {
            let advice = format!(
                "When the maintenance is over, release it under Connections, or with \
                 `reprise connection release {}`.",
                held.hold.connection
            );
            checks.trouble(
                HealthArea::Holds,
                Severity::Warning,
                held.sentence(),
                &advice,
            );
        }
        checks.otherwise(HealthArea::Holds, "No connection is held.");
    }

    async fn check_alerts(&self, checks: &mut Checks) {
        let Ok(status) = self.status_of_alerts().await else {
            return;
        };
        if let Some(problem) = status.problem {
            let finding = format!("No alert can be sent. {problem}");
            let advice = match self.engine.switched_off(model::ServiceName::Mailer) {
                Some(_) => "Until the mailer is enabled, watch Monitor for failures.",
                None if self.engine.webhook().is_some() => {
                    "Test the webhook under Settings → Webhook, or set mail up under Settings → Recovery."
                }
                None => "Set alerts up, and test them, under Settings → Recovery.",
            };
            checks.trouble(HealthArea::Alerts, Severity::Warning, finding, advice);
        }
        if status.unsent > 0 {
            let finding = format!("{} could not be sent.", counted(status.unsent, "alert"));
            let advice = "The Outbox says why, for mail and for the webhook. Reprise keeps trying.";
            checks.trouble(HealthArea::Outbox, Severity::Warning, finding, advice);
        }
        checks.otherwise(HealthArea::Alerts, "Alerts are on.");
    }
}
