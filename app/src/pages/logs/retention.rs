//! Settings → Retention. Nothing that removes is done before its preview has been shown.

use axum::{Form, extract::Query, response::Response};
use leptos::prelude::*;
use model::{Cleaning, Error, Removal, Result, Retention, RetentionEdit, Severity, counted};

use crate::{
    components::{
        dialog::{Dialog, ViewButton},
        field::{Field, hidden},
        layout::{Column, Facts, Panel, Table, fact},
        navigator::Place,
        shell::Screen,
        status::{Done, Notice},
        time::{Time, duration},
    },
    web::{
        context::{caller, may_administer, service},
        draft::Draft,
        failure::Failed,
        link::Link,
    },
};

/// In the order of [`Retention::fields`].
const KINDS: [(&str, &str); 3] = [
    ("Logs", "What attempts printed, and domain events."),
    (
        "History",
        "Instances that are over, with their attempts, events, mails and logs.",
    ),
    ("Audit trail", "Log-ins, starts and changes."),
];
const NEVER_REMOVED: [&str; 6] = [
    "Live and recoverable instances, their parents and children, and the logs of all these",
    "Instances with open rejects or unsent messages",
    "The later instance that makes a recovery one out of order",
    "One completed instance for each date, of a workflow that another waits for",
    "The instance that a range of dates, a queue or a capture goes by",
    "Each workflow’s latest instance, and its deployed versions",
];

enum Open {
    /// With the preview of the days in the draft, once it has been made.
    Edit(Draft, Option<Removal>),
    Clean(Draft, Removal),
}

fn link(dialog: &str) -> Link {
    Link::retention().with("dialog", dialog)
}

pub async fn show(Query(query): Query<Draft>) -> Result<Response, Failed> {
    let open = match query.get("dialog") {
        "edit" => {
            let mut draft = Draft::default();
            for (name, days) in service().retention(&caller()).await?.days.fields() {
                draft.set(name, days);
            }
            Some(Open::Edit(draft, None))
        }
        "clean" => Some(confirm_cleaning(Draft::default()).await?),
        _ => None,
    };
    page(open, query.filled("saved").is_some()).await
}

async fn confirm_cleaning(draft: Draft) -> Result<Open> {
    let removal = service()
        .preview_cleaning(&caller(), RetentionEdit::default())
        .await?;
    Ok(Open::Clean(draft, removal))
}

pub async fn act(Query(query): Query<Draft>, Form(form): Form<Draft>) -> Result<Response, Failed> {
    let open = match query.get("dialog") {
        "clean" => match service().clean(&caller()).await {
            Ok(_) => return Ok(Link::retention().redirect()),
            Err(error) => confirm_cleaning(form.refused(error)).await?,
        },
        _ => match save(&form).await {
            Ok(None) => return Ok(Link::retention().with("saved", "yes").redirect()),
            Ok(preview) => Open::Edit(form, preview),
            Err(error) => Open::Edit(form.refused(error), None),
        },
    };
    page(Some(open), false).await
}

/// The typed days as one text, which tells whether a preview was of these.
fn typed(draft: &Draft) -> String {
    Retention::default()
        .fields()
        .map(|(name, _)| draft.get(name).trim())
        .join(" ")
}

/// Gives a preview, and saves nothing, if one was asked for or the user has yet to see what goes.
async fn save(form: &Draft) -> Result<Option<Removal>> {
    let days = |name| {
        let days = form.parse(name, Retention::ADVICE)?;
        days.map(Some)
            .ok_or_else(|| Error::in_field(name, Retention::ADVICE))
    };
    let edit = RetentionEdit {
        logs_days: days("logs_days")?,
        history_days: days("history_days")?,
        audit_days: days("audit_days")?,
    };
    let is_asked_for = form.get("button") == "preview";
    if is_asked_for || form.get("previewed") != typed(form) {
        let removal = service().preview_cleaning(&caller(), edit).await?;
        if is_asked_for || removal.is_partial || removal.phrase().is_some() {
            return Ok(Some(removal));
        }
    }
    service().set_retention(&caller(), edit).await.map(|_| None)
}

