//! Lists approvals, and passes decisions on.

use async_trait::async_trait;
use engine::Order;
use model::{
    ApprovalFilter, Approvals, Caller, DecisionRequest, InstanceId, InstanceView, Page,
    PendingApproval, Result, Role::Operator, Verdict,
};

use crate::{Reprise, access::require, paging::page_limit};

#[async_trait]
impl Approvals for Reprise {
    async fn approvals(&self, _: &Caller, filter: ApprovalFilter) -> Result<Page<PendingApproval>> {
        let limit = page_limit(filter.limit)?;
        let mut found = self.engine.store.asking(filter.cursor, limit + 1).await?;
        let has_more = !found.split_off(found.len().min(limit as usize)).is_empty();
        let mut items = Vec::new();
        for stored in &found {
            items.extend(
                self.engine
                    .view(&stored.instance)
                    .await?
                    .pending_approvals(),
            );
        }
        let next = found.last().filter(|_| has_more).map(|it| it.instance.id);
        Ok(Page { items, next })
    }

    async fn count_approvals(&self, _: &Caller) -> Result<u64> {
        Ok(self.engine.store.count_approvals().await?)
    }

    async fn decide(
        &self,
        caller: &Caller,
        id: InstanceId,
        verdict: Verdict,
        mut request: DecisionRequest,
    ) -> Result<InstanceView> {
        require(caller, Operator)?;
        let note = self.checked_note(request.note.as_deref().unwrap_or_default())?;
        request.note = Some(note).filter(|note| !note.is_empty());
        let by = caller.name.clone();
        let detail = request.note.clone().unwrap_or_default();
        let order = Order::Decide {
            by,
            known_as: caller.other_names(),
            verdict,
            request,
        };
        let instance = self.engine.order(id, order).await?;
        let command = match verdict {
            Verdict::Approved => "Approve",
            Verdict::Rejected => "Reject",
        };
        self.audit(caller, command, id, detail).await;
        Ok(instance)
    }
}
