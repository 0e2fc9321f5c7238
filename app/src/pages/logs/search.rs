//! What Logs and the audit trail share: the filter in the address, its form, and the pages.

use leptos::prelude::*;
use model::{Error, EventFilter, EventPage, Result, Severity, Since};

use crate::{
    components::{
        field::{hidden, options_of},
        layout::Pager,
        status::Notice,
        time::{self, shown},
    },
    web::{draft::Draft, link::Link},
};

const TIME_ADVICE: &str = "Write it as 30m, 12h, 2d, 2027-01-31 or 2027-01-31 02:00.";

pub struct Search {
    page: Link,
    pub filter: EventFilter,
    /// `since` and `until` as they were typed, which may be in the user's zone.
    times: [String; 2],
    /// What is wrong with a typed time. The search runs without it.
    problem: Option<String>,
}

fn moment(text: &str) -> Option<Since> {
    Since::typed(text, &time::zone()).ok()
}

impl Search {
    pub fn parse(page: Link, query: &Draft) -> Result<Self> {
        let text = |name| {
            query
                .filled(name)
                .map(|it| it.trim().to_owned())
                .filter(|it| !it.is_empty())
        };
        let times = ["since", "until"].map(|name| text(name).unwrap_or_default());
        let unreadable = times
            .iter()
            .find(|it| !it.is_empty() && moment(it).is_none());
        if times
            .iter()
            .any(|it| it.len() > EventFilter::MAX_TEXT_BYTES)
        {
            return Err(Error::in_field("since", TIME_ADVICE));
        }
        let filter = EventFilter {
            kind: query.parse("kind", "Choose domain, instance, task or user.")?,
            severity: query.parse("severity", "Choose info, warning or error.")?,
            since: moment(&times[0]),
            until: moment(&times[1]),
            node: text("node"),
            workflow: text("workflow"),
            instance: query.parse("instance", "That is not an instance's id.")?,
            text: text("text"),
            user: text("user"),
            command: text("command"),
            subject: text("subject"),
            starts: query.parse("starts", "Choose true or false.")?,
            cursor: query.parse("cursor", "That is not an event's id.")?,
            ..EventFilter::default()
        };
        Ok(Self {
            page,
            filter,
            problem: unreadable
                .map(|it| format!("“{it}” is not a time, so it is left out. {TIME_ADVICE}")),
            times,
        })
    }

    fn pairs(&self, filter: &EventFilter) -> Vec<(&'static str, String)> {
        let mut pairs = filter.pairs();
        pairs.retain(|(name, _)| !matches!(*name, "since" | "until"));
        let times = ["since", "until"].into_iter().zip(self.times.clone());
        pairs.extend(times.filter(|(_, text)| !text.is_empty()));
        pairs
    }

    /// This page with another filter, and the same times.
    pub fn link_to(&self, filter: &EventFilter) -> Link {
        self.page.clone().with_all(self.pairs(filter))
    }

    pub fn link(&self) -> Link {
        self.link_to(&self.filter)
    }

    fn value(&self, name: &str) -> String {
        let mut pairs = self.pairs(&self.filter).into_iter();
        pairs
            .find(|it| it.0 == name)
            .map(|it| it.1)
            .unwrap_or_default()
    }

    pub fn select(
        &self,
        name: &'static str,
        label: &'static str,
        options: &[(&str, &str)],
    ) -> Control {
        let (chosen, mut options) = (self.value(name), options.to_vec());
        if options.iter().all(|(value, _)| *value != chosen) {
            options.push((&chosen, &chosen));
        }
        let select = view! {
            <select id=format!("filter-{name}") name=name aria-label=label>{options_of(&options, &chosen)}</select>
        };
        Control(name, select.into_any())
    }

    pub fn one_of(
        &self,
        name: &'static str,
        label: &'static str,
        any: &str,
        values: &[String],
    ) -> Control {
        let values = values.iter().map(|it| (it.as_str(), it.as_str()));
        self.select(
            name,
            label,
            &Vec::from_iter([("", any)].into_iter().chain(values)),
        )
    }

    pub fn input(
        &self,
        name: &'static str,
        label: &'static str,
        placeholder: &'static str,
    ) -> Control {
        let input = view! {
            <input
                id=format!("filter-{name}")
                type=if name == "text" { "search" } else { "text" }
                name=name
                value=self.value(name)
                aria-label=label
                placeholder=placeholder
                maxlength="120"
                autocapitalize="none"
                spellcheck="false"
            />
        };
        Control(name, input.into_any())
    }

    /// Adds the controls that both pages have. The rest of the filter is carried along unseen.
    pub fn form(&self, own: Vec<Control>) -> AnyView {
        let mut controls = vec![self.input("text", "Search", "Search")];
        controls.extend(own);
        controls.extend([
            self.select(
                "starts",
                "Starts",
                &[("", "With starts"), ("false", "Without starts")],
            ),
            self.input("since", "From", "From: 12h, a date"),
            self.input("until", "To", "To: now"),
        ]);
        let pairs = self.pairs(&self.filter.at(None));
        let unseen = pairs
            .iter()
            .filter(|(name, _)| controls.iter().all(|it| it.0 != *name));
        let unseen = Vec::from_iter(unseen.map(|(name, value)| hidden(name, value)));
        let is_filtered = pairs.iter().any(|(name, _)| *name != "kind");
        let bare = self.page.clone().with_some("kind", self.filter.kind);
        let clear = is_filtered.then(|| view! { <a id="clear" href=bare.href()>"Clear"</a> });
        let problem = self.problem.clone();
        view! {
            <form id="event-filters" role="search" method="get" action=self.page.path()>
                {Vec::from_iter(controls.into_iter().map(|it| it.1))}
                <button id="filter" class="button" data-press-on-change>"Filter"</button>
                {clear} {unseen}
            </form>
            {problem.map(|text| view! { <Notice severity=Severity::Error text /> })}
        }
        .into_any()
    }

    pub fn pager(&self, page: &EventPage) -> AnyView {
        let to = |cursor| self.link_to(&self.filter.at(cursor));
        let first = self.filter.cursor.map(|_| ("Newest", to(None)));
        let label = page.searched_to.map_or("Older", |_| "Look further");
        let next = page.next.map(|next| (label, to(Some(next))));
        let bound = page.searched_to.map(|at| {
            let text = format!(
                "This search looked back as far as {}. There may be older matches.",
                shown(at)
            );
            view! { <Notice severity=Severity::Info text /> }
        });
        view! { {bound} <Pager first next /> }.into_any()
    }
}

/// A field of the form, with its name.
pub struct Control(&'static str, AnyView);
