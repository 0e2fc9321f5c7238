//! The instance's events, mails and details.

use leptos::prelude::*;
use model::{EventView, InstanceId, InstanceView, MailView, Timestamp, grouped};

use super::Selection;
use crate::{
    components::{
        layout::{Facts, Panel, fact},
        mail::MailEntry,
        status::capitalized,
        time::Time,
    },
    web::link::Link,
};

pub fn events(id: InstanceId, events: &[EventView], selection: &Selection) -> AnyView {
    let (events, earlier) = selection.recent(events, id);
    let entry = |event: &EventView| {
        let severity = event.severity.as_str();
        view! {
            <li class="event">
                <span data-icon=severity role="img" aria-label=severity></span>
                <Time at=event.at />
                <p>{event.message.clone()}</p>
            </li>
        }
    };
    let list = if events.is_empty() {
        view! { <p class="padded muted">"Nothing has stopped or restarted this instance."</p> }
            .into_any()
    } else {
        view! { <ol class="entries">{events.iter().map(entry).collect_view()}</ol> }.into_any()
    };
    view! { <Panel id="events" title="Events">{earlier} {list}</Panel> }.into_any()
}

pub fn mails(id: InstanceId, mails: &[MailView], selection: &Selection) -> Option<AnyView> {
    let (mails, earlier) = selection.recent(mails, id);
    let entry = |mail: &MailView| {
        let shared = mail.instance.filter(|other| *other != id).map(|other| {
            let href = Link::instance(other).href();
            view! { <a class="shared" href=href>"One mail for the outage"</a> }
        });
        view! { <MailEntry mail>{shared}</MailEntry> }.into_any()
    };
    let entries: Vec<_> = mails.iter().map(entry).collect();
    (!entries.is_empty()).then(|| {
        view! { <Panel id="mails" title="Mail">{earlier} <ul class="entries">{entries}</ul></Panel> }
            .into_any()
    })
}

pub fn details(instance: &InstanceView) -> AnyView {
    let time = |label, at: Option<Timestamp>| at.map(|at| fact(label, view! { <Time at /> }));
    let name = &instance.workflow;
    let mut facts = vec![
        fact(
            "Workflow",
            view! { <a href=Link::workflow(name).href()>{name.clone()}</a> },
        ),
        fact("Version", instance.version.to_string()),
        fact("Business date", instance.date.to_string()),
        fact("Recovery", capitalized(instance.recovery.as_str())),
        fact("Recoveries", grouped(instance.recoveries.into())),
        fact("Started by", instance.started_by.clone()),
    ];
    facts.extend(time("Scheduled", instance.scheduled_at));
    facts.extend(time("Created", Some(instance.created_at)));
    facts.extend(time("Started", instance.started_at));
    facts.extend(time("Time limit", instance.deadline));
    facts.extend(time("Ended", instance.ended_at));

    let parameter =
        |(name, value): (&String, &String)| fact(name, view! { <code>{value.clone()}</code> });
    let parameters: Vec<_> = instance.params.iter().map(parameter).collect();
    let parameters = (!parameters.is_empty()).then(|| {
        view! { <Panel id="parameters" title="Parameters"><Facts facts=parameters /></Panel> }
    });
    let more = crate::pages::logs::links_of_instance(instance.id);
    view! { <Panel id="details" title="Details"><Facts facts /> {more}</Panel> {parameters} }
        .into_any()
}
