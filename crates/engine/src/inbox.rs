//! An instance's rejects, which are in its mapping's target.

use std::sync::Arc;

use connectors::Site;
use machine::Instance;
use model::{
    Corrections, Discarded, Error, ErrorKind, EventView, Failure, FailureClass, Inbox, InboxId,
    InstanceState, Mode, Reject, RejectChoice, RejectCounts, RejectFilter, RejectPage, Resent,
    Result, Severity, Target, counted,
};

use crate::Engine;

/// An inbox that exists.
struct Found {
    site: Site,
    /// With no rejects in it.
    inbox: Inbox,
}

impl Engine {
    async fn find_inbox(&self, id: &InboxId) -> Result<Found> {
        self.catch_up().await;
        let instance = self.stored(id.instance).await?.instance;
        let site = self.site(&instance, &id.task, id.pass).await?;
        let pass = id.pass.and_then(|number| instance.pass(&id.task, number));
        let pass = pass
            .or(instance.latest_pass(&id.task))
            .expect("it has a site");
        let resending = resending(&instance, &pass);
        let mut inbox = Inbox {
            instance: instance.id,
            workflow: instance.workflow.clone(),
            task: id.task.clone(),
            pass: pass.number(),
            source: machine::source_name(&pass.mapping().source),
            target: machine::target_name(&pass.mapping().target),
            can_resend: resending.is_ok(),
            resending: resending.unwrap_or_else(|why| why).to_owned(),
            page: RejectPage::default(),
        };
        self.hide_secrets(&mut inbox.source);
        self.hide_secrets(&mut inbox.target);
        Ok(Found { site, inbox })
    }

    pub(crate) fn error_of(&self, failure: Failure) -> Error {
        let Failure { class, mut message } = failure;
        self.hide_secrets(&mut message);
        let kind = if class == FailureClass::Other {
            ErrorKind::Refused
        } else {
            ErrorKind::Upstream
        };
        Error::new(kind, message)
    }

    fn hide_in_reject(&self, reject: &mut Reject) {
        self.hide_secrets(&mut reject.origin);
        self.hide_secrets(&mut reject.reason);
    }

    /// Brings the store's copy of the counts up to date.
    async fn count_inbox(&self, inbox: &Inbox, counts: RejectCounts) -> Result<()> {
        let resolved = counts.resent + counts.discarded + counts.superseded;
        if resolved > 0
            && self
                .store
                .set_resolved(inbox.instance, &inbox.task, inbox.pass, resolved)
                .await?
        {
            self.announce();
        }
        Ok(())
    }

    /// The target has done it already, so a store that is away must not make it look undone.
    async fn record(&self, inbox: &Inbox, counts: RejectCounts, message: Option<String>) {
        let at = self.clock.now();
        if let Some(message) = message {
            let event = EventView {
                at,
                severity: Severity::Info,
                task: Some(inbox.task.clone()),
                message,
            };
            let _ = self
                .store
                .add_event(self.ids.next(at), inbox.instance, &event)
                .await;
        }
        let _ = self.count_inbox(inbox, counts).await;
        self.announce();
    }

    pub async fn rejects(&self, id: &InboxId, filter: &RejectFilter) -> Result<Inbox> {
        let Found { site, inbox } = self.find_inbox(id).await?;
        let mut page = connectors::rejects(&site, filter)
            .await
            .map_err(|it| self.error_of(it))?;
        page.items.iter_mut().for_each(|it| self.hide_in_reject(it));
        self.count_inbox(&inbox, page.counts).await?;
        Ok(Inbox { page, ..inbox })
    }

    pub async fn correct_reject(
        &self,
        id: &InboxId,
        number: u64,
        values: Corrections,
    ) -> Result<Reject> {
        let Found { site, .. } = self.find_inbox(id).await?;
        let corrected = connectors::correct_reject(&site, number, values).await;
        let mut reject = corrected.map_err(|it| self.error_of(it))?;
        self.hide_in_reject(&mut reject);
        self.announce();
        Ok(reject)
    }

    /// It goes on if the caller hangs up.
    pub async fn resend_rejects(
        self: &Arc<Self>,
        id: &InboxId,
        choice: RejectChoice,
        by: &str,
    ) -> Result<Resent> {
        let Found { site, inbox } = self.find_inbox(id).await?;
        if !inbox.can_resend {
            return Err(Error::refused(inbox.resending));
        }
        let (engine, by) = (self.clone(), by.to_owned());
        let resend = tokio::spawn(async move {
            let resent = connectors::resend_rejects(&site, &choice, &by).await;
            let resent = resent.map_err(|it| engine.error_of(it))?;
            let message = format!(
                "{by} resent {} of {}.",
                counted(resent.written, "reject"),
                inbox.task
            );
            engine
                .record(
                    &inbox,
                    resent.counts,
                    (resent.written > 0).then_some(message),
                )
                .await;
            Ok(resent)
        });
        resend.await.expect("a resend does not panic")
    }

    pub async fn discard_rejects(
        &self,
        id: &InboxId,
        choice: RejectChoice,
        by: &str,
    ) -> Result<Discarded> {
        let Found { site, inbox } = self.find_inbox(id).await?;
        let discarded = connectors::discard_rejects(&site, &choice, by).await;
        let (discarded, counts) = discarded.map_err(|it| self.error_of(it))?;
        let message = format!(
            "{by} discarded {} of {}.",
            counted(discarded, "reject"),
            inbox.task
        );
        self.record(&inbox, counts, (discarded > 0).then_some(message))
            .await;
        Ok(Discarded { discarded, counts })
    }
}

/// What a resend would do, or why there can be none.
fn resending(
    instance: &Instance,
    pass: &machine::Pass,
) -> std::result::Result<&'static str, &'static str> {
    let target = &pass.mapping().target;
    let is_latest = instance
        .latest_pass(pass.task())
        .is_some_and(|it| it.number() == pass.number());
    let is_given_up = !is_latest
        || matches!(
            instance.state,
            InstanceState::Aborted | InstanceState::Completed
        );
    match target {
        _ if !target.shows_part_done() && !pass.is_done() && is_given_up => Err(
            "This load was given up, and its rows were never published, so its rejects have nowhere to go.",
        ),
        Target::Database(_) => Err(
            "A later change may have overtaken a rejected one, so none is resent. Mend the row at the source, or copy its table again.",
        ),
        Target::File(_) if !pass.is_done() => {
            Err("Rejects can be resent once the file is whole. Recover the instance first.")
        }
        Target::File(_) => {
            Ok("Resent rows go to a new file beside the target, which is never changed.")
        }
        Target::Table(table) => Ok(match table.mode {
            Mode::Upsert => {
                "A resent row replaces the values of the row with the same key, even if those are newer."
            }
            Mode::Replace if !pass.is_done() => {
                "Resent rows join the staged ones, and appear when the load completes."
            }
            Mode::Append | Mode::Replace => "Each resent row is added to the table, once.",
        }),
    }
}
