//! Gathers the domain into an export, without anything secret.

use std::{collections::BTreeSet, sync::Arc};

use base64::{Engine as _, prelude::BASE64_STANDARD};
use engine::{ScheduleEntry, Version};
use model::{
    ConnectionOrigin, EXPORT_FORMAT, Error, Export, ExportedConnection, ExportedSchedule,
    ExportedSettings, ExportedSmtp, ExportedWorkflow, MAX_EXPORT_BYTES, Result, SentFile,
    SmtpSettings, Withheld, WithheldKind, checked_folder, is_within, too_large_to_import,
};

use crate::Reprise;

pub(super) fn exported_smtp(settings: &SmtpSettings) -> Option<ExportedSmtp> {
    let it = Some(settings.clone()).filter(|it| !it.host.is_empty())?;
    Some(ExportedSmtp {
        host: it.host,
        port: it.port,
        security: it.security,
        sender_email: it.sender_email,
        sender_alias: it.sender_alias,
        username: it.username,
        ca_certificate: it.ca_certificate,
        hello_name: it.hello_name,
    })
}

fn unless_default<T: Default + PartialEq>(value: T) -> Option<T> {
    (value != T::default()).then_some(value)
}

/// The least that the workflow takes in an export.
fn least_bytes(version: &Version) -> u64 {
    let files = version.stored.files.iter();
    version.stored.source.len() as u64 + files.map(|it| it.bytes.div_ceil(3) * 4).sum::<u64>()
}

fn check_size(bytes: u64) -> Result<()> {
    match bytes > MAX_EXPORT_BYTES as u64 {
        true => Err(Error::refused(too_large_to_import())),
        false => Ok(()),
    }
}

impl Reprise {
    /// `folder` limits the workflows and their schedules.
    pub(crate) async fn export_domain(&self, folder: &str) -> Result<Export> {
        let folder = checked_folder(folder)?;
        let mut export = Export {
            reprise_export: EXPORT_FORMAT,
            withheld: self.awaited().await?,
            ..Export::default()
        };
        for (version, mut part) in self.outline(&folder, &mut export).await? {
            let files = self.sent_files(&version).await?;
            if self.workflow_holds_secret(&version, &files) {
                let whole = Withheld::new(WithheldKind::Workflow, &version.workflow.name);
                export.withheld.push(whole);
                continue;
            }
            part.workflows[0].files = files;
            export.workflows.append(&mut part.workflows);
            export.schedules.append(&mut part.schedules);
            export.withheld.append(&mut part.withheld);
        }
        export.withheld = Vec::from_iter(BTreeSet::from_iter(export.withheld));
        check_size(export.to_text().len() as u64)?;
        Ok(export)
    }

    /// Takes all that a deploy or an import could change, so the file is of one moment. Each
    /// workflow's part lacks its files, which never change and are read with nobody kept waiting.
    async fn outline(
        &self,
        folder: &str,
        export: &mut Export,
    ) -> Result<Vec<(Arc<Version>, Export)>> {
        let _turn = self.engine.take_turn_to_release().await;
        let mut versions = self.deployed_versions().await?;
        versions.retain(|it| is_within(&self.folder_of(&it.workflow.name), folder));
        if versions.is_empty() && !folder.is_empty() {
            return Err(Error::in_field("folder", "No workflow is in this folder."));
        }
        check_size(versions.iter().map(|it| least_bytes(it)).sum())?;
        let schedules = self.engine.schedules(None).await?;
        self.export_connections(export);
        self.export_values(export);
        let with_part = |version: Arc<Version>| {
            let part = self.export_workflow(&version, &schedules);
            (version, part)
        };
        Ok(versions.into_iter().map(with_part).collect())
    }

    pub(super) async fn sent_files(&self, version: &Version) -> Result<Vec<SentFile>> {
        let mut files = Vec::new();
        for file in &version.stored.files {
            files.push(SentFile {
                path: file.path.clone(),
                base64: BASE64_STANDARD.encode(self.engine.store.file_contents(file).await?),
                executable: file.executable,
            });
        }
        Ok(files)
    }

