//! The scheduler, the task runner and the mailer, each with its figures.

use model::{
    InstanceState, Result, ServiceFigure, ServiceName, ServiceProperty, ServiceState, ServiceView,
    Timestamp, counted,
};

use crate::Reprise;

#[derive(Default)]
struct Report {
    problem: Option<String>,
    figures: Vec<(&'static str, u64)>,
    properties: Vec<(&'static str, String)>,
    next_at: Option<Timestamp>,
}

impl Reprise {
    pub(crate) async fn service_views(&self) -> Result<Vec<ServiceView>> {
        let mut views = Vec::new();
        for &name in ServiceName::ALL {
            views.push(self.service_view(name).await?);
        }
        Ok(views)
    }

    pub(crate) async fn service_view(&self, name: ServiceName) -> Result<ServiceView> {
        let report = match name {
            ServiceName::Scheduler => self.report_of_scheduler().await?,
            ServiceName::TaskRunner => self.report_of_task_runner().await?,
            ServiceName::Mailer => self.report_of_mailer().await?,
        };
        let disabled = self.engine.switched_off(name);
        let figure = |(name, value): (&str, u64)| ServiceFigure {
            name: name.to_owned(),
            value,
        };
        let property = |(label, value): (&str, String)| ServiceProperty {
            label: label.to_owned(),
            value,
        };
        Ok(ServiceView {
            name,
            state: match (&disabled, &report.problem) {
                (Some(_), _) => ServiceState::Disabled,
                (None, Some(_)) => ServiceState::Failing,
                (None, None) => ServiceState::Enabled,
            },
            problem: report.problem.filter(|_| disabled.is_none()),
            figures: report.figures.into_iter().map(figure).collect(),
            properties: report.properties.into_iter().map(property).collect(),
            next_at: report.next_at.filter(|_| disabled.is_none()),
            disabled,
        })
    }

    pub(crate) fn store_problem(&self) -> Option<String> {
        let outage = self.engine.store.outage();
        let cause = outage.borrow().as_ref()?.cause.clone();
        Some(format!("The store cannot be written: {cause}"))
    }

    async fn report_of_scheduler(&self) -> Result<Report> {
        let (entries, now) = (self.engine.schedules(None).await?, self.engine.clock.now());
        let next: Vec<_> = entries.iter().filter_map(|it| it.next_tick()).collect();
        let active = entries.iter().filter(|it| it.active().is_some()).count();
        let overdue = next.iter().filter(|at| **at <= now).count();
        let ranges = self.engine.store.live_ranges().await?;
        let most = machine::MAX_CATCH_UP;
        Ok(Report {
            problem: self.store_problem(),
            figures: vec![
                ("active_schedules", active as u64),
                ("paused_schedules", (entries.len() - active) as u64),
                ("overdue_schedules", overdue as u64),
                ("live_ranges", ranges.len() as u64),
            ],
            properties: vec![("Catching up", format!("Up to {most} ticks of a schedule"))],
            next_at: next.into_iter().min(),
        })
    }

    async fn report_of_task_runner(&self) -> Result<Report> {
        let nodes = self.engine.nodes().await?;
        let tasks = nodes.iter().map(|it| it.running_tasks).sum();
        let mut figures = vec![("running_tasks", tasks)];
        for (name, state) in [
            ("running_instances", InstanceState::Running),
            ("waiting_instances", InstanceState::Waiting),
            ("queued_instances", InstanceState::Queued),
        ] {
            let counts = self.engine.store.count_instances(&[state]).await?;
            figures.push((name, counts.iter().map(|it| it.2 as u64).sum()));
        }
        let interval = self.engine.recovery_settings().retry_interval_seconds;
        Ok(Report {
            problem: self.store_problem(),
            figures,
            properties: vec![
                ("Runs on", counted(nodes.len() as u64, "node")),
                ("Retry interval", format!("{interval} s")),
            ],
            next_at: None,
        })
    }

    async fn report_of_mailer(&self) -> Result<Report> {
        let (store, server) = (&self.engine.store, self.engine.mail_server().settings);
        let (waiting, failed) = (
            store.count_waiting_mails().await?,
            store.count_failed_mails().await?,
        );
        let properties = match server.host.as_str() {
            "" => vec![("SMTP server", "None".to_owned())],
            host => vec![
                ("SMTP server", format!("{host}:{}", server.port)),
                ("Security", server.security.to_string()),
                ("Sender", server.sender_email),
            ],
        };
        let (mut troubles, mut times) = (Vec::new(), Vec::new());
        for &channel in model::Channel::ALL {
            if let Some(due) = store.next_mail_due(channel).await? {
                times.push(due);
                troubles.extend(self.engine.mail_trouble(channel));
            }
        }
        Ok(Report {
            problem: troubles.into_iter().next().filter(|_| failed > 0),
            figures: vec![("in_the_outbox", waiting), ("tried_and_unsent", failed)],
            properties,
            next_at: times.into_iter().min(),
        })
    }
}
