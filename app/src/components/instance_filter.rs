//! Which instances a page of Monitor is about, as its address says.

use leptos::prelude::*;
use model::{
    ConnectionView, Error, FailureClass, InstanceFilter, InstanceId, InstanceState, Result,
    WorkflowView,
};

use super::field::{hidden, options_of};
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
    /// All but the states.
    pub rest: InstanceFilter,
}

impl Filter {
    pub fn parse(query: &Draft) -> Result<Self> {
        let mut rest = InstanceFilter::default();
        for name in [
            "workflow",
            "since",
            "class",
            "connection",
            "cause",
            "cursor",
        ] {
            rest.set(name, query.get(name))?;
        }
        let states = query
            .filled("state")
            .map_or(Ok(States::All), States::parse)?;
        Ok(Self { states, rest })
    }

    pub fn request(&self) -> InstanceFilter {
        InstanceFilter {
            states: self.states.members(),
            ..self.rest.clone()
        }
    }

    pub fn on(&self, page: Link) -> Link {
        page.with_some("state", self.state_word())
            .with_all(self.rest.pairs())
    }

    pub fn link(&self) -> Link {
        self.on(Link::monitor())
    }

    pub fn at(&self, cursor: Option<InstanceId>) -> Self {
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
    view! {
        <form class="actions filters" role="search" method="get" action=page.path()>
            {filter.state_word().map(|word| hidden("state", word))} {cause} {fields}
            <button class="button" data-press-on-change>"Filter"</button>
        </form>
    }
    .into_any()
}
