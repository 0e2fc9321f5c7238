use leptos::prelude::*;
use model::{Role, ScheduleView, Severity, Tick};

use super::{overview::pause_button, times};
use crate::{
    components::{
        dialog::ViewButton,
        layout::{Facts, Panel, fact},
        status::{Notice, State, capitalized},
    },
    web::link::Link,
};

pub fn content(schedule: &ScheduleView, history: &[Tick]) -> AnyView {
    let page = Link::schedule(&schedule.id);
    let button = |word, label, needs| view! { <ViewButton to=page.clone().with("dialog", word) label needs /> };
    let edits = (!schedule.from_file).then(|| {
        (
            button("edit", "Edit", Role::Deployer),
            button("delete", "Delete", Role::Deployer),
        )
    });
    let range = button("range", "Start past dates", Role::Operator);
    let header = view! {
        <header class="heading">
            <div>
                <a class="crumb" href=Link::schedules().href()>"Schedules"</a>
                <h1>{schedule.id.clone()}</h1>
            </div>
            <div class="actions">{range} {edits} {pause_button(schedule, page.clone(), "button primary")}</div>
        </header>
    };
    view! {
        {header.into_any()}
        <div class="columns">
            <div class="stack">{notices(schedule)} {ticks(history)}</div>
            <div class="stack">{details(schedule)} {next_times(schedule)}</div>
        </div>
    }
    .into_any()
}

fn notices(schedule: &ScheduleView) -> Vec<AnyView> {
    let problem = schedule.problem.as_ref().map(|problem| {
        let text = format!("Its next tick would start nothing. {problem}");
        (Severity::Error, text)
    });
    let pause = schedule.paused_by.as_ref().map(|by| {
        let text = format!("Paused by {by}. The ticks that pass until it is resumed never run.");
        (Severity::Warning, text)
    });
    let origin = schedule.from_file.then(|| {
        let text = "This schedule is in the workflow's file. To change or remove it, edit the file \
                    and deploy it. A deploy keeps a pause.";
        (Severity::Info, text.to_owned())
    });
    let notice =
        |(severity, text): (Severity, String)| view! { <Notice severity text /> }.into_any();
    let all = [problem, pause, origin].into_iter().flatten();
    all.map(notice).collect()
}

fn ticks(history: &[Tick]) -> AnyView {
    let entry = |tick: &Tick| {
        let reason = tick.reason.clone();
        let instance = tick.instance.map(Link::instance);
        view! {
            <li class="tick">
                <State word=tick.word() />
                <div>
                    <time datetime=tick.time.at.to_string()>{tick.time.local.clone()}</time>
                    {reason.map(|reason| view! { <p class="muted">{reason}</p> })}
                </div>
                {instance.map(|to| view! { <a href=to.href()>"Instance"</a> })}
            </li>
        }
        .into_any()
    };
    let list = match history {
        [] => view! { <p class="padded muted">"It has had no tick yet."</p> }.into_any(),
        _ => {
            view! { <ol class="entries">{history.iter().map(entry).collect_view()}</ol> }.into_any()
        }
    };
    view! { <Panel id="ticks" title="History">{list}</Panel> }.into_any()
}

fn details(schedule: &ScheduleView) -> AnyView {
    let (spec, workflow) = (&schedule.spec, &schedule.workflow);
    let code = |text: &str| view! { <code>{text.to_owned()}</code> }.into_any();
    let link = view! { <a href=Link::workflow(workflow).href()>{workflow.clone()}</a> };
    let mut facts = vec![fact("Workflow", link)];
    facts.extend(spec.cron.as_deref().map(|cron| fact("Cron", code(cron))));
    facts.extend(spec.every.clone().map(|every| fact("Every", every)));
    let zone = spec.timezone.as_deref().unwrap_or("UTC");
    facts.push(fact("Time zone", zone.to_owned()));
    facts.extend((!spec.except.is_empty()).then(|| fact("Except", spec.except.join(", "))));
    facts.push(fact("Overlap", capitalized(spec.overlap.as_str())));
    facts.push(fact("Missed", capitalized(spec.missed.as_str())));
    for (kind, limit) in spec.alert.iter() {
        let text = format!("{} {limit}", capitalized(kind.as_str()));
        facts.push(fact("Alert", text));
    }
    for (name, value) in &spec.params {
        facts.push(fact("Parameter", code(&format!("{name}={value}"))));
    }
    view! { <Panel id="details" title="Details"><Facts facts /></Panel> }.into_any()
}

fn next_times(schedule: &ScheduleView) -> Option<AnyView> {
    (!schedule.next.is_empty()).then(|| {
        let list = times("Times", schedule.next.iter().map(|it| it.local.clone()));
        view! { <Panel id="next" title="Next times"><div class="padded">{list}</div></Panel> }
            .into_any()
    })
}
