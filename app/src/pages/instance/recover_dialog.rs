//! Recover: the plan, and the choices that apply to this instance.

use leptos::prelude::*;
use model::{
    AttemptState, DefinitionChoice, InstanceView, PlannedStep, RecoverRequest, RecoveryPlan,
    Severity,
};

use crate::{
    components::{
        dialog::Dialog,
        field::Field,
        status::{Notice, State},
    },
    web::{draft::Draft, link::Link},
};

pub fn request(draft: &Draft) -> RecoverRequest {
    RecoverRequest {
        definition: draft.get("definition").parse().ok(),
        from: draft.filled("from").map(str::to_owned),
        out_of_order: draft.filled("out_of_order").is_some(),
    }
}

pub fn view(instance: &InstanceView, plan: &RecoveryPlan, page: &Link, draft: &Draft) -> AnyView {
    let choices = [
        definition(plan, draft),
        order(plan, draft),
        from_task(instance, draft),
    ];
    let choices: Vec<_> = choices.into_iter().flatten().collect();
    let update = (!choices.is_empty()).then(|| {
        view! {
            <button class="button" name="button" value="plan" data-press-on-change>"Update the plan"</button>
        }
    });
    // A choice that is still open explains itself, and a refused form has its own notice.
    let request = request(draft);
    let choice_is_open = (plan.definition_changed && request.definition.is_none())
        || (plan.later_instance.is_some() && !request.out_of_order);
    let refusal = plan
        .refusal
        .clone()
        .filter(|_| !choice_is_open && !draft.is_refused());
    let refusal = refusal.map(|text| view! { <Notice severity=Severity::Warning text /> });

    let body = view! {
        <ol id="plan" class="entries plan" aria-label="Plan">
            {plan.steps.iter().map(step).collect_view()}
        </ol>
        <p id="repeats" class="notice" data-tone="info">
            "Commands and mail may be repeated: one that was cut short can already have had its \
             effect. Mappings write each row once."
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
    view! {
        <li>
            <State word=step.action.as_str() />
            <div><b>{step.task.clone()}</b> <p class="muted">{step.detail.clone()}</p></div>
        </li>
    }
    .into_any()
}

fn definition(plan: &RecoveryPlan, draft: &Draft) -> Option<AnyView> {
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

fn order(plan: &RecoveryPlan, draft: &Draft) -> Option<AnyView> {
    let later = plan.later_instance?;
    let hint = format!(
        "The later instance {later} has started with the same parameters, and may have replaced \
         what this one's finished tasks left behind."
    );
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
