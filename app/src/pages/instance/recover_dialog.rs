//! Recover: the plan, and the choices that apply to this instance.

use leptos::prelude::*;
use model::{
    AttemptState, DefinitionChoice, Error, InstanceView, PlannedStep, Problem, RecoverRequest,
    RecoveryPlan, Severity,
};

use crate::{
    components::{
        dialog::Dialog,
        difference::DifferenceView,
        field::Field,
        status::{Notice, State},
    },
    web::{
        context::{caller, service},
        draft::Draft,
        link::Link,
    },
};

pub fn request(draft: &Draft) -> RecoverRequest {
    RecoverRequest {
        definition: draft.get("definition").parse().ok(),
        from: draft.filled("from").map(str::to_owned),
        out_of_order: draft.filled("out_of_order").is_some(),
    }
}

/// The choices that the plan calls for and the form has yet to make.
fn open_choices(plan: &RecoveryPlan, request: &RecoverRequest) -> Vec<Problem> {
    let definition = (plan.definition_changed && request.definition.is_none())
        .then(|| Problem::in_field("definition", "Choose the definition to recover with."));
    let order = (plan.later_instance.is_some() && !request.out_of_order)
        .then(|| Problem::in_field("out_of_order", "Tick this to go ahead all the same."));
    definition.into_iter().chain(order).collect()
}

/// What to say of the plan's refusal, and the draft with each open choice as its field's problem.
pub fn objections(plan: &RecoveryPlan, draft: &Draft) -> (Option<AnyView>, Draft) {
    let open_choices = open_choices(plan, &request(draft));
    let refusal = plan
        .refusal
        .clone()
        .filter(|_| open_choices.is_empty() && !draft.is_refused());
    let refusal =
        refusal.map(|text| view! { <Notice severity=Severity::Warning text /> }.into_any());
    // The service's refusal names command-line flags, where this dialog has fields.
    let mut draft = draft.clone();
    if draft.is_refused() && !open_choices.is_empty() {
        // A box that is not ticked is not posted, and its problem would find no field.
        let ticked = draft.get("out_of_order").to_owned();
        draft.set("out_of_order", ticked);
        draft = draft.refused(Error::invalid(open_choices));
    }
    (refusal, draft)
}

/// From the instance's definition to the current one, if the plan calls for a choice between them.
pub async fn difference(plan: &RecoveryPlan) -> model::Result<Option<AnyView>> {
    if !plan.definition_changed {
        return Ok(None);
    }
    let difference = service().instance_difference(&caller(), plan.id).await?;
    Ok(difference.map(|difference| view! { <DifferenceView difference=&difference /> }.into_any()))
}

pub fn view(
    instance: &InstanceView,
    plan: &RecoveryPlan,
    difference: Option<AnyView>,
    page: &Link,
    draft: &Draft,
) -> AnyView {
    let (refusal, draft) = objections(plan, draft);
    let draft = &draft;
    let choices = [
        definition(plan, draft),
        difference,
        order(plan, draft),
        from_task(instance, draft),
    ];
    let choices: Vec<_> = choices.into_iter().flatten().collect();
    let update = (!choices.is_empty()).then(|| {
        view! {
            <button class="button" name="button" value="plan" data-press-on-change>"Update the plan"</button>
        }
    });
    let body = view! {
        <p class="muted">{format!("For the business date {}.", instance.date)}</p>
        <ol id="plan" class="entries plan" aria-label="Plan" tabindex="0">
            {plan.steps.iter().map(step).collect_view()}
        </ol>
        <p id="repeats" class="notice" data-tone="info">
            "Commands and mail may be repeated: one that was cut short can already have had its \
             effect."
        </p>
        {choices}
        {refusal}
    }
    .into_any();
    let title = format!("Recover {}", instance.workflow);
    let to = page.clone().with("dialog", "recover");
    view! {
        <Dialog id="recover" title to draft submit="Recover" dismiss="Close" other_buttons=update.into_any()>
            {body}
        </Dialog>
    }
    .into_any()
}

fn step(step: &PlannedStep) -> AnyView {
    let text = step.detail.clone();
    let detail = if step.repeats_rows {
        view! { <Notice severity=Severity::Warning text /> }.into_any()
    } else {
        view! { <p class="muted">{text}</p> }.into_any()
    };
    view! {
        <li>
            <State word=step.action.as_str() />
            <div><b>{step.task.clone()}</b> {detail}</div>
        </li>
    }
    .into_any()
}

pub fn definition(plan: &RecoveryPlan, draft: &Draft) -> Option<AnyView> {
    let mut options = vec![
        ("", "Choose…"),
        (
            DefinitionChoice::Original.as_str(),
            "Original: the one it started with",
        ),
    ];
    let mut hint = "A changed definition has been deployed since this instance started.".to_owned();
    match &plan.current_definition_refusal {
        Some(why) => hint = format!("{hint} {why}"),
        None => options.push((
            DefinitionChoice::Current.as_str(),
            "Current: the one deployed now",
        )),
    }
    let field = Field::new(draft, "definition", "Definition").hint(hint);
    plan.definition_changed.then(|| field.choice(&options))
}

pub fn order(plan: &RecoveryPlan, draft: &Draft) -> Option<AnyView> {
    let later = plan.later_instance?;
    let hint = model::out_of_order_risk(later);
    Some(
        Field::new(draft, "out_of_order", "Recover out of order")
            .hint(hint)
            .checkbox(),
    )
}

fn from_task(instance: &InstanceView, draft: &Draft) -> Option<AnyView> {
    let tasks = instance.tasks.iter().filter(|task| !task.on_failure);
    let finished = tasks.filter(|task| task.state.is_some_and(AttemptState::is_finished));
    let mut options = vec![("", "Where it stopped")];
    options.extend(finished.map(|task| (task.name.as_str(), task.name.as_str())));
    let field = Field::new(draft, "from", "Start from")
        .hint("Choose a finished task to run it and its followers again.");
    (instance.state.is_stopped() && options.len() > 1).then(|| field.choice(&options))
}
