//! Manage → Schedules, with the ranges of past dates.

mod detail;
mod edit_dialog;
mod overview;
mod range_dialog;
mod ranges;

use axum::{
    Form,
    extract::{Path, Query},
    response::Response,
};
use leptos::prelude::*;
use model::{Error, RangeId, Result, ScheduleView, WorkflowView};
use serde::Deserialize;

use crate::{
    components::{
        dialog::Dialog, field::Field, listing::Listing, navigator::Place, shell::Screen,
        usage::DeleteDialog,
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
    /// `new` or `range` on the list, and `edit`, `delete` or `range` on a schedule's page.
    dialog: Option<String>,
    /// Whose dialog is open on the list.
    workflow: Option<String>,
    /// The range whose Cancel dialog is open.
    cancel: Option<RangeId>,
    pause: Option<String>,
    resume: Option<String>,
    #[serde(default)]
    search: String,
    #[serde(default)]
    after: String,
}

/// What the open dialog is about.
struct Subject {
    workflow: WorkflowView,
    schedule: Option<ScheduleView>,
    /// Where its form posts.
    to: Link,
}

pub async fn show(
    id: Option<Path<String>>,
    Query(selection): Query<Selection>,
) -> Result<Response, Failed> {
    page(id.as_deref().map(String::as_str), &selection, None).await
}

pub async fn act(
    id: Option<Path<String>>,
    Query(selection): Query<Selection>,
    Form(draft): Form<Draft>,
) -> Result<Response, Failed> {
    let id = id.as_deref().map(String::as_str);
    let (service, caller) = (service(), caller());
    if let Some(paused) = &selection.pause {
        service.pause_schedule(&caller, paused).await?;
    } else if let Some(resumed) = &selection.resume {
        service.resume_schedule(&caller, resumed).await?;
    } else if let Some(range) = selection.cancel {
        service.cancel_range(&caller, range).await?;
    } else if draft.get("button") == "preview" {
        return page(id, &selection, Some(draft)).await;
    } else {
        return match submit(id, &selection, &draft).await {
            Ok(next) => Ok(next.redirect()),
            Err(error) => page(id, &selection, Some(draft.refused(error))).await,
        };
    }
    Ok(selection.address(id).redirect())
}

impl Selection {
    fn listing(&self) -> Listing<'_> {
        Listing {
            whole: Link::schedules(),
            search: &self.search,
            after: &self.after,
        }
    }

    /// The page with no dialog open.
    fn address(&self, id: Option<&str>) -> Link {
        id.map_or_else(|| self.listing().address(), Link::schedule)
    }

    fn link(&self, id: Option<&str>) -> Link {
        let link = self.address(id).with_some("dialog", self.dialog.as_ref());
        link.with_some("workflow", self.workflow.as_ref())
    }

    /// `None` until a workflow is chosen.
    async fn subject(&self, id: Option<&str>) -> Result<Option<Subject>> {
        let (service, caller) = (service(), caller());
        let schedule = match id {
            Some(id) => Some(service.schedule(&caller, id).await?),
            None => None,
        };
        let name = schedule.as_ref().map(|it| &it.workflow);
        let Some(name) = name.or(self.workflow.as_ref()) else {
            return Ok(None);
        };
        Ok(Some(Subject {
            workflow: service.workflow(&caller, name).await?,
            schedule,
            to: self.link(id),
        }))
    }
}

/// Returns the page to go on to.
async fn submit(id: Option<&str>, selection: &Selection, draft: &Draft) -> Result<Link> {
    let Some(subject) = selection.subject(id).await? else {
        let chosen = draft.filled("workflow");
        let chosen = chosen.ok_or(Error::in_field("workflow", "Choose a workflow."))?;
        return Ok(selection.link(id).with("workflow", chosen));
    };
    match (selection.dialog.as_deref(), id) {
        (Some("range"), _) => {
            range_dialog::start(&subject, draft).await?;
            Ok(selection.listing().address())
        }
        (Some("delete"), Some(id)) => {
            service().delete_schedule(&caller(), id).await?;
            Ok(Link::schedules())
        }
        _ => edit_dialog::save(&subject, draft).await,
    }
}

async fn page(
    id: Option<&str>,
    selection: &Selection,
    sent: Option<Draft>,
) -> Result<Response, Failed> {
    let (service, caller) = (service(), caller());
    let refused = sent.as_ref().is_some_and(Draft::is_refused);
    let dialogs = match (selection.cancel, &selection.dialog) {
        (Some(range), _) => Some(ranges::cancel_dialog(
            &service.range(&caller, range).await?,
            &selection.listing().address(),
        )),
        (None, Some(word)) => Some(dialog(word, id, selection, sent).await?),
        (None, None) => None,
    };
    let content = match id {
        Some(id) => detail::content(
            &service.schedule(&caller, id).await?,
            &service.schedule_history(&caller, id).await?,
        ),
        None => overview::content(
            &service.schedules(&caller).await?,
            &service.ranges(&caller).await?,
            &selection.listing(),
        ),
    };
    let screen = Screen {
        title: id.unwrap_or("Schedules").to_owned(),
        place: Place::Schedules,
        address: selection.address(id),
        content,
        dialogs,
        refused,
    };
    screen.respond().await
}

async fn dialog(
    word: &str,
    id: Option<&str>,
    selection: &Selection,
    sent: Option<Draft>,
) -> Result<AnyView> {
    let Some(subject) = selection.subject(id).await? else {
        let title = match word {
            "range" => "Start Past Dates",
            _ => "New Schedule",
        };
        let workflows = service().workflows(&caller()).await?;
        let mut draft = sent.unwrap_or_default();
        if let Some(searched) = workflows.iter().find(|it| it.matches(&selection.search)) {
            draft.set("workflow", &searched.name);
        }
        return Ok(chooser(title, &workflows, selection.link(id), &draft));
    };
    Ok(match (word, id) {
        ("range", _) => range_dialog::view(&subject, sent).await,
        ("delete", Some(id)) => delete_dialog(id, subject.to, &sent.unwrap_or_default()),
        _ => edit_dialog::view(&subject, sent).await,
    })
}

/// The workflow comes first, because it decides which parameters the next dialog asks for.
fn chooser(title: &'static str, workflows: &[WorkflowView], to: Link, draft: &Draft) -> AnyView {
    if workflows.is_empty() {
        return view! {
            <Dialog id="choose-workflow" title to draft dismiss="Close">
                <p>
                    "No workflow is deployed yet. "
                    <a href=Link::workflows().href()>"Deploy one"</a>
                    " first."
                </p>
            </Dialog>
        }
        .into_any();
    }
    let names = workflows.iter().map(|it| (&*it.name, &*it.name));
    let field = Field::new(draft, "workflow", "Workflow").choice(&names.collect::<Vec<_>>());
    view! { <Dialog id="choose-workflow" title to draft submit="Next">{field}</Dialog> }.into_any()
}

fn delete_dialog(name: &str, to: Link, draft: &Draft) -> AnyView {
    let effect =
        "It starts nothing more, and its history goes. The instances that it started stay.";
    view! { <DeleteDialog name effect used_by=None to draft submit="Delete schedule" /> }.into_any()
}

fn preview_button(label: &'static str) -> AnyView {
    view! { <button class="button" name="button" value="preview" formnovalidate>{label}</button> }
        .into_any()
}

fn times(label: &'static str, times: impl Iterator<Item = String>) -> AnyView {
    let items = times.map(|time| view! { <li>{time}</li> }).collect_view();
    view! { <ol class="times" aria-label=label>{items}</ol> }.into_any()
}
