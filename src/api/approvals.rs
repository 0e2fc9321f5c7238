use model::{ApprovalFilter, InstanceView, Page, PendingApproval, Verdict};

use super::{
    Answer, answer,
    extract::{Call, Fields, Id, Path, Query},
    instances::{Wait, maybe_wait},
};

pub async fn page(
    call: Call,
    Query(filter): Query<ApprovalFilter>,
) -> Answer<Page<PendingApproval>> {
    answer(call.service.approvals(&call.caller, filter).await)
}

pub async fn approve(
    call: Call,
    id: Id,
    wait: Query<Wait>,
    fields: Fields,
) -> Answer<InstanceView> {
    decide(Verdict::Approved, call, id, wait, fields).await
}

pub async fn reject(call: Call, id: Id, wait: Query<Wait>, fields: Fields) -> Answer<InstanceView> {
    decide(Verdict::Rejected, call, id, wait, fields).await
}

async fn decide(
    verdict: Verdict,
    call: Call,
    Path(id): Id,
    Query(wait): Query<Wait>,
    fields: Fields,
) -> Answer<InstanceView> {
    let decided = call
        .service
        .decide(&call.caller, id, verdict, fields.read()?);
    answer(maybe_wait(&call, decided.await?, wait.wait).await)
}
