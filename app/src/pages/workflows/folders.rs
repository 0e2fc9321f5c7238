//! The tree of folders beside the list, and the dialog that moves a workflow.

use leptos::prelude::*;
use model::{FolderView, WorkflowView, grouped};

use crate::{
    components::{dialog::Dialog, field::Field},
    web::{draft::Draft, link::Link},
};

pub fn link(folder: &str) -> Link {
    Link::workflows().with_some("folder", Some(folder).filter(|it| !it.is_empty()))
}

/// `None` while no workflow is in a folder.
pub fn tree(workflows: &[WorkflowView], chosen: &str) -> Option<AnyView> {
    let folders = FolderView::all_of(workflows);
    let top = FolderView {
        path: String::new(),
        workflows: workflows.len() as u64,
    };
    (!folders.is_empty()).then(|| {
        let all = branch(&top, &folders, chosen);
        view! { <nav id="folders" class="panel" aria-label="Folders"><ul>{all}</ul></nav> }
            .into_any()
    })
}

fn parent_and_name(path: &str) -> (&str, &str) {
    path.rsplit_once('/').unwrap_or(("", path))
}

/// Only the way to the chosen folder is unfolded, so that a large tree stays short.
fn branch(folder: &FolderView, all: &[FolderView], chosen: &str) -> AnyView {
    let path = folder.path.as_str();
    let is_open = model::is_within(chosen, path);
    let inside = all
        .iter()
        .filter(|it| is_open && parent_and_name(&it.path).0 == path);
    let inside = Vec::from_iter(inside.map(|it| branch(it, all, chosen)));
    let name = match path {
        "" => "All workflows",
        _ => parent_and_name(path).1,
    };
    let inside = (!inside.is_empty()).then(|| view! { <ul>{inside}</ul> });
    view! {
        <li>
            <a href=link(path).href() data-icon="folder" aria-current=(path == chosen).then_some("true")>
                <span>{name.to_owned()}</span> " " <small>{grouped(folder.workflows)}</small>
            </a>
            {inside}
        </li>
    }
    .into_any()
}

pub fn of(workflow: &WorkflowView) -> AnyView {
    match workflow.folder.as_str() {
        "" => "None".into_any(),
        folder => view! { <a href=link(folder).href()>{folder.to_owned()}</a> }.into_any(),
    }
}

pub fn move_dialog(workflow: &WorkflowView, typed: Option<Draft>) -> AnyView {
    let draft = &typed.unwrap_or_else(|| {
        let mut draft = Draft::default();
        draft.set("folder", &workflow.folder);
        draft
    });
    let hint = "Such as finance/nightly. A new one is made, and an empty name is the top.";
    let folder = Field::new(draft, "folder", "Folder").hint(hint).text();
    let title = format!("Move {}", workflow.name);
    let to = Link::workflow(&workflow.name).with("dialog", "move");
    view! {
        <Dialog id="move" title to draft submit="Move">
            <p>"A folder only sorts the list. The workflow's version, instances and files stay as they are."</p>
            {folder}
        </Dialog>
    }
    .into_any()
}