    fn workflow_holds_secret(&self, version: &Version, files: &[SentFile]) -> bool {
        // A password that is also its user's name, like `postgres`, is not given away by that name.
        let logins = version.workflow.logins().into_iter();
        let text = logins.fold(version.stored.source.clone(), |text, login| {
            text.replace(login.split_once('?').map_or(login, |it| it.0), "")
        });
        let holds_secret = |file: &SentFile| {
            let bytes = BASE64_STANDARD.decode(&file.base64).unwrap_or_default();
            self.holds_secret(&String::from_utf8_lossy(&bytes))
        };
        self.holds_secret(&text) || files.iter().any(holds_secret)
    }

    /// An export of one workflow and its schedules, without its files.
    fn export_workflow(&self, version: &Version, schedules: &[ScheduleEntry]) -> Export {
        let (name, mut export) = (&version.workflow.name, Export::default());
        for login in version.workflow.logins() {
            let password = self.engine.has_password(name, login).then(|| Withheld {
                login: Some(login.to_owned()),
                ..Withheld::new(WithheldKind::UrlPassword, name)
            });
            export.withheld.extend(password);
        }
        let mut schedule_paused = false;
        for ScheduleEntry { stored, .. } in schedules {
            let (spec, paused) = (&stored.state.spec, stored.paused_by.is_some());
            match stored.id.split_once(':') {
                _ if stored.workflow != *name => {}
                None => schedule_paused = paused,
                Some(_) if spec.params.values().any(|it| self.holds_secret(it)) => {
                    let whole = Withheld::new(WithheldKind::Schedule, &stored.id);
                    export.withheld.push(whole);
                }
                Some((_, own_name)) => export.schedules.push(ExportedSchedule {
                    workflow: name.clone(),
                    name: own_name.to_owned(),
                    paused,
                    spec: spec.clone(),
                }),
            }
        }
        let mut disabled = self.engine.disabled(name).map(|it| it.reason);
        if disabled.as_ref().is_some_and(|it| self.holds_secret(it)) {
            disabled = Some("***".to_owned());
        }
        export.workflows.push(ExportedWorkflow {
            name: name.clone(),
            folder: self.folder_of(name),
            dir: version.stored.dir.clone(),
            disabled,
            schedule_paused,
            text: version.stored.source.clone(),
            files: Vec::new(),
        });
        export
    }

    fn export_connections(&self, export: &mut Export) {
        for (connection, origin) in self.engine.connections().values() {
            let name = &connection.name;
            if *origin == ConnectionOrigin::Environment {
                continue;
            }
            for (kind, secret) in [
                (WithheldKind::ConnectionPassword, &connection.password),
                (WithheldKind::ClientCertificate, &connection.client_key),
            ] {
                let withheld = secret.as_ref().map(|_| Withheld::new(kind, name));
                export.withheld.extend(withheld);
            }
            export.connections.push(ExportedConnection {
                name: name.clone(),
                url: connection.url.clone(),
                tls_mode: connection.tls.mode,
                ca_certificate: connection.tls.ca_certificate.clone(),
                max_tasks: Some(connection.max_tasks),
                label: connection.label.clone(),
                recovery: self.engine.recovery_overrides(name),
            });
        }
    }

    fn export_values(&self, export: &mut Export) {
        let engine = &self.engine;
        for (name, value) in engine.variables().iter() {
            if self.holds_secret(value) {
                let whole = Withheld::new(WithheldKind::Variable, name);
                export.withheld.push(whole);
            } else {
                export.variables.insert(name.clone(), value.clone());
            }
        }
        let secrets = engine.secret_names().into_iter();
        let secrets = secrets.map(|name| Withheld::new(WithheldKind::Secret, name));
        let smtp = engine.mail_server().settings;
        let password = Withheld::new(WithheldKind::SmtpPassword, &smtp.host);
        let password = smtp.password_set.then_some(password);
        export.withheld.extend(secrets.chain(password));
        export.settings = ExportedSettings {
            recovery: unless_default(engine.recovery_settings()),
            queues: unless_default(engine.queue_settings()),
            smtp: exported_smtp(&smtp),
        };
    }
}
