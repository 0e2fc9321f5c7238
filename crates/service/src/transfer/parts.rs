//! Plans the import of settings, connections and variables, under the checks of their own edits.

use model::{
    ConnectionEdit, ConnectionKey, ConnectionOrigin, DEFAULT_MAX_TASKS, Error, Export,
    ExportedConnection, ExportedSmtp, ImportAction,
    ImportedKind::{Connection, Setting as ASetting, Variable},
    PASSWORD_DROPPED, RecoverySettings, Secret, SmtpEdit, Withheld, WithheldKind,
};
use serde::Serialize;
use store::Setting;

use super::{export::exported_smtp, plan::Plan};
use crate::{
    Reprise,
    changes::differing_fields,
    connections,
    names::Named,
    settings::{self, checked_queue_settings, checked_recovery_settings},
    values::check_text,
};

pub(super) const SMTP: &str = "smtp";
const WOULD_DROP_PASSWORD: &str = "Replacing it would drop the stored password.";

/// A setting that nobody has changed is as good as absent.
fn differences<T: PartialEq + Default + Serialize>(ours: &T, theirs: &T) -> Option<Vec<String>> {
    (*ours != T::default() || ours == theirs).then(|| differing_fields(ours, theirs))
}

fn smtp_edit(smtp: ExportedSmtp) -> SmtpEdit {
    SmtpEdit {
        host: Some(smtp.host),
        port: Some(smtp.port),
        security: Some(smtp.security),
        sender_email: Some(smtp.sender_email),
        sender_alias: Some(smtp.sender_alias),
        username: Some(smtp.username),
        ca_certificate: Some(smtp.ca_certificate),
        hello_name: Some(smtp.hello_name),
        ..SmtpEdit::default()
    }
}

fn connection_edit(connection: &ExportedConnection) -> ConnectionEdit {
    ConnectionEdit {
        url: Some(Secret::new(&connection.url)),
        tls_mode: Some(connection.tls_mode),
        ca_certificate: Some(connection.ca_certificate.clone().unwrap_or_default()),
        max_tasks: Some(connection.max_tasks.unwrap_or(DEFAULT_MAX_TASKS)),
        label: Some(connection.label.clone().unwrap_or_default()),
        ..ConnectionEdit::default()
    }
}

impl Reprise {
    pub(super) fn plan_settings(&self, export: &Export, plan: &mut Plan) {
        let (engine, given) = (&self.engine, export.settings.clone());
        if let Some(recovery) = given.recovery.map(checked_recovery_settings)
            && let Some(recovery) = plan.checked(ASetting, "recovery", recovery)
            && let differences = differences(&engine.recovery_settings(), &recovery)
            && plan.takes(ASetting, "recovery", differences)
        {
            plan.imported.set(Setting::Recovery, &recovery);
        }
        if let Some(queues) = given.queues.map(checked_queue_settings)
            && let Some(queues) = plan.checked(ASetting, "queues", queues)
            && plan.takes(
                ASetting,
                "queues",
                differences(&engine.queue_settings(), &queues),
            )
        {
            plan.imported.set(Setting::Queues, &queues);
        }
        if let Some(smtp) = given.smtp {
            let ours = engine.mail_server();
            let differences =
                exported_smtp(&ours.settings).map(|ours| differing_fields(&ours, &smtp));
            let (server, drops_password) = settings::overlay(ours, smtp_edit(smtp));
            let faults = Error::if_any(mail::check_settings(&server.settings));
            if plan.checked(ASetting, SMTP, faults).is_none() {
                return;
            }
            if plan.takes(ASetting, SMTP, differences) {
                if drops_password {
                    plan.note(PASSWORD_DROPPED);
                    let host = &server.settings.host;
                    plan.dropped
                        .push(Withheld::new(WithheldKind::SmtpPassword, host));
                }
                server.add_to(&mut plan.imported);
            } else if drops_password {
                plan.note(WOULD_DROP_PASSWORD);
            }
        }
    }

    pub(super) fn plan_connections(&self, export: &Export, plan: &mut Plan) {
        let (all, mut overrides) = (
            self.engine.connections(),
            self.engine.all_recovery_overrides(),
        );
        let domain: RecoverySettings = match &export.settings.recovery {
            Some(theirs) if plan.saves(ASetting, "recovery") => theirs.clone(),
            _ => self.engine.recovery_settings(),
        };
        for given in &export.connections {
            let name = &given.name;
            let ours = match all.get(&ConnectionKey::of(name)) {
                Some((_, ConnectionOrigin::Environment)) => {
                    plan.add(Connection, name, ImportAction::Skip);
                    plan.note("The server's environment defines it, and that stays in force.");
                    continue;
                }
                found => found.map(|(connection, _)| connection),
            };
            let laid = connections::overlay(name, ours.cloned(), connection_edit(given));
            let recovery = checked_recovery_settings(given.recovery.over(&domain));
            plan.checked(Connection, name, recovery);
            let Some((connection, drops_password)) = plan.checked(Connection, name, laid) else {
                continue;
            };
            let has_same_recovery = self.engine.recovery_overrides(name) == given.recovery;
            let differences = ours.map(|ours| {
                let mut fields = differing_fields(ours, &connection);
                fields.retain(|it| !(drops_password && it == "password"));
                fields.extend((!has_same_recovery).then(|| "recovery".to_owned()));
                fields
            });
            if plan.takes(Connection, name, differences) {
                if drops_password {
                    plan.note(PASSWORD_DROPPED);
                    let kind = WithheldKind::ConnectionPassword;
                    plan.dropped.push(Withheld::new(kind, name));
                }
                overrides.set(name, given.recovery.clone());
                plan.imported.connections.push(connection);
            } else if drops_password {
                plan.note(WOULD_DROP_PASSWORD);
            }
        }
        if !plan.imported.connections.is_empty() {
            plan.imported.set(Setting::Overrides, &overrides);
        }
    }

    pub(super) fn plan_variables(&self, export: &Export, plan: &mut Plan) {
        let ours = self.engine.variables();
        for (name, value) in &export.variables {
            let faults = Named::Variable.check(name).and(check_text("value", value));
            let differences =
                |ours: &String| Vec::from_iter((ours != value).then(|| "value".to_owned()));
            if plan.checked(Variable, name, faults).is_some()
                && plan.takes(Variable, name, ours.get(name).map(differences))
            {
                plan.imported.variables.push((name.clone(), value.clone()));
            }
        }
    }
}
