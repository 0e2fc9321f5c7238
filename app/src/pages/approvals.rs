//! The tasks that wait for a person.

use axum::{Form, extract::Query, response::Response};
use leptos::prelude::*;
use model::{ApprovalFilter, InstanceId, PendingApproval, Verdict};
use serde::Deserialize;

use crate::{
    components::{
        approval,
        layout::{Empty, Pager},
        navigator::Place,
        shell::Screen,
    },
    web::{
        context::{caller, service},
        draft::Draft,
        failure::Failed,
        link::Link,
    },
};

#[derive(Deserialize)]
pub struct Selection {
    cursor: Option<InstanceId>,
    dialog: Option<String>,
    instance: Option<InstanceId>,
    task: Option<String>,
}

impl Selection {
    fn list(&self) -> Link {
        Link::approvals().with_some("cursor", self.cursor)
    }

    fn decision(&self) -> Option<(InstanceId, Verdict)> {
        let verdict = match self.dialog.as_deref()? {
            "approve" => Verdict::Approved,
            "reject" => Verdict::Rejected,
            _ => return None,
        };
        Some((self.instance?, verdict))
    }
}

pub async fn show(Query(selection): Query<Selection>) -> Result<Response, Failed> {
    page(&selection, Draft::default()).await
}

pub async fn act(
    Query(selection): Query<Selection>,
    Form(draft): Form<Draft>,
) -> Result<Response, Failed> {
    if let Some((id, verdict)) = selection.decision()
        && let Err(error) = approval::decide(id, selection.task.as_deref(), verdict, &draft).await
    {
        return page(&selection, draft.refused(error)).await;
    }
    Ok(selection.list().redirect())
}

async fn page(selection: &Selection, draft: Draft) -> Result<Response, Failed> {
    let (service, caller, cursor) = (service(), caller(), selection.cursor);
    let filter = ApprovalFilter {
        limit: None,
        cursor,
    };
    let found = service.approvals(&caller, filter).await?;
    let about = |id: InstanceId| selection.list().with("instance", id);
    let dialogs = match selection.decision() {
        Some((id, verdict)) => {
            let instance = service.instance(&caller, id).await?;
            approval::dialog(
                &instance,
                selection.task.as_deref(),
                verdict,
                &about(id),
                &draft,
            )
        }
        None => None,
    };
    let entry = |pending: &PendingApproval| {
        let title = view! {
            <a href=Link::instance(pending.instance).href()><b>{pending.workflow.clone()}</b></a>
            {format!(" · {} · {}", pending.task, pending.date)}
        };
        approval::entry(pending, title.into_any(), &about(pending.instance))
    };
    let list = if found.items.is_empty() {
        view! {
            <Empty title="Nothing is waiting for an approval">
                <p>"A workflow's human task waits here until somebody approves or rejects it."</p>
            </Empty>
        }
        .into_any()
    } else {
        view! { <ul class="entries">{found.items.iter().map(entry).collect_view()}</ul> }.into_any()
    };
    let first = cursor.map(|_| ("Newest", Link::approvals()));
    let next = found
        .next
        .map(|it| ("Older", Link::approvals().with("cursor", it)));
    let content = view! {
        <header class="heading"><h1>"Approvals"</h1></header>
        <div id="approvals" class="panel">{list}</div>
        <Pager first next />
    };
    let screen = Screen {
        title: "Approvals".to_owned(),
        place: Place::Approvals,
        address: selection.list(),
        content: content.into_any(),
        dialogs,
        refused: draft.is_refused(),
    };
    screen.respond().await
}
