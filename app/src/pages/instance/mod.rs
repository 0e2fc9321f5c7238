//! One instance: what happened, what Recover will do, and each attempt.

mod attempts;
mod graph;
mod history;
mod log;
mod queue;
mod receipt;
mod recover_dialog;
mod skip_dialog;
mod stop_dialogs;
mod summary;
mod timeline;
mod waits;

use axum::{
    Form,
    extract::{Path, Query},
    response::Response,
};
use leptos::prelude::*;
use model::{Error, InstanceId, InstanceView, RecoverRequest, RecoveryPlan, Result, Verdict};
use serde::Deserialize;

pub use attempts::rows_written;
pub use log::whole_log;
pub use recover_dialog::request as recover_request;

use crate::{
    components::{approval, navigator::Place, shell::Screen, status::capitalized},
    web::{
        context::{caller, service},
        draft::Draft,
        failure::Failed,
        link::Link,
    },
};

/// How many of the latest attempts, events and mails show until all are asked for.
const RECENT_ENTRIES: usize = 100;

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Action {
    Cancel,
    Abort,
    Recover,
    Skip,
    Approve,
    Reject,
}

impl Action {
    fn verdict(self) -> Verdict {
        match self {
            Self::Approve => Verdict::Approved,
            _ => Verdict::Rejected,
        }
    }
}

/// What the address selects on the page.
#[derive(Deserialize)]
pub struct Selection {
    dialog: Option<Action>,
    /// The one task to cancel, skip or decide.
    task: Option<String>,
    /// The task whose attempt has its log open.
    log: Option<String>,
    attempt: Option<u32>,
    #[serde(default)]
    all: bool,
}

impl Selection {
    fn without_log(&self, id: InstanceId) -> Link {
        Link::instance(id).with_some("all", self.all.then_some(true))
    }

    fn without_dialog(&self, id: InstanceId) -> Link {
        let link = self.without_log(id).with_some("log", self.log.as_ref());
        link.with_some("attempt", self.attempt)
    }

    /// The entries to show, and a link to the rest if any are left out.
    fn recent<'a, T>(&self, entries: &'a [T], id: InstanceId) -> (&'a [T], Option<AnyView>) {
        let left_out = if self.all {
            0
        } else {
            entries.len().saturating_sub(RECENT_ENTRIES)
        };
        let rest = (left_out > 0).then(|| {
            let href = Link::instance(id).with("all", true).href();
            view! { <a class="more" href=href>{format!("Show {left_out} earlier")}</a> }.into_any()
        });
        (&entries[left_out..], rest)
    }
}

pub fn parse_id(text: &str) -> Result<InstanceId> {
    text.parse()
        .map_err(|bad| Error::not_found(format!("{bad}.")))
}

pub async fn show(
    Path(id): Path<String>,
    Query(selection): Query<Selection>,
) -> Result<Response, Failed> {
    page(parse_id(&id)?, &selection, Draft::default()).await
}

pub async fn act(
    Path(id): Path<String>,
    Query(selection): Query<Selection>,
    Form(draft): Form<Draft>,
) -> Result<Response, Failed> {
    let (service, caller, id) = (service(), caller(), parse_id(&id)?);
    let outcome = match selection.dialog {
        Some(Action::Cancel) => service.cancel(&caller, id, selection.task.as_deref()).await,
        Some(Action::Abort) => service.abort(&caller, id).await,
        Some(action @ (Action::Approve | Action::Reject)) => {
            approval::decide(id, selection.task.as_deref(), action.verdict(), &draft).await
        }
        Some(Action::Recover) if draft.get("button") != "plan" => {
            service
                .recover(&caller, id, recover_dialog::request(&draft))
                .await
        }
        Some(Action::Skip) => {
            service
                .skip(&caller, id, skip_dialog::request(&selection, &draft))
                .await
        }
        _ => return page(id, &selection, draft).await,
    };
    match outcome {
        Ok(_) => Ok(selection.without_dialog(id).redirect()),
        Err(error) => page(id, &selection, draft.refused(error)).await,
    }
}

async fn page(id: InstanceId, selection: &Selection, draft: Draft) -> Result<Response, Failed> {
    let (service, caller) = (service(), caller());
    let instance = service.instance(&caller, id).await?;
    let events = service.events(&caller, id).await?;
    let mails = service.mails(&caller, Some(id)).await?;
    let plan = plan_if_stopped(&instance).await?;
    let tail = log::tail_in_summary(&instance).await?;
    let open_log = log::selected(&instance, selection).await?;

    let captures = super::capture::of_instance(&instance).await?;

    let address = selection.without_dialog(id);
    let dialog = match selection.dialog {
        None => None,
        Some(Action::Abort) => Some(stop_dialogs::abort(&instance, &address, &draft)),
        Some(action @ (Action::Approve | Action::Reject)) => {
            let task = selection.task.as_deref();
            approval::dialog(&instance, task, action.verdict(), &address, &draft)
        }
        Some(Action::Cancel) => {
            let task = selection.task.as_deref();
            Some(stop_dialogs::cancel(&instance, task, &address, &draft))
        }
        Some(Action::Recover) => {
            let request = recover_dialog::request(&draft);
            let plan = service.plan_recovery(&caller, id, request).await?;
            let difference = recover_dialog::difference(&plan).await?;
            Some(recover_dialog::view(
                &instance, &plan, difference, &address, &draft,
            ))
        }
        Some(Action::Skip) => {
            Some(skip_dialog::view(&instance, selection, &address, &draft).await?)
        }
    };

    let content = view! {
        {summary::heading(&instance, plan.as_ref(), &address)}
        {summary::verdict(&instance, plan.as_ref(), tail.as_ref())}
        {waits::approvals(&instance, &address)}
        {attempts::tasks(&instance, &address)}
        {Vec::from_iter(captures.iter().map(super::capture::card::within_instance))}
        {graph::panel(&instance)}
        {timeline::panel(&instance, selection)}
        {queue::panel(&instance, selection)}
        {receipt::panel(&instance, selection)}
        {attempts::table(&instance, selection, open_log.as_ref())}
        <div id="history" class="columns">
            <div class="stack">
                {history::events(id, &events, selection)} {history::mails(id, &mails, selection)}
            </div>
            <div class="stack">{history::details(&instance)}</div>
        </div>
    };
    let screen = Screen {
        title: format!(
            "{} · {}",
            capitalized(instance.state.as_str()),
            instance.workflow
        ),
        place: Place::Instance,
        address,
        content: content.into_any(),
        dialogs: dialog,
        refused: draft.is_refused(),
    };
    screen.respond().await
}

/// What a plain Recover would do, or `None` if no request could recover the instance.
async fn plan_if_stopped(instance: &InstanceView) -> Result<Option<RecoveryPlan>> {
    if !instance.state.is_stopped() {
        return Ok(None);
    }
    let request = RecoverRequest::default();
    let plan = service()
        .plan_recovery(&caller(), instance.id, request)
        .await?;
    Ok(Some(plan).filter(|plan| !plan.steps.is_empty()))
}
