//! Which instances are wanted, in the same words in the console, the API and the command line.

use std::{collections::BTreeMap, fmt, ops::Range, str::FromStr};

use serde::{Deserialize, Serialize};

use crate::{
    CauseId, DurationBand, Error, FailureClass, Had, InstanceId, InstanceSort, InstanceState,
    ListCursor, MAX_SEARCH_CHARS, Result, Since, Timestamp,
};

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct InstanceFilter {
    pub workflow: Option<String>,
    /// Any of these. Empty is every state.
    pub states: Vec<InstanceState>,
    pub trouble: TroubleFilter,
    /// Created from then and before `to`. With `had`, they are about that, in whole hours.
    pub from: Option<Since>,
    pub to: Option<Since>,
    pub took: Option<DurationBand>,
    pub had: Option<Had>,
    /// An id, or a part of the workflow's name, a parameter or an error.
    pub search: Option<String>,
    pub sort: InstanceSort,
    pub limit: Option<u32>,
    /// The `next` of the page before.
    pub cursor: Option<ListCursor>,
}

/// Narrows a list by when, and by what went wrong.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct TroubleFilter {
    /// Created since then, or stopped by a failure or a cancel since then.
    pub since: Option<Since>,
    pub class: Option<FailureClass>,
    /// The one that it failed on, or that its unfinished task uses.
    pub connection: Option<String>,
    pub cause: Option<CauseId>,
}

impl InstanceFilter {
    /// Sets a field by its name in addresses and in the API. Empty text sets nothing.
    pub fn set(&mut self, name: &str, text: &str) -> Result<()> {
        fn parsed<T: FromStr<Err: fmt::Display>>(name: &str, text: &str) -> Result<T> {
            text.parse()
                .map_err(|why| Error::in_field(name, format!("{why}.")))
        }
        let text = if name == "search" { text.trim() } else { text };
        match name {
            _ if text.is_empty() => {}
            _ if text.contains('\0') => return Err(Error::in_field(name, "It holds a NUL.")),
            "workflow" => self.workflow = Some(text.to_owned()),
            "state" => {
                let states = text.split(',').map(|it| parsed::<InstanceState>(name, it));
                self.states = states.collect::<Result<_>>()?;
            }
            "since" => self.trouble.since = Some(parsed(name, text)?),
            "class" => self.trouble.class = Some(parsed(name, text)?),
            "connection" => self.trouble.connection = Some(text.to_owned()),
            "cause" => self.trouble.cause = Some(parsed(name, text)?),
            "from" => self.from = Some(parsed(name, text)?),
            "to" => self.to = Some(parsed(name, text)?),
            "took" => self.took = Some(parsed(name, text)?),
            "had" => self.had = Some(parsed(name, text)?),
            "search" if text.chars().count() > MAX_SEARCH_CHARS => {
                let message = format!("Give up to {MAX_SEARCH_CHARS} characters.");
                return Err(Error::in_field(name, message));
            }
            "search" => self.search = Some(text.to_owned()),
            "sort" => self.sort = parsed(name, text)?,
            "limit" => self.limit = Some(parsed(name, text)?),
            "cursor" => self.cursor = Some(parsed(name, text)?),
            _ => {
                let known = "workflow, state, since, class, connection, cause, from, to, took, had, search, \
                             sort, limit and cursor";
                return Err(Error::in_field(
                    name,
                    format!("unknown field: the filters are {known}."),
                ));
            }
        }
        Ok(())
    }

    /// The instance that is searched for by its id.
    pub fn id(&self) -> Option<InstanceId> {
        self.search.as_ref()?.trim().parse().ok()
    }

    /// What is searched for, unless that is an id.
    pub fn text(&self) -> Option<&str> {
        self.search.as_deref().filter(|_| self.id().is_none())
    }

    /// The fields that are set, as [`set`](Self::set) takes them.
    pub fn pairs(&self) -> Vec<(&'static str, String)> {
        let states: Vec<_> = self.states.iter().map(|it| it.as_str()).collect();
        let trouble = self.trouble.clone();
        let fields = [
            ("state", (!states.is_empty()).then(|| states.join(","))),
            ("since", trouble.since.map(String::from)),
            ("class", trouble.class.map(|it| it.to_string())),
            ("connection", trouble.connection),
            ("cause", trouble.cause.map(String::from)),
            ("workflow", self.workflow.clone()),
            ("from", self.from.clone().map(String::from)),
            ("to", self.to.clone().map(String::from)),
            ("took", self.took.map(|it| it.to_string())),
            ("had", self.had.as_ref().map(|it| it.to_string())),
            ("search", self.search.clone()),
            (
                "sort",
                (self.sort != InstanceSort::Newest).then(|| self.sort.to_string()),
            ),
            ("limit", self.limit.map(|it| it.to_string())),
            ("cursor", self.cursor.clone().map(String::from)),
        ];
        let fields = fields.into_iter();
        fields
            .filter_map(|(name, text)| Some((name, text?)))
            .collect()
    }

    /// As a reply gives it.
    pub fn fields(&self) -> BTreeMap<String, String> {
        let own = |(name, text): (&str, String)| (name.to_owned(), text);
        self.pairs().into_iter().map(own).collect()
    }

    pub fn during(times: Range<Timestamp>, workflow: Option<&str>) -> Self {
        Self {
            workflow: workflow.map(str::to_owned),
            from: Some(times.start.into()),
            to: Some(times.end.into()),
            ..Self::default()
        }
    }
}
