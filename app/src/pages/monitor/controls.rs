//! Above and below the list: its search, its order, and what it left out.

use leptos::prelude::*;
use model::{InstanceList, InstanceSort, LIST_WINDOW, Measure, grouped};

use crate::{
    components::{
        field::hidden, instance_filter::Filter, layout::Pager, period::time_field,
        status::capitalized, time::shown,
    },
    web::link::Link,
};

pub fn search(filter: &Filter) -> AnyView {
    let link = filter.at(None).link();
    let others = link
        .query()
        .iter()
        .filter(|(name, _)| !["search", "from", "to"].contains(name));
    let others = others
        .map(|(name, value)| hidden(name, value))
        .collect_view();
    let rest = &filter.rest;
    view! {
        <form id="search" class="toolbar" role="search" method="get" action=link.path()>
            {others}
            <input
                type="search"
                name="search"
                value=rest.search.clone().unwrap_or_default()
                maxlength=model::MAX_SEARCH_CHARS.to_string()
                aria-label="Search instances"
                placeholder="Id, workflow, parameter or error"
            />
            {time_field("from", "From", rest.from.as_ref())}
            {time_field("to", "To", rest.to.as_ref())}
            <button class="button">"Search"</button>
            <a class="button" download="" href=filter.at(None).on(Link::monitor().below("instances.csv")).href()>
                "Export CSV"
            </a>
        </form>
        {from_a_figure(filter)}
    }
    .into_any()
}

/// The filters that come with a bar or a report's row, and have no field.
fn from_a_figure(filter: &Filter) -> Option<AnyView> {
    let took = filter
        .rest
        .took
        .map(|band| format!("Duration: {}", band.label()));
    let had = filter.rest.had.as_ref().map(|had| {
        let what = match had.measure {
            Measure::Repair => "Recovered".to_owned(),
            Measure::Saving => "Work saved".to_owned(),
            measure => capitalized(measure.as_str()),
        };
        format!("{what}: {}", had.subject.replace('/', ", "))
    });
    let text = Vec::from_iter(took.into_iter().chain(had)).join(" · ");
    let mut wider = filter.at(None);
    (wider.rest.took, wider.rest.had) = (None, None);
    (!text.is_empty()).then(|| {
        view! {
            <p id="narrowed" class="narrowed">
                <b>{text}</b> <a href=wider.link().href()>"Remove this filter"</a>
            </p>
        }
        .into_any()
    })
}

/// A column's heading. A press gives its first order, and another press its second.
pub fn sorting(
    filter: &Filter,
    title: &'static str,
    [first, second]: [InstanceSort; 2],
) -> AnyView {
    let sort = filter.rest.sort;
    let direction = if sort.is_descending() {
        "descending"
    } else {
        "ascending"
    };
    let direction = [first, second].contains(&sort).then_some(direction);
    let mut sorted = filter.at(None);
    sorted.rest.sort = if sort == first { second } else { first };
    let class = (first == InstanceSort::Longest).then_some("number");
    view! {
        <th scope="col" class=class aria-sort=direction><a href=sorted.link().href()>{title}</a></th>
    }
    .into_any()
}

pub fn pages(filter: &Filter, list: &InstanceList) -> AnyView {
    let (sort, window) = (filter.rest.sort, grouped(LIST_WINDOW.into()));
    let bound = list.looked_until.map(|until| {
        let until = shown(until);
        let text = match sort.is_by_start() {
            true => format!("A search looks at {window} instances at a time, and this one reached {until}."),
            false => format!("This order covers only the newest {window} instances, back to {until}."),
        };
        view! {
            <p id="bound" class="muted" role="status">
                {text} " Choose a state, a workflow or a time to reach further. The export has all that match."
            </p>
        }
    });
    let (first, next) = match sort {
        _ if sort.is_by_start() && bound.is_some() => ("First", "Search further"),
        InstanceSort::Newest => ("Newest", "Older"),
        InstanceSort::Oldest => ("Oldest", "Newer"),
        _ => ("First", "Next"),
    };
    let first = (filter.rest.cursor.as_ref()).map(|_| (first, filter.at(None).link()));
    let next = (list.next.clone()).map(|cursor| (next, filter.at(Some(cursor)).link()));
    view! { {bound} <Pager first next /> }.into_any()
}
