//! Saves a transition with its events and mails, and then sets its effects going.

use machine::Transition;
use model::{Error, EventView, Result, Severity};
use store::{Letter, Save, Saved};

use super::Driver;
use crate::{ALREADY_KEPT, crash_point::crash_point};

impl Driver {
    pub(super) async fn save(&mut self, transition: Transition) -> Result<()> {
        let Transition {
            changed_attempts,
            mut events,
            mails,
            effects,
            ..
        } = transition;
        let engine = &self.engine;
        let settings = engine.settings();
        let secrets = &settings.secrets;
        let now = engine.clock.now();
        events
            .iter_mut()
            .for_each(|event| secrets.hide(&mut event.message));
        let has_mail = !mails.is_empty();
        let letters = mails.into_iter().flat_map(|mut mail| {
            secrets.hide(&mut mail.subject);
            secrets.hide(&mut mail.body);
            let machine::Mail {
                kind,
                to,
                governors,
                subject,
                body,
                mut outage,
            } = mail;
            if let Some(death) = outage.as_mut().filter(|it| it.is_death) {
                death.key ^= self.former_owner.0;
            }
            engine.addressed(Letter {
                kind,
                to,
                governors,
                delivered: Vec::new(),
                subject,
                body,
                queued_at: now,
                outage,
            })
        });
        let changed = Vec::from_iter(changed_attempts);
        self.lease.revision += 1;
        let has_key = self.start_key.is_some();
        let save = Save {
            can_linger: engine.guardian.has_backlog(),
            key: engine.ids.next(now),
            instance: &self.instance,
            start_key: self.start_key.take(),
            lease: self.lease,
            attempts: changed.clone(),
            events: events
                .iter()
                .map(|event| (engine.ids.next(now), event.clone()))
                .collect(),
            mails: letters.collect(),
            trouble: machine::trouble(&self.instance, &self.version.workflow),
            holds_secret: &|attempt| secrets.are_in(attempt),
        };
        crash_point("before_save");
        if engine.store.save(save).await == Saved::Fenced {
            if has_key {
                return Err(Error::refused("Another instance has this start's key."));
            }
            let message = format!(
                "Another process has taken over instance {}. Try again.",
                self.instance.id
            );
            tracing::warn!("{message}");
            return Err(Error::refused(message));
        }
        crash_point("after_save");
        engine
            .meters
            .note(&mut self.counted, &self.instance, &changed);
        engine.announce();
        if engine.store.is_shared() && !self.instance.state.is_live() {
            let had_slot = engine.max_running(&self.version).is_some();
            engine.spread_end(&self.instance, self.lease.revision > 1, had_slot);
        }
        if has_mail {
            engine.mailer.wake();
        }
        for event in &events {
            log_event(&self.instance.workflow, self.instance.id, event);
        }
        effects.into_iter().for_each(|effect| self.perform(effect));
        self.tell_others();
        Ok(())
    }
}

pub(crate) fn log_event(workflow: &str, id: model::InstanceId, event: &EventView) {
    let message = &event.message;
    let task = event
        .task
        .as_ref()
        .map(|task| format!(" {task}"))
        .unwrap_or_default();
    match event.severity {
        Severity::Info => tracing::info!(target: ALREADY_KEPT, "{workflow} {id}{task}: {message}"),
        Severity::Warning => {
            tracing::warn!(target: ALREADY_KEPT, "{workflow} {id}{task}: {message}")
        }
        Severity::Error => {
            tracing::error!(target: ALREADY_KEPT, "{workflow} {id}{task}: {message}")
        }
    }
}
