use async_trait::async_trait;
use model::{
    AuditEntry, Caller, Error, EventChoices, EventFilter, EventKind, EventPage, FileInParts,
    InstanceId, Logs, Removal, Result, RetentionEdit, RetentionView, Role::Administrator, Service,
};

use crate::{Reprise, access::require, bundle::Bundle, paging::page_limit};

const MAX_WORDS: usize = 10;

impl Reprise {
    async fn find_events(&self, mut filter: EventFilter, sees_access: bool) -> Result<EventPage> {
        let limit = page_limit(filter.limit)?;
        let most = EventFilter::MAX_TEXT_BYTES;
        for (name, text) in filter.texts() {
            if text.is_some_and(|text| text.len() > most || text.contains('\0')) {
                let advice = format!("Give at most {most} bytes, with no NUL.");
                return Err(Error::in_field(name, advice));
            }
        }
        let text = filter.text.as_deref().unwrap_or_default().trim();
        if text.split_whitespace().count() > MAX_WORDS {
            return Err(Error::in_field(
                "text",
                format!("Give at most {MAX_WORDS} words."),
            ));
        }
        if let (None, Ok(id)) = (filter.instance, text.parse()) {
            (filter.instance, filter.text) = (Some(id), None);
        }
        self.engine.event_page(&filter, limit, sees_access).await
    }
}

#[async_trait]
impl Logs for Reprise {
    async fn event_log(&self, caller: &Caller, filter: EventFilter) -> Result<EventPage> {
        self.find_events(filter, caller.role >= Administrator).await
    }

    async fn event_choices(&self, caller: &Caller) -> Result<EventChoices> {
        let mut choices = self.engine.store.event_choices().await?;
        if caller.role < Administrator {
            choices.commands.clear();
        }
        Ok(choices)
    }

    async fn audit_trail(&self, caller: &Caller, mut filter: EventFilter) -> Result<EventPage> {
        require(caller, Administrator)?;
        if filter
            .kind
            .replace(EventKind::User)
            .is_some_and(|it| it != EventKind::User)
        {
            return Err(Error::in_field(
                "kind",
                "The audit trail has only user events.",
            ));
        }
        self.find_events(filter, true).await
    }

    async fn commands(&self, _: &Caller, limit: u32) -> Result<Vec<AuditEntry>> {
        let filter = EventFilter {
            kind: Some(EventKind::User),
            starts: Some(false),
            limit: Some(limit),
            ..EventFilter::default()
        };
        Ok(self.find_events(filter, false).await?.items)
    }

    async fn bundle(&self, caller: &Caller, id: InstanceId) -> Result<Box<dyn FileInParts>> {
        let instance = self.instance(caller, id).await?;
        Ok(Box::new(Bundle::new(self.engine.clone(), instance)))
    }

    async fn retention(&self, _: &Caller) -> Result<RetentionView> {
        self.engine.retention_view().await
    }

    async fn set_retention(&self, caller: &Caller, edit: RetentionEdit) -> Result<RetentionView> {
        require(caller, Administrator)?;
        let _turn = self.turn_to_edit().await?;
        let before = self.engine.retention().await?;
        let after = before.with(edit)?;
        self.engine.set_retention(after).await?;
        let changes = crate::changes::between(&before, &after);
        self.audit(caller, "Edit settings", "retention", changes)
            .await;
        self.engine.retention_view().await
    }

    async fn preview_cleaning(&self, caller: &Caller, edit: RetentionEdit) -> Result<Removal> {
        require(caller, Administrator)?;
        let days = self.engine.retention().await?.with(edit)?;
        self.engine.preview_cleaning(days).await
    }

    async fn clean(&self, caller: &Caller) -> Result<RetentionView> {
        require(caller, Administrator)?;
        self.engine.clean_now().await?;
        self.audit(caller, "Clean now", "", "").await;
        self.engine.retention_view().await
    }
}
