//! One service, with its figures and its switch.

use leptos::prelude::*;
use model::{ServiceName, ServiceView, Severity, grouped};

use crate::{
    components::{
        dialog::ViewButton,
        layout::{Facts, fact},
        services::by_whom,
        status::{Notice, State, capitalized},
        time::Time,
    },
    web::{context::may_administer, link::Link},
};

pub fn view(service: &ServiceView) -> AnyView {
    let (name, title) = (service.name, capitalized(service.name.noun()));
    let notice = match (&service.disabled, &service.problem) {
        (Some(off), _) => Some((
            Severity::Warning,
            format!("Disabled {}. {}", by_whom(off), name.rule()),
        )),
        (None, problem) => problem.clone().map(|text| (Severity::Error, text)),
    };
    let notice = notice.map(|(severity, text)| view! { <Notice severity text /> }.into_any());
    let figures = service.figures.iter();
    let figures = figures.map(|it| fact(capitalized(&it.name), grouped(it.value)));
    let figures = Vec::from_iter(figures);
    let next = service.next_at.map(|at| match name {
        ServiceName::Scheduler => fact("Next tick", view! { <Time at /> }),
        _ => fact("Next try", view! { <Time at /> }),
    });
    let properties = service.properties.iter();
    let properties = properties.map(|it| fact(&it.label, it.value.clone()));
    let facts = next.into_iter().chain(properties).collect();
    view! {
        <section id=format!("service-{name}") class="panel service" aria-label=title.clone()>
            <header>
                <h2>{title.clone()}</h2>
                <State word=service.state.as_str() />
                {may_administer().then(|| switch(service))}
            </header>
            <p class="muted">{name.job()}</p>
            {notice}
            <dl class="service-figures">{figures}</dl>
            <Facts facts />
        </section>
    }
    .into_any()
}

fn switch(service: &ServiceView) -> AnyView {
    let (name, about) = (service.name, format!("the {}", service.name.noun()));
    if service.disabled.is_none() {
        let to = Link::services().with("disable", name);
        return view! { <ViewButton to label="Disable" about class="button small" /> }.into_any();
    }
    view! {
        <form method="post" action=Link::services().with("enable", name).href()>
            <button class="button primary small" aria-label=format!("Enable {about}")>"Enable"</button>
        </form>
    }
    .into_any()
}
