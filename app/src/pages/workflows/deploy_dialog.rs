//! Deploys a workflow file that is pasted or uploaded, or an edit of a deployed one.

use leptos::prelude::*;
use model::{
    Change, DeployOptions, Error, Problem, Result, Severity, Submission, WorkflowChange,
    WorkflowView, clipped,
};

use crate::{
    components::{
        dialog::Dialog,
        difference::DifferenceView,
        field::{Field, hidden},
        status::{Done, Notice},
        time::shown,
    },
    web::{
        context::{caller, service},
        draft::Draft,
        link::Link,
    },
};

const QUOTED_CHARACTERS: usize = 100;

/// The dialog's state while it stays open.
#[derive(Default)]
pub struct Editor {
    pub draft: Draft,
    /// What deploying the text would do.
    change: Option<Box<WorkflowChange>>,
}

impl Editor {
    pub fn of(workflow: &WorkflowView) -> Self {
        let mut editor = Self::default();
        editor.draft.set("text", &workflow.source);
        editor.draft.set("based_on", workflow.version);
        editor
    }
}

/// Gives the page of the workflow that was deployed, or else the dialog as it is now.
pub async fn submit(edited: Option<&str>, mut draft: Draft) -> Result<Link, Editor> {
    let outcome = try_deploy(edited, &mut draft).await;
    // A browser with scripts keeps what was typed. One without is asked for the password again.
    let concealed = service().conceal_passwords(&draft.lines("text"));
    draft.set("text", &concealed);
    let (draft, change) = match outcome {
        Ok((change, true)) => match &change.leftovers {
            None => return Ok(Link::workflow(&change.name)),
            Some(why) => {
                let text = format!(
                    "It is deployed, but what the deleted workflow of this name kept at its \
                     sources and targets is still there: {why}"
                );
                (draft.refused(Error::refused(text)), None)
            }
        },
        Ok((change, false)) => (draft, Some(Box::new(change))),
        Err(error) => (draft.refused(beside_the_text(error, &concealed)), None),
    };
    Err(Editor { draft, change })
}

/// Also returns whether it was deployed.
async fn try_deploy(edited: Option<&str>, draft: &mut Draft) -> Result<(WorkflowChange, bool)> {
    let (service, caller) = (service(), caller());
    let mut file = Submission {
        text: draft.lines("text"),
        dir: draft.filled("dir").map(|dir| dir.trim().to_owned()),
        ..Submission::default()
    };
    let mut options = DeployOptions {
        dry_run: true,
        paused: draft.filled("paused").is_some(),
        allow_missing: false,
    };
    let trial = service.deploy_one(&caller, file.clone(), options).await?;
    if let Some(name) = edited.filter(|name| *name != trial.name) {
        let message = format!(
            "An edit keeps the name {name}. To rename it, deploy the text as a new workflow, \
             and delete this one."
        );
        return Err(Error::in_field("text", message));
    }
    let current = trial.previous.unwrap_or(0);
    let number = |field| draft.get(field).parse().unwrap_or(0);
    let may_replace = draft.filled("replace").is_some() && number("found") == current;
    if number("based_on") != current && !may_replace && trial.change != Change::Unchanged {
        draft.set("found", current);
        // An empty box is not sent, and its problem must still find it.
        draft.set("replace", "");
        let found = service.workflow(&caller, &trial.name).await?;
        let message = format!(
            "{} deployed version {current} of {} at {}, and this text is not based on it. See \
             what yours would change, and tick the box to go ahead.",
            found.deployed_by,
            found.name,
            shown(found.deployed_at)
        );
        *draft = std::mem::take(draft).refused(Error::in_field("replace", message));
        return Ok((trial, false));
    }
    (file.based_on, options.dry_run) = (Some(current), draft.filled("check").is_some());
    Ok((
        service.deploy_one(&caller, file, options).await?,
        !options.dry_run,
    ))
}

/// A text area shows no line numbers, so each problem quotes its line.
fn beside_the_text(error: Error, text: &str) -> Error {
    let place = |problem: Problem| {
        let Some(location) = problem.location else {
            return problem;
        };
        let line = text
            .lines()
            .nth(location.line as usize - 1)
            .unwrap_or_default();
        let quoted = clipped(line.trim(), QUOTED_CHARACTERS);
        Problem::in_field("text", format!("{problem}\n    {quoted}"))
    };
    Error {
        problems: error.problems.into_iter().map(place).collect(),
        ..error
    }
}

pub fn view(edited: Option<&WorkflowView>, Editor { draft, change }: &Editor) -> AnyView {
    let (title, to, hint) = match edited {
        Some(workflow) => (
            format!("Edit {}", workflow.name),
            Link::workflow(&workflow.name).with("dialog", "edit"),
            edit_hint(workflow),
        ),
        None => (
            "Deploy a workflow".to_owned(),
            Link::workflows().with("dialog", "deploy"),
            "Paste its YAML. A password in a url moves to the secret store.".to_owned(),
        ),
    };
    let text = Field::new(draft, "text", "Workflow file").hint(hint);
    let text = text.required(true).focused(true).lines();
    let replace = draft.filled("found").map(|found| {
        let checkbox = Field::new(draft, "replace", format!("Replace version {found}"));
        (hidden("found", found), checkbox.checkbox()).into_any()
    });
    let check = view! { <button class="button" name="check" value="yes">"Check"</button> };
    let based_on = hidden("based_on", draft.get("based_on"));
    let (outcome, extras) = (
        change.as_deref().map(|it| outcome(it, !draft.is_refused())),
        edited.is_none().then(|| for_a_new_file(draft)),
    );
    view! {
        <Dialog id="deploy" title to draft submit="Deploy" other_buttons=check.into_any()>
            {based_on} {text} {replace} {outcome} {extras}
        </Dialog>
    }
    .into_any()
}

fn edit_hint(workflow: &WorkflowView) -> String {
    let mut hint =
        "A url keeps its stored password, and its carried files stay as they are.".to_owned();
    if let Some(file) = &workflow.came_from {
        hint += &format!(" The next deploy of {file} replaces this edit, so make it there too.");
    }
    hint
}

fn for_a_new_file(draft: &Draft) -> AnyView {
    const DIR_HINT: &str = "Its relative paths start there, and its carried files are read from there. \
        Leave it empty to keep a deployed workflow's, or else for the server's own.";
    view! {
        <div id="upload" class="field">
            <label for="field-upload">"Or upload one"</label>
            <input id="field-upload" type="file" accept=".yaml,.yml" data-read-into="field-text" />
        </div>
        {Field::new(draft, "dir", "Folder on the server").hint(DIR_HINT).text()}
        {Field::new(draft, "paused", "Pause its schedule").checkbox()}
    }
    .into_any()
}

fn outcome(change: &WorkflowChange, is_ready: bool) -> AnyView {
    let text = match change.change {
        Change::Unchanged => format!("No errors. It is the same as version {}.", change.version),
        _ => format!(
            "No errors. It would be version {} of {}.",
            change.version, change.name
        ),
    };
    let ready = is_ready.then(|| view! { <Done text /> });
    let lost = change.lost_recoveries();
    let lost = lost.map(|text| view! { <Notice severity=Severity::Warning text /> });
    let difference = change.difference.as_ref();
    let difference =
        difference.map(|difference| view! { <DifferenceView difference /> }.into_any());
    view! { <div id="outcome" class="stack">{ready} {lost} {difference}</div> }.into_any()
}
