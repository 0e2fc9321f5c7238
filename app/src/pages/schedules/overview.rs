use leptos::prelude::*;
use model::{RangeView, Role, ScheduleView, Tick};

use super::ranges;
use crate::{
    components::{
        dialog::ViewButton,
        layout::{Column, Empty, Table},
        listing::{Listing, search_form},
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

/// `schedules` are sorted by id.
pub fn content(schedules: &[ScheduleView], ranges: &[RangeView], listing: &Listing) -> AnyView {
    const EXAMPLE: &str = "schedule: { cron: \"30 2 * * *\", timezone: Europe/Paris }";
    let (search, here) = (listing.search, listing.address());
    let found = schedules.iter().filter(|it| matches(it, search));
    let (shown, pager) = listing.page(found, |it| &it.id);
    let list = if schedules.is_empty() {
        view! {
            <Empty title="No schedules yet">
                <p>"Press New schedule, or put one in a workflow's file and deploy it."</p>
                <pre>{EXAMPLE}</pre>
            </Empty>
        }
        .into_any()
    } else if shown.is_empty() {
        view! { <Empty title="No schedule matches"><p>"Search by name or time, or for \"paused\"."</p></Empty> }
            .into_any()
    } else {
        let rows = shown.iter().map(|it| row(it, &here)).collect();
        view! { <Table label="Schedules" columns=COLUMNS rows /> }.into_any()
    };
    let dialog = |word| here.clone().with("dialog", word);
    view! {
        <header class="heading">
            <h1>"Schedules"</h1>
            <div class="actions">
                {search_form(&listing.whole, search, "Name, time or paused", None)}
                <ViewButton to=dialog("range") label="Start past dates" needs=Role::Operator />
                <ViewButton to=dialog("new") label="New schedule" needs=Role::Deployer class="button primary" />
            </div>
        </header>
        <div class="stack">
            {ranges::panel(ranges, true, &here)}
            <div id="schedules" class="panel">{list}</div>
            {pager}
            {ranges::panel(ranges, false, &here)}
        </div>
    }
    .into_any()
}

/// Why it starts nothing, if so.
fn standstill(schedule: &ScheduleView) -> Option<&'static str> {
    let paused = schedule.paused_by.as_ref().map(|_| "paused");
    paused.or(schedule.problem.as_ref().map(|_| "cannot_start"))
}

fn matches(schedule: &ScheduleView, search: &str) -> bool {
    let when = schedule.spec.summary();
    // The parts of a cron pattern mean nothing one by one.
    if search.contains('*') {
        return when.starts_with(search.trim());
    }
    let next = schedule.next.first().map_or("", |time| &time.local);
    let next = standstill(schedule).unwrap_or(next);
    model::has_words(&[&schedule.id, &when, next], search)
}

fn row(schedule: &ScheduleView, list: &Link) -> AnyView {
    let id = &schedule.id;
    let origin = schedule
        .from_file
        .then(|| view! { <span class="flag">"file"</span> });
    let next = match standstill(schedule) {
        Some(word) => view! { <State word /> }.into_any(),
        None => {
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
            <td class="corner buttons">{pause_button(schedule, list.clone(), "button small")}</td>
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
