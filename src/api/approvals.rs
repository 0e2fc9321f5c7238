use model::{ApprovalFilter, DecisionRequest, InstanceView, Page, PendingApproval, Verdict};

use super::{
    Answer, answer,
    extract::{Call, Id, Json, Path, Query},
    instances::{Wait, maybe_wait},
    table::{Routes, routes},
};

pub fn routes() -> Routes {
    routes! { "Approvals":
        GET "/approvals" Viewer page "List the approvals that are asked for";
        POST "/instances/{id}/approve" Operator approve "Approve a waiting task"
            "If the task names its approvers, anyone else gets 403.";
        POST "/instances/{id}/reject" Operator reject "Reject a waiting task"
            "If the task names its approvers, anyone else gets 403.";
    }
}

async fn page(call: Call, Query(filter): Query<ApprovalFilter>) -> Answer<Page<PendingApproval>> {
    answer(call.service.approvals(&call.caller, filter).await)
}

async fn approve(
    call: Call,
    id: Id,
    wait: Query<Wait>,
    request: Json<DecisionRequest>,
) -> Answer<InstanceView> {
    decide(Verdict::Approved, call, id, wait, request).await
}

async fn reject(
    call: Call,
    id: Id,
    wait: Query<Wait>,
    request: Json<DecisionRequest>,
) -> Answer<InstanceView> {
    decide(Verdict::Rejected, call, id, wait, request).await
}

async fn decide(
    verdict: Verdict,
    call: Call,
    Path(id): Id,
    Query(wait): Query<Wait>,
    request: Json<DecisionRequest>,
) -> Answer<InstanceView> {
    let decided = call.service.decide(&call.caller, id, verdict, request.0);
    answer(maybe_wait(&call, decided.await?, wait.wait).await)
}
