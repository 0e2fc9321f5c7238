//! The search box and the pages of a list that is sorted by name.

use leptos::prelude::*;

use super::layout::Pager;
use crate::web::link::Link;

const PAGE_SIZE: usize = 100;

pub struct Listing<'a> {
    /// The whole list, before any search.
    pub whole: Link,
    pub search: &'a str,
    /// The last name on the page before.
    pub after: &'a str,
}

impl Listing<'_> {
    fn first_page(&self) -> Link {
        let search = Some(self.search).filter(|it| !it.is_empty());
        self.whole.clone().with_some("search", search)
    }

    pub fn address(&self) -> Link {
        let after = Some(self.after).filter(|it| !it.is_empty());
        self.first_page().with_some("after", after)
    }

    /// This page of what the search found, and the links to other pages.
    pub fn page<'t, T>(
        &self,
        found: impl Iterator<Item = &'t T>,
        name: fn(&T) -> &str,
    ) -> (Vec<&'t T>, AnyView) {
        let mut rest = found.filter(|it| name(it) > self.after);
        let shown: Vec<_> = rest.by_ref().take(PAGE_SIZE).collect();
        let last = rest.next().and(shown.last());
        let next = last.map(|last| ("Next", self.first_page().with("after", name(last))));
        let first = (!self.after.is_empty()).then(|| ("First", self.first_page()));
        (shown, view! { <Pager first next /> }.into_any())
    }
}

/// `kept` is a hidden field that the search leaves as it is.
pub fn search_form(
    list: &Link,
    search: &str,
    label: &'static str,
    kept: Option<AnyView>,
) -> AnyView {
    view! {
        <form class="actions" role="search" method="get" action=list.path()>
            {kept}
            <input type="search" name="search" value=search.to_owned() placeholder=label aria-label=label />
            <button class="button">"Search"</button>
        </form>
    }
    .into_any()
}
