//! The words of alert mails.

use model::{AttemptState, FailureClass, MailKind, utc};

use crate::{Mail, describe::mishap, step::Step};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Alert {
    /// A failure session has started.
    Retrying,
    GaveUp,
    Skipped,
    Recovered,
}

/// Why a message went to the inbox.
#[derive(Clone, Copy)]
pub(crate) enum Aside {
    Rejected,
    InDoubt,
}

impl Step<'_> {
    /// An alert under these settings would go somewhere.
    pub(crate) fn is_heard(&self, settings: &model::RecoverySettings) -> bool {
        settings.send_email_alert || self.context.has_webhook
    }

    /// The first messages of a queue have been put aside.
    pub(crate) fn alert_of_aside(&mut self, position: usize, aside: Aside) {
        let pass = self.instance.pass_at(position);
        let (task, queue) = (
            pass.task().to_owned(),
            crate::source_name(&pass.mapping().source),
        );
        let limit = model::counted(pass.mapping().rules.max_rejects, "open reject");
        let (subject, news) = match aside {
            Aside::Rejected if pass.mapping().source.is_capture() => (
                "rejected a row",
                format!(
                    "A row among {queue} went to the rejects inbox, so the target differs from the \
                     source. The capture goes on, and fails once there are more than {limit} (max_rejects)."
                ),
            ),
            Aside::Rejected => (
                "rejected a message",
                format!(
                    "A message from {queue} went to the rejects inbox, whole. The read goes on, and \
                 fails once there are more than {limit} (max_rejects)."
                ),
            ),
            Aside::InDoubt => (
                "has messages in doubt",
                format!(
                    "Messages with no id came again from {queue}, and may be in the target already. \
                 Accept or discard them in the rejects inbox. The read goes on."
                ),
            ),
        };
        self.alert_of_news(position, subject, &news, None);
        self.record(model::Severity::Warning, Some(&task), news);
    }

    /// Queues a mail about a task that goes on. `subject` follows the task's name.
    pub(crate) fn alert_of_news(
        &mut self,
        position: usize,
        subject: &str,
        news: &str,
        outage: Option<crate::Outage>,
    ) {
        if !self.is_heard(&self.settings_of(position)) {
            return;
        }
        let attempt = &self.instance.attempts[position];
        let (workflow, id, url) = (
            &self.instance.workflow,
            self.instance.id,
            self.instance_url(),
        );
        self.out.mails.push(Mail {
            kind: MailKind::Alert,
            to: Vec::new(),
            governors: attempt.governors(attempt.class),
            subject: format!("[Reprise] {workflow}: {} {subject}", attempt.task),
            body: format!("{news}\n\n{url}\n\nWorkflow: {workflow}\nInstance: {id}\n"),
            outage,
        });
    }

    /// Queues a mail about the failure of the attempt at `position`. `news` says what follows it.
    pub(crate) fn alert(&mut self, position: usize, alert: Alert, news: &str) {
        let attempt = &self.instance.attempts[position];
        if matches!(alert, Alert::Retrying | Alert::GaveUp) {
            self.instance.troubled.insert(attempt.task.clone());
        }
        if !self.is_heard(&self.settings_of(position)) {
            return;
        }
        let (workflow, task) = (&self.instance.workflow, &attempt.task);
        let befell = match attempt.state {
            AttemptState::Interrupted => "was interrupted",
            _ => "failed",
        };
        let cause = mishap(attempt);
        let trouble = |sequel| {
            (
                format!("{task} {befell}, {sequel}"),
                format!("{cause}\n\n{news}"),
            )
        };
        let (subject, lead) = match alert {
            Alert::Retrying => trouble("retrying"),
            Alert::GaveUp => trouble("gave up"),
            Alert::Skipped => trouble("skipped"),
            Alert::Recovered => (
                format!("{task} recovered"),
                format!("Task {task} has recovered. {news}\n\nThe cause was: {cause}"),
            ),
        };
        let params = self.instance.params.iter();
        let params: String = params
            .map(|(name, value)| format!("Parameter {name}: {value}\n"))
            .collect();
        let body = format!(
            "{lead}\n\n{url}\n\nWorkflow: {workflow}\nInstance: {id}\nBusiness date: {date}\n{params}\
             Failure class: {class}\nFailed at: {at}, on {node}\n",
            url = self.instance_url(),
            id = self.instance.id,
            date = self.instance.date,
            class = attempt.class.unwrap_or(FailureClass::Other).label(),
            at = utc(attempt.ended_at.unwrap_or(self.context.now)),
            node = attempt.node,
        );
        let (outage, closing) = self.outage_of(attempt, alert).unzip();
        self.out.mails.push(Mail {
            kind: MailKind::Alert,
            to: Vec::new(),
            governors: attempt.governors(attempt.class),
            subject: format!("[Reprise] {workflow}: {subject}"),
            body: body + &closing.unwrap_or_default(),
            outage,
        });
    }
}
