//! Settings → Recovery.
//!
//! The SMTP dialog opens on top of the recovery dialog, and carries that one's fields along. So
//! nothing typed is lost, and a test goes to the alert addresses as they are typed.

pub mod host;
mod overview;
mod queue_dialog;
mod recovery_dialog;
mod smtp_dialog;

use axum::{Form, extract::Query, http::HeaderMap, response::Response};
use leptos::prelude::*;
use model::{RecoverySettings, Result, SmtpSettings};

use self::host::Owner;
use crate::{
    components::{navigator::Place, shell::Screen},
    web::{
        context::{caller, service},
        draft::Draft,
        failure::Failed,
        link::Link,
    },
};

/// The dialogs that are open.
#[derive(Default)]
struct Open {
    recovery: Option<Draft>,
    smtp: Option<Draft>,
    queues: Option<Draft>,
}

impl Open {
    /// Does what the recovery dialog or the SMTP dialog asks. `None` once the former is saved.
    async fn after(mut form: Draft, owner: &Owner) -> Result<Option<Self>> {
        let mut recovery = form.split_off(recovery_dialog::field_names());
        let smtp = match (form.get("dialog"), form.get("button")) {
            ("smtp", "test") => Some(smtp_dialog::test(form, &recovery).await),
            ("smtp", _) => match smtp_dialog::save(&form).await {
                Ok(done) => {
                    recovery.done = Some(done.to_owned());
                    None
                }
                Err(error) => Some(form.refused(error)),
            },
            (_, "smtp") => Some(smtp_dialog::draft_of(
                &service().smtp_settings(&caller()).await?,
            )),
            (_, "reset") => {
                recovery = recovery_dialog::reset(recovery, owner).await;
                None
            }
            _ => match recovery_dialog::save(&recovery, owner).await {
                Ok(()) => return Ok(None),
                Err(error) => {
                    recovery = recovery.refused(error);
                    None
                }
            },
        };
        Ok(Some(Self {
            recovery: Some(recovery),
            smtp,
            ..Self::default()
        }))
    }

    fn view(&self, owner: &Owner, server: &SmtpSettings) -> Option<AnyView> {
        let recovery = self.recovery.as_ref()?;
        let smtp = self.smtp.as_ref();
        let smtp = smtp.map(|smtp| smtp_dialog::view(smtp, recovery, server, owner.edit_link()));
        Some((recovery_dialog::view(recovery, server, owner), smtp).into_any())
    }

    fn is_refused(&self) -> bool {
        let drafts = self.recovery.iter().chain(&self.smtp);
        drafts.chain(&self.queues).any(Draft::is_refused)
    }
}

fn edit_link() -> Link {
    Link::settings().with("dialog", "edit")
}

async fn stored() -> Result<(RecoverySettings, SmtpSettings)> {
    let (service, caller) = (service(), caller());
    let recovery = service.recovery_settings(&caller).await?;
    Ok((recovery, service.smtp_settings(&caller).await?))
}

pub async fn show(Query(query): Query<Draft>) -> Result<Response, Failed> {
    let mut open = Open::default();
    if query.get("dialog") == "edit" {
        let settings = service().recovery_settings(&caller()).await?;
        open.recovery = Some(recovery_dialog::draft_of(&settings));
    }
    if query.get("dialog") == queue_dialog::NAME {
        open.queues = Some(queue_dialog::draft_of(
            service().queue_settings(&caller()).await?,
        ));
    }
    page(open, query.filled("saved").is_some()).await
}

pub async fn edit(headers: HeaderMap, Form(form): Form<Draft>) -> Result<Response, Failed> {
    let form = form.sent_with(&headers);
    if form.get("dialog") == queue_dialog::NAME {
        return match queue_dialog::save(&form).await {
            Ok(()) => Ok(Link::settings().redirect()),
            Err(error) => {
                page(
                    Open {
                        queues: Some(form.refused(error)),
                        ..Open::default()
                    },
                    false,
                )
                .await
            }
        };
    }
    match Open::after(form, &Owner::Domain).await? {
        Some(open) => page(open, false).await,
        None => Ok(Link::settings().with("saved", "yes").redirect()),
    }
}

async fn page(open: Open, saved: bool) -> Result<Response, Failed> {
    let (settings, server) = stored().await?;
    let dialogs = open.view(&Owner::Domain, &server);
    let dialogs = dialogs.or(open.queues.as_ref().map(queue_dialog::view));
    let queues = service().queue_settings(&caller()).await?;
    let screen = Screen {
        title: "Recovery settings".to_owned(),
        place: Place::RecoverySettings,
        address: Link::settings(),
        content: overview::content(&settings, &server, queues, saved),
        dialogs,
        refused: open.is_refused(),
    };
    screen.respond().await
}
