//! New Schedule and Edit, with the next times before saving.

use leptos::prelude::*;
use model::{Lateness, Moment, Result, ScheduleAlerts, ScheduleSpec};

use super::{Subject, preview_button, times};
use crate::{
    components::{dialog::Dialog, field::Field, status::capitalized},
    pages::workflows::inputs,
    web::{
        context::{caller, service},
        draft::Draft,
        link::Link,
    },
};

const OVERLAP: &[(&str, &str)] = &[("queue", "Queue the tick"), ("skip", "Skip the tick")];
const MISSED: &[(&str, &str)] = &[
    ("latest", "Run the latest"),
    ("all", "Run all"),
    ("none", "Run none"),
];

fn draft_of(subject: &Subject) -> Draft {
    let spec = subject.schedule.as_ref().map(|it| it.spec.clone());
    let spec = spec.unwrap_or_default();
    let mut draft = Draft::default();
    for (name, value) in inputs::with_values(&subject.workflow, &spec.params).values() {
        draft.set_stored(name, value);
    }
    draft.set_stored("cron", spec.cron.unwrap_or_default());
    draft.set_stored("every", spec.every.unwrap_or_default());
    draft.set_stored("timezone", spec.timezone.unwrap_or_default());
    draft.set_stored("except", spec.except.join(", "));
    draft.set_stored("overlap", spec.overlap);
    draft.set_stored("missed", spec.missed);
    for kind in Lateness::ALL {
        draft.set_stored(kind.field(), "");
    }
    for (kind, limit) in spec.alert.iter() {
        draft.set_stored(kind.field(), limit);
    }
    draft
}

fn parse(subject: &Subject, draft: &Draft) -> Result<ScheduleSpec> {
    let text = |name: &str| Some(draft.get(name).trim().to_owned()).filter(|it| !it.is_empty());
    let days = draft.get("except").split([',', ' ']);
    let stored = subject.schedule.as_ref().map(|it| &it.spec.params);
    let (overlap, missed) = (
        draft.parse("overlap", "Choose one.")?,
        draft.parse("missed", "Choose one.")?,
    );
    Ok(ScheduleSpec {
        cron: text("cron"),
        every: text("every"),
        timezone: text("timezone"),
        except: days.filter(|it| !it.is_empty()).map(String::from).collect(),
        overlap: overlap.unwrap_or_default(),
        missed: missed.unwrap_or_default(),
        params: inputs::changed(&subject.workflow, stored, draft),
        alert: ScheduleAlerts::new(|kind| text(&kind.field())),
    })
}

pub(super) async fn save(subject: &Subject, draft: &Draft) -> Result<Link> {
    let draft = &draft.over(&draft_of(subject));
    let (service, caller, spec) = (service(), caller(), parse(subject, draft)?);
    let (workflow, name) = (&subject.workflow.name, draft.get("name").trim());
    let saved = match &subject.schedule {
        Some(stored) => service.edit_schedule(&caller, &stored.id, spec),
        None => service.create_schedule(&caller, workflow, name, spec),
    };
    Ok(Link::schedule(&saved.await?.id))
}

pub(super) async fn view(subject: &Subject, sent: Option<Draft>) -> AnyView {
    let was_sent = sent.is_some();
    let draft = sent.unwrap_or_else(|| draft_of(subject));
    let preview = match parse(subject, &draft) {
        Ok(spec) => service().preview_schedule(&caller(), spec).await,
        Err(error) => Err(error),
    };
    match preview {
        Ok(next) => dialog(subject, &draft, &next),
        Err(error) if was_sent && !draft.is_refused() => {
            dialog(subject, &draft.refused(error), &[])
        }
        Err(_) => dialog(subject, &draft, &[]),
    }
}

fn dialog(subject: &Subject, draft: &Draft, next: &[Moment]) -> AnyView {
    let field = |name, label| Field::new(draft, name, label);
    let (title, name) = match &subject.schedule {
        Some(stored) => (format!("Edit {}", stored.id), None),
        None => (
            format!("New Schedule for {}", subject.workflow.name),
            Some(field("name", "Name").focused(true).text()),
        ),
    };
    let cron = field("cron", "Cron").hint("Such as 30 2 * * *");
    let every = field("every", "Or every").hint("Such as 15m");
    let zone = field("timezone", "Time zone").placeholder("UTC");
    let except = field("except", "Days to leave out");
    let next = (!next.is_empty()).then(|| {
        let list = times("Next times", next.iter().map(|it| it.local.clone()));
        view! { <h3>"Next times"</h3> {list} }.into_any()
    });
    let timing = view! {
        {name}
        <div id="rhythm" class="pair">{cron.focused(subject.schedule.is_some()).text()} {every.text()}</div>
        <div id="calendar" class="pair">
            {zone.hint("Such as Europe/Paris").text()}
            {except.hint("Such as sat, sun, 12-25").text()}
        </div>
        <div id="foreseen" class="foreseen" role="status">{next}</div>
        <div id="policies" class="pair">
            {field("overlap", "If a run has not ended").choice(OVERLAP)}
            {field("missed", "Missed ticks").choice(MISSED)}
        </div>
    }
    .into_any();
    let (parameters, alerts) = (inputs::parameters(&subject.workflow, draft), alerts(draft));
    let (to, other_buttons) = (subject.to.clone(), preview_button("Show next times"));
    view! {
        <Dialog id="edit-schedule" title to draft submit="Save" other_buttons>
            {timing} {parameters} {alerts}
        </Dialog>
    }
    .into_any()
}

fn alerts(draft: &Draft) -> AnyView {
    let is_used = |kind: &Lateness| draft.filled(&kind.field()).is_some();
    let field = |kind: &Lateness| {
        let hint = match kind {
            Lateness::TooLong => "From its start, such as 1h.",
            _ => "From its tick, such as 30m.",
        };
        let field = Field::new(draft, kind.field(), capitalized(kind.as_str()));
        field.hint(hint).text()
    };
    view! {
        <details id="schedule-alerts" open=Lateness::ALL.iter().any(is_used)>
            <summary>"Alert if a run is late"</summary>
            {Lateness::ALL.iter().map(field).collect_view()}
        </details>
    }
    .into_any()
}
