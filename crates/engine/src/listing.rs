//! The pages of the list of instances, with its search for text and its orders.

use model::{
    Error, InstanceFilter, InstanceId, InstanceList, InstanceSort, InstanceView, LIST_WINDOW,
    ListCursor, MAX_PAGE_SIZE, Result,
};

use crate::Engine;

/// It reads the view, so that no search can tell what a hidden secret is.
fn holds(instance: &InstanceView, lower_case: &str) -> bool {
    let params = instance.params.iter();
    let params = params.map(|(name, value)| format!("{name}={value}"));
    let errors = instance.attempts.iter().filter_map(|it| it.error.clone());
    let mut texts = params.chain(errors).chain([instance.workflow.clone()]);
    texts.any(|text| text.to_lowercase().contains(lower_case))
}

impl Engine {
    pub async fn list(&self, filter: &InstanceFilter, limit: u32) -> Result<InstanceList> {
        let has_place = |cursor: &ListCursor| cursor.place.is_some();
        if filter.cursor.as_ref().map(has_place) == Some(filter.sort.is_by_start()) {
            let message = "It belongs to another order. Leave it out for the first page.";
            return Err(Error::in_field("cursor", message));
        }
        if filter.text().is_some() || !filter.sort.is_by_start() {
            return self.list_in_window(filter, limit).await;
        }
        let mut found = self.store.search(&self.search(filter, limit + 1)).await?;
        if filter.sort == InstanceSort::Oldest {
            found.reverse();
        }
        let mut items = Vec::new();
        for stored in found.iter().take(limit as usize) {
            items.push(self.view(&stored.instance).await?);
        }
        let last = items.last().filter(|_| found.len() > items.len());
        Ok(InstanceList {
            next: last.map(|last| last.id.into()),
            items,
            looked_until: None,
        })
    }

    async fn list_in_window(&self, filter: &InstanceFilter, limit: u32) -> Result<InstanceList> {
        let mut list = InstanceList {
            items: Vec::new(),
            next: None,
            looked_until: None,
        };
        let Some(window) = self.store.window(&self.search(filter, LIST_WINDOW)).await? else {
            return Ok(list);
        };
        let (sort, mut after) = (filter.sort, filter.cursor.clone());
        let place = after.as_ref().and_then(|it| it.place.as_ref());
        let newest = place.map_or(window.newest, |(newest, _)| *newest);
        let cursor_at = |(id, key): (InstanceId, String)| ListCursor {
            id,
            place: (!sort.is_by_start()).then_some((newest, key)),
        };
        let mut search = self.search(filter, LIST_WINDOW);
        search.ids = window.oldest.0..window.newest.0 + 1;
        let text = filter.text().map(str::to_lowercase);
        let mut last_shown = None;
        // Few candidates are passed over, unless the text is one of the store's own words.
        for size in std::iter::once(limit + 1).chain(std::iter::repeat(MAX_PAGE_SIZE)) {
            let found = (self.store).in_window(&search, filter.text(), after.as_ref(), size);
            let found = found.await?;
            let ids: Vec<_> = found.iter().map(|(id, _)| *id).collect();
            let stored = self.store.instances_by_id(&ids).await?;
            for (id, key) in found {
                after = Some(cursor_at((id, key)));
                let Ok(index) = stored.binary_search_by(|it| id.cmp(&it.instance.id)) else {
                    continue;
                };
                let view = self.view(&stored[index].instance).await?;
                if text.as_ref().is_some_and(|text| !holds(&view, text)) {
                    continue;
                }
                if list.items.len() == limit as usize {
                    list.next = last_shown.take();
                    break;
                }
                list.items.push(view);
                last_shown = after.clone();
            }
            if list.next.is_some() || ids.len() < size as usize {
                break;
            }
        }
        let edge = match sort {
            InstanceSort::Oldest => window.newest,
            _ => window.oldest,
        };
        if window.count == u64::from(LIST_WINDOW) && !(sort.is_by_start() && list.next.is_some()) {
            list.looked_until = Some(edge.created_at());
            if sort.is_by_start() {
                list.next = Some(edge.into());
            }
        }
        Ok(list)
    }

    /// What all pages of the list have, up to `limit` or a page more. The filter has no order.
    pub async fn listed_ids(&self, filter: &InstanceFilter, limit: u32) -> Result<Vec<InstanceId>> {
        if filter.text().is_none() {
            return Ok(self.store.search_ids(&self.search(filter, limit)).await?);
        }
        let (mut filter, mut ids) = (filter.clone(), Vec::new());
        loop {
            let page = self.list(&filter, MAX_PAGE_SIZE).await?;
            ids.extend(page.items.iter().map(|it| it.id));
            filter.cursor = page.next;
            if filter.cursor.is_none() || ids.len() >= limit as usize {
                return Ok(ids);
            }
        }
    }
}
