//! Which instances a page of Monitor is about, as its address says.

use leptos::prelude::*;
use model::{
    ConnectionView, Error, FailureClass, InstanceFilter, InstanceState, ListCursor, Result,
    WorkflowView,
};

use super::{
    field::{hidden, options_of},
    period::typed_time,
};
use crate::web::{draft::Draft, link::Link};

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum States {
    #[default]
    All,
    Live,
    Stopped,
    One(InstanceState),
}

impl States {
    pub const GROUPS: [Self; 3] = [Self::All, Self::Live, Self::Stopped];

    pub fn word(self) -> &'static str {
        match self {
            Self::All => "all",
            Self::Live => "live",
            Self::Stopped => "stopped",
            Self::One(state) => state.as_str(),
        }
    }

    fn parse(word: &str) -> Result<Self> {
        match Self::GROUPS.into_iter().find(|group| group.word() == word) {
            Some(group) => Ok(group),
            None => (word.parse().map(Self::One))
                .map_err(|unknown| Error::in_field("state", format!("{unknown}."))),
        }
    }

    /// Empty is every state, as in [`InstanceFilter`].
    fn members(self) -> Vec<InstanceState> {
        let is_member = |state: &InstanceState| match self {
            Self::All => false,
            Self::Live => state.is_live(),
            Self::Stopped => state.is_stopped(),
            Self::One(one) => one == *state,
        };
        InstanceState::ALL
            .iter()
            .copied()
            .filter(is_member)
            .collect()
    }
}

#[derive(Clone, Default)]
pub struct Filter {
    pub states: States,
    /// Its states are read only while `states` is all of them.
    pub rest: InstanceFilter,
}

impl Filter {
    pub fn parse(query: &Draft) -> Result<Self> {
        let mut rest = InstanceFilter::default();
        for name in [
            "workflow",
            "class",
            "connection",
            "cause",
            "took",
            "had",
            "search",
            "sort",
            "cursor",
        ] {
            rest.set(name, query.get(name))?;
        }
        rest.trouble.since = typed_time(query, "since")?;
        (rest.from, rest.to) = (typed_time(query, "from")?, typed_time(query, "to")?);
        if let [Some(from), Some(to)] = [&rest.from, &rest.to].map(|it| it.as_ref()?.fixed())
            && from > to
        {
            return Err(Error::in_field(
                "to",
                "To is before From. Give a later time.",
            ));
        }
        let states = match query.filled("state") {
            Some(several) if several.contains(',') => {
                rest.set("state", several)?;
                States::All
            }
            word => word.map_or(Ok(States::All), States::parse)?,
        };
        Ok(Self { states, rest })
    }

    pub fn of(mut rest: InstanceFilter) -> Self {
        let states = match rest.states[..] {
            [one] => States::One(one),
            _ => States::All,
        };
        rest.states.retain(|_| states == States::All);
        Self { states, rest }
    }

    pub fn request(&self) -> InstanceFilter {
        let mut request = self.rest.clone();
        if self.states != States::All {
            request.states = self.states.members();
        }
        request
    }

    pub fn on(&self, page: Link) -> Link {
        let mut pairs = self.rest.pairs();
        pairs.retain(|(name, _)| *name != "state" || self.states == States::All);
        page.with_some("state", self.state_word()).with_all(pairs)
    }

    pub fn link(&self) -> Link {
        self.on(Link::monitor())
    }

    pub fn at(&self, cursor: Option<ListCursor>) -> Self {
        let mut moved = self.clone();
        moved.rest.cursor = cursor;
        moved
    }

    fn state_word(&self) -> Option<&'static str> {
        (self.states != States::All).then(|| self.states.word())
    }
}

pub fn class_name(class: FailureClass) -> &'static str {
    class.label().trim_start_matches("On ")
}

#[component]
pub fn FilterForm<'a>(
    page: Link,
    filter: &'a Filter,
    workflows: &'a [WorkflowView],
    connections: &'a [ConnectionView],
) -> AnyView {
    let pairs = filter.rest.pairs();
    let select = |name: &'static str, label: &'static str, any, rest: Vec<(&str, &str)>| {
        let chosen = pairs
            .iter()
            .find(|it| it.0 == name)
            .map_or("", |it| it.1.as_str());
        let mut options = [vec![("", any)], rest].concat();
        if options.iter().all(|(value, _)| *value != chosen) {
            options.push((chosen, chosen));
        }
        view! { <select name=name aria-label=label>{options_of(&options, chosen)}</select> }
            .into_any()
    };
    let times = vec![
        ("1h", "Last hour"),
        ("12h", "Last 12 hours"),
        ("1d", "Last day"),
        ("7d", "Last 7 days"),
    ];
    let classes = FailureClass::ALL
        .iter()
        .map(|it| (it.as_str(), class_name(*it)));
    let connections = connections
        .iter()
        .map(|it| (it.name.as_str(), it.name.as_str()));
    let workflows = workflows
        .iter()
        .map(|it| (it.name.as_str(), it.name.as_str()));
    let cause = filter.rest.trouble.cause.map(String::from);
    let cause = cause.map(|id| select("cause", "Cause", "Any cause", vec![(&id, "One cause")]));
    let fields = vec![
        select("since", "Since", "Any time", times),
        select("class", "Failure class", "Any failure", classes.collect()),
        select(
            "connection",
            "Connection",
            "Any connection",
            connections.collect(),
        ),
        select("workflow", "Workflow", "All workflows", workflows.collect()),
    ];
    let link = filter.at(None).link();
    // The list has a search of its own.
    let role = (page.path() != link.path()).then_some("search");
    let has_field = |name| ["cause", "since", "class", "connection", "workflow"].contains(name);
    let others = link.query().iter().filter(|(name, _)| !has_field(name));
    view! {
        <form class="actions filters" role=role method="get" action=page.path()>
            {others.map(|(name, value)| hidden(name, value)).collect_view()} {cause} {fields}
            <button class="button" data-press-on-change>"Filter"</button>
        </form>
    }
    .into_any()
}
