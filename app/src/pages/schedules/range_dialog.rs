//! Start Past Dates.

use leptos::prelude::*;
use model::{Error, Params, RangeRequest, RangeStep, Result, counted};

use super::{Subject, preview_button, times};
use crate::{
    components::{dialog::Dialog, field::Field},
    pages::workflows::inputs,
    web::{
        context::{caller, service},
        draft::Draft,
    },
};

fn given(subject: &Subject) -> Option<&Params> {
    subject.schedule.as_ref().map(|it| &it.spec.params)
}

fn parse(subject: &Subject, draft: &Draft) -> Result<RangeRequest> {
    const ADVICE: &str = "Write a date as YYYY-MM-DD.";
    let date = |name| {
        draft
            .parse(name, ADVICE)?
            .ok_or(Error::in_field(name, ADVICE))
    };
    Ok(RangeRequest {
        from: date("from")?,
        to: date("to")?,
        params: inputs::changed(&subject.workflow, given(subject), draft),
        schedule: subject.schedule.as_ref().map(|it| it.id.clone()),
    })
}

pub(super) async fn start(subject: &Subject, draft: &Draft) -> Result<()> {
    let (name, request) = (&subject.workflow.name, parse(subject, draft)?);
    service().start_range(&caller(), name, request).await?;
    Ok(())
}

async fn plan(subject: &Subject, draft: &Draft) -> Result<Vec<RangeStep>> {
    let (name, request) = (&subject.workflow.name, parse(subject, draft)?);
    service().plan_range(&caller(), name, request).await
}

pub(super) async fn view(subject: &Subject, sent: Option<Draft>) -> AnyView {
    let Some(draft) = sent else {
        let given = given(subject).cloned().unwrap_or_default();
        return dialog(
            subject,
            &inputs::with_values(&subject.workflow, &given),
            &[],
        );
    };
    match plan(subject, &draft).await {
        Ok(steps) => dialog(subject, &draft, &steps),
        Err(error) => dialog(subject, &draft.refused(error), &[]),
    }
}

fn dialog(subject: &Subject, draft: &Draft, steps: &[RangeStep]) -> AnyView {
    let (name, each) = match &subject.schedule {
        Some(schedule) => (&schedule.id, "tick of this schedule on these dates"),
        None => (&subject.workflow.name, "date"),
    };
    let about = format!(
        "One instance for each {each}, oldest first, whether or not it has run before. Each starts \
         once the one before has completed."
    );
    let plan = (!steps.is_empty()).then(|| {
        let count = counted(steps.len() as u64, "instance");
        let list = times("Instances", steps.iter().map(RangeStep::to_string));
        view! { <h3>{format!("{count} would start")}</h3> {list} }.into_any()
    });
    let fields = view! {
        <p class="muted">{about}</p>
        <div id="dates" class="pair">
            {Field::new(draft, "from", "First date").focused(true).date()}
            {Field::new(draft, "to", "Last date").date()}
        </div>
        <div id="foreseen" class="foreseen" role="status">{plan}</div>
        {inputs::parameters(&subject.workflow, draft)}
    }
    .into_any();
    let (title, to) = (format!("Start Past Dates of {name}"), subject.to.clone());
    let other_buttons = preview_button("Preview");
    view! { <Dialog id="range" title to draft submit="Start" other_buttons>{fields}</Dialog> }
        .into_any()
}
