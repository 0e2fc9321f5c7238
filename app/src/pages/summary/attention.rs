//! What waits for a person, each with a link to where it is dealt with.

use leptos::prelude::*;
use model::{AttentionItem, AttentionKind};

use crate::{
    components::{layout::Panel, period::list_of},
    web::link::Link,
};

pub fn view(items: &[AttentionItem]) -> AnyView {
    let mut entries: Vec<_> = items.iter().map(entry).collect();
    if entries.is_empty() {
        let calm = view! { <li><span class="state" data-icon="completed">"Nothing needs attention"</span></li> };
        entries.push(calm.into_any());
    }
    view! { <Panel id="attention" title="Needs attention now"><ul class="entries">{entries}</ul></Panel> }
        .into_any()
}

fn entry(item: &AttentionItem) -> AnyView {
    let subject = item.subject.as_deref().unwrap_or_default();
    let (icon, page) = match item.kind {
        AttentionKind::Stopped => ("failed", Link::causes()),
        AttentionKind::Approvals => ("waiting", Link::approvals()),
        AttentionKind::Capture => ("warning", Link::capture(subject)),
        AttentionKind::Hold => ("held", Link::connection(subject)),
        AttentionKind::UnsentAlerts => ("warning", Link::outbox()),
        AttentionKind::Rejects => ("warning", Link::rejects()),
        AttentionKind::LongWait => ("waiting", Link::monitor()),
    };
    let to = item.instances.as_ref().map_or(page, list_of);
    view! {
        <li class="linked">
            <a class="state row-link" data-icon=icon href=to.href()>{item.title.clone()}</a>
            <p>{item.detail.clone()}</p>
        </li>
    }
    .into_any()
}
