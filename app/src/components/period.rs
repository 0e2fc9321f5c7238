//! The time and the workflow that a summary or a report is about, as its address says.

use std::collections::BTreeMap;

use leptos::prelude::*;
use model::{Error, InstanceFilter, Result, Since, StatisticsQuery, Timestamp, WorkflowView};

use super::{
    field::{hidden, options_of},
    instance_filter::Filter,
    layout::Switch,
    time::{shown, zone},
};
use crate::web::{draft::Draft, link::Link};

const PRESETS: [(&str, &str); 5] = [
    ("6h", "6 hours"),
    ("24h", "24 hours"),
    ("7d", "7 days"),
    ("30d", "30 days"),
    ("90d", "90 days"),
];

/// A date or a time without a zone is in the user's.
pub fn typed_time(query: &Draft, name: &str) -> Result<Option<Since>> {
    let read = |text| Since::typed(text, &zone());
    let time = query.filled(name).map(read).transpose();
    time.map_err(|advice| Error::in_field(name, format!("{advice}.")))
}

pub fn time_field(name: &'static str, label: &'static str, time: Option<&Since>) -> AnyView {
    let (kind, value) = match time.map(|it| it.fixed().ok_or(it)) {
        None => ("datetime-local", String::new()),
        Some(Ok(at)) => ("datetime-local", local(at, "%Y-%m-%dT%H:%M")),
        Some(Err(ago)) => ("text", ago.to_string()),
    };
    view! { <label class="time-field"><span>{label}</span><input type=kind name=name value=value /></label> }
        .into_any()
}

pub fn local(at: Timestamp, format: &str) -> String {
    at.to_zoned_datetime(zone()).strftime(format).to_string()
}

/// The list that a reply's filter stands for.
pub fn list_of(fields: &BTreeMap<String, String>) -> Link {
    let mut request = InstanceFilter::default();
    let read = fields
        .iter()
        .try_for_each(|(name, text)| request.set(name, text));
    read.map_or_else(|_| Link::monitor(), |()| Filter::of(request).link())
}

#[derive(Clone)]
pub struct Scope(pub StatisticsQuery);

impl Scope {
    pub fn parse(query: &Draft, usual: &str) -> Result<Self> {
        let (from, to) = (typed_time(query, "from")?, typed_time(query, "to")?);
        let usual = usual.parse().ok().filter(|_| to.is_none());
        Ok(Self(StatisticsQuery {
            from: from.or(usual),
            to,
            workflow: query.filled("workflow").map(str::to_owned),
        }))
    }

    pub fn on(&self, page: Link) -> Link {
        page.with_some("from", self.0.from.as_ref())
            .with_some("to", self.0.to.as_ref())
            .with_some("workflow", self.0.workflow.as_ref())
    }

    pub fn workflow_form(&self, page: Link, workflows: &[WorkflowView]) -> AnyView {
        let chosen = self.0.workflow.as_deref().unwrap_or_default();
        let names = workflows
            .iter()
            .map(|it| (it.name.as_str(), it.name.as_str()));
        let mut options: Vec<_> = [("", "All workflows")].into_iter().chain(names).collect();
        if options.iter().all(|(value, _)| *value != chosen) {
            options.push((chosen, chosen));
        }
        let link = self.on(page);
        let times = link.query().iter().filter(|(name, _)| *name != "workflow");
        view! {
            <form class="actions filters" method="get" action=link.path()>
                {times.map(|(name, value)| hidden(name, value)).collect_view()}
                <select name="workflow" aria-label="Workflow">{options_of(&options, chosen)}</select>
                <button class="button" data-press-on-change>"Filter"</button>
            </form>
        }
        .into_any()
    }

    /// `times` are those that the figures cover.
    pub fn time_form(&self, page: Link, times: [Timestamp; 2], is_current: bool) -> AnyView {
        let preset = |(from, label): (&str, &str)| {
            let preset = Self(StatisticsQuery {
                from: from.parse().ok(),
                to: None,
                ..self.0.clone()
            });
            (
                label.to_owned(),
                preset.on(page.clone()),
                preset.0 == self.0,
            )
        };
        let [from, to] = times.map(Since::from);
        let counting = (!is_current).then_some(" Some instances are still being counted.");
        view! {
            <div id="period" class="toolbar">
                <Switch label="Time" views=PRESETS.map(preset).to_vec() />
                <form class="toolbar" method="get" action=page.path()>
                    {self.0.workflow.as_ref().map(|name| hidden("workflow", name))}
                    {time_field("from", "From", Some(&from))}
                    {time_field("to", "To", Some(&to))}
                    <button class="button">"Show"</button>
                </form>
            </div>
            <p id="covered" class="muted">{format!("From {} to {}.", shown(times[0]), shown(times[1]))} {counting}</p>
        }
        .into_any()
    }
}