async fn page(open: Option<Open>, saved: bool) -> Result<Response, Failed> {
    let retention = service().retention(&caller()).await?;
    let buttons = may_administer().then(|| {
        view! {
            <ViewButton to=link("clean") label="Clean now" />
            <ViewButton to=link("edit") label="Edit" class="button primary" />
        }
    });
    let never = NEVER_REMOVED.map(|text| view! { <li>{text}</li> });
    // A live update would count a cleaning's preview again.
    let is_still = matches!(open, Some(Open::Clean(..)));
    let content = view! {
        <header class="heading" data-still=is_still>
            <div>
                <h1>"Retention"</h1>
                <p class="muted">"Each hour, Reprise removes what is older than this and no longer needed."</p>
            </div>
            <div class="actions">{buttons}</div>
        </header>
        {saved.then(|| view! { <Done text="The retention settings are saved. They apply from the next cleaning." /> })}
        <div id="retention" class="columns">
            <div class="stack">{days(retention.days)} {last_cleaning(retention.last_cleaning)}</div>
            <div class="stack">
                <Panel id="never-removed" title="Never removed"><ul class="entries">{never}</ul></Panel>
            </div>
        </div>
    };
    let screen = Screen {
        title: "Retention".to_owned(),
        place: Place::Retention,
        address: Link::retention(),
        content: content.into_any(),
        refused: matches!(&open, Some(Open::Edit(draft, _) | Open::Clean(draft, _)) if draft.is_refused()),
        dialogs: open.as_ref().map(dialog),
    };
    screen.respond().await
}

fn days(days: Retention) -> AnyView {
    const COLUMNS: &[Column] = &[Column::Text("What"), Column::Number("Kept for")];
    let row = |((label, about), (_, days)): ((&'static str, &'static str), (&str, u32))| {
        let days = if days == 0 {
            "Ever".into()
        } else {
            counted(days.into(), "day")
        };
        view! {
            <tr>
                <td class="name wraps">{label} <p class="hint">{about}</p></td>
                <td class="number corner">{days}</td>
            </tr>
        }
        .into_any()
    };
    let rows = KINDS.into_iter().zip(days.fields()).map(row).collect();
    view! { <div class="panel"><Table label="Retention" columns=COLUMNS rows /></div> }.into_any()
}

fn last_cleaning(cleaning: Option<Cleaning>) -> AnyView {
    let body = cleaning.map(|it| {
        let mut facts = vec![
            fact("Started", view! { <Time at=it.started_at /> }),
            fact("Node", it.node),
        ];
        match it.ended_at {
            None => facts.push(fact("State", "Under way")),
            Some(end) => facts.extend([
                fact("Took", duration(it.started_at, Some(end))),
                fact(
                    "Removed",
                    it.removed.phrase().unwrap_or_else(|| "Nothing".into()),
                ),
            ]),
        }
        facts.extend(it.removed.kept_sentence().map(|text| fact("Kept", text)));
        facts.extend(it.error.map(|text| fact("Stopped early", text)));
        view! { <Facts facts /> }.into_any()
    });
    let body = body.unwrap_or_else(|| {
        view! { <p class="padded muted">"None yet. The first comes five minutes after the server starts."</p> }.into_any()
    });
    view! { <Panel id="last-cleaning" title="Last cleaning">{body}</Panel> }.into_any()
}

fn forecast(removal: &Removal) -> AnyView {
    let (severity, what) = match (removal.phrase(), removal.is_partial) {
        (None, false) => (
            Severity::Info,
            "A cleaning would remove nothing.".to_owned(),
        ),
        (None, true) => (
            Severity::Warning,
            "The oldest are still needed, and there are too many others to count.".to_owned(),
        ),
        (Some(phrase), is_partial) => {
            let least = if is_partial { "at least " } else { "" };
            (
                Severity::Warning,
                format!("A cleaning would remove {least}{phrase}, for good."),
            )
        }
    };
    let text = format!("{what} {}", removal.kept_sentence().unwrap_or_default());
    view! { <Notice severity text /> }.into_any()
}

fn dialog(open: &Open) -> AnyView {
    match open {
        Open::Clean(draft, removal) => {
            let forecast = forecast(removal);
            view! {
                <Dialog id="clean" title="Clean now?" to=link("clean") draft submit="Clean" destructive=true>
                    {forecast}
                </Dialog>
            }
            .into_any()
        }
        Open::Edit(draft, preview) => {
            let field = |((label, about), (name, _)): ((&str, &str), (&str, u32))| {
                Field::new(draft, name, format!("{label}, in days"))
                    .hint(about)
                    .number()
            };
            let fields = Vec::from_iter(
                KINDS
                    .into_iter()
                    .zip(Retention::default().fields())
                    .map(field),
            );
            let previewed = preview
                .as_ref()
                .map(|it| (forecast(it), hidden("previewed", &typed(draft))));
            let removes = preview
                .as_ref()
                .is_some_and(|it| it.is_partial || it.phrase().is_some());
            let submit = if removes { "Save and remove" } else { "Save" };
            let other_buttons =
                view! { <button class="button" name="button" value="preview">"Preview"</button> }
                    .into_any();
            view! {
                <Dialog id="edit-retention" title="Edit retention" to=link("edit") draft submit other_buttons>
                    {fields} <p class="hint">"0 keeps for ever."</p> {previewed}
                </Dialog>
            }
            .into_any()
        }
    }
}
