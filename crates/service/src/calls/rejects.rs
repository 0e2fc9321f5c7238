//! The rejects of mappings, with the role that each call needs.

use async_trait::async_trait;
use model::{
    Caller, Corrections, Discarded, Inbox, InboxFilter, InboxId, InboxSummary, Page, Reject,
    RejectChoice, RejectFilter, Rejects, Resent, Result, Role::Operator,
};

use crate::{Reprise, access::require, inbox::checked, paging::page_limit};

fn inbox_name(id: &InboxId) -> String {
    format!("{}, task {}", id.instance, id.task)
}

#[async_trait]
impl Rejects for Reprise {
    async fn inboxes(&self, _: &Caller, filter: InboxFilter) -> Result<Page<InboxSummary>> {
        self.inbox_page(filter).await
    }

    async fn rejects(&self, _: &Caller, id: &InboxId, filter: RejectFilter) -> Result<Inbox> {
        page_limit(filter.limit)?;
        self.engine.rejects(id, &filter).await
    }

    async fn reject(&self, _: &Caller, id: &InboxId, number: u64) -> Result<Reject> {
        self.find_reject(id, number).await
    }

    async fn correct_reject(
        &self,
        caller: &Caller,
        id: &InboxId,
        number: u64,
        values: Corrections,
    ) -> Result<Reject> {
        require(caller, Operator)?;
        self.find_reject(id, number).await?;
        let reject = self.engine.correct_reject(id, number, values).await?;
        let detail = format!("reject {number}");
        self.audit(caller, "Correct reject", inbox_name(id), detail)
            .await;
        Ok(reject)
    }

    async fn resend_rejects(
        &self,
        caller: &Caller,
        id: &InboxId,
        choice: RejectChoice,
    ) -> Result<Resent> {
        require(caller, Operator)?;
        let resent = self
            .engine
            .resend_rejects(id, checked(choice)?, &caller.name)
            .await?;
        self.audit(caller, "Resend rejects", inbox_name(id), &resent)
            .await;
        Ok(resent)
    }

    async fn discard_rejects(
        &self,
        caller: &Caller,
        id: &InboxId,
        choice: RejectChoice,
    ) -> Result<Discarded> {
        require(caller, Operator)?;
        let done = self
            .engine
            .discard_rejects(id, checked(choice)?, &caller.name)
            .await?;
        let detail = model::counted(done.discarded, "row");
        self.audit(caller, "Discard rejects", inbox_name(id), detail)
            .await;
        Ok(done)
    }
}
