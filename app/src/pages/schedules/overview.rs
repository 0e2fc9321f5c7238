use leptos::prelude::*;
use model::{RangeView, Role, ScheduleView, Tick};

use super::ranges;
use crate::{
    components::{
        dialog::ViewButton,
        layout::{Column, Empty, Table},
        status::State,
    },
    web::{context::may_operate, link::Link},
};

const COLUMNS: &[Column] = &[
    Column::Text("Schedule"),
    Column::Text("When"),
    Column::Text("Next"),
    Column::Text("Last"),
    Column::Actions,
];

pub fn content(schedules: &[ScheduleView], ranges: &[RangeView]) -> AnyView {
    const EXAMPLE: &str = "schedule: { cron: \"30 2 * * *\", timezone: Europe/Paris }";
    let list = if schedules.is_empty() {
        view! {
            <Empty title="No schedules yet">
                <p>"Press New schedule, or put one in a workflow's file and deploy it."</p>
                <pre>{EXAMPLE}</pre>
            </Empty>
        }
        .into_any()
    } else {
        let rows = schedules.iter().map(row).collect();
        view! { <Table label="Schedules" columns=COLUMNS rows /> }.into_any()
    };
    let dialog = |word| Link::schedules().with("dialog", word);
    view! {
        <header class="heading">
            <h1>"Schedules"</h1>
            <div class="actions">
                <ViewButton to=dialog("range") label="Start past dates" needs=Role::Operator />
                <ViewButton to=dialog("new") label="New schedule" needs=Role::Deployer class="button primary" />
            </div>
        </header>
        <div class="stack">
            {ranges::panel(ranges, true)}
            <div id="schedules" class="panel">{list}</div>
            {ranges::panel(ranges, false)}
        </div>
    }
    .into_any()
}

fn row(schedule: &ScheduleView) -> AnyView {
    let id = &schedule.id;
    let origin = schedule
        .from_file
        .then(|| view! { <span class="flag">"file"</span> });
    let next = match (&schedule.paused_by, &schedule.problem) {
        (Some(_), _) => view! { <State word="paused" /> }.into_any(),
        (None, Some(_)) => view! { <State word="cannot_start" /> }.into_any(),
        (None, None) => {
            let mut times = schedule.next.iter().map(|time| time.local.clone());
            let (first, second) = (times.next(), times.next());
            let second = second.map(|time| format!("then {time}"));
            view! { {first} <span class="after-next">{second}</span> }.into_any()
        }
    };
    let last = match &schedule.last {
        Some(tick) => outcome(tick),
        None => view! { <span class="muted">"No tick yet"</span> }.into_any(),
    };
    view! {
        <tr id=format!("schedule-{id}")>
            <td class="name"><a href=Link::schedule(id).href()>{id.clone()}</a>{origin}</td>
            <td class="summary">{schedule.spec.summary()}</td>
            <td class="line" data-label="Next">{next}</td>
            <td class="line">{last}</td>
            <td class="corner buttons">{pause_button(schedule, Link::schedules(), "button small")}</td>
        </tr>
    }
    .into_any()
}

fn outcome(tick: &Tick) -> AnyView {
    let words = view! { <State word=tick.word() /> <span>{tick.time.local.clone()}</span> };
    match tick.instance {
        Some(id) => {
            view! { <a class="latest" href=Link::instance(id).href()>{words}</a> }.into_any()
        }
        None => view! { <span class="latest" title=tick.reason.clone()>{words}</span> }.into_any(),
    }
}

/// Pause, or Resume.
pub fn pause_button(schedule: &ScheduleView, page: Link, class: &'static str) -> Option<AnyView> {
    let (action, label) = match schedule.paused_by {
        Some(_) => ("resume", "Resume"),
        None => ("pause", "Pause"),
    };
    let (to, name) = (
        page.with(action, &schedule.id),
        format!("{label} {}", schedule.id),
    );
    may_operate().then(|| {
        view! {
            <form method="post" action=to.href()>
                <button class=class aria-label=name>{label}</button>
            </form>
        }
        .into_any()
    })
}
