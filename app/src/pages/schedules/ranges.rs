//! Ranges of past dates, and how far each has got.

use leptos::prelude::*;
use model::{RangeView, counted, grouped};

use crate::{
    components::{
        dialog::{Dialog, ViewButton},
        layout::Panel,
        status::State,
    },
    web::{context::may_operate, draft::Draft, link::Link},
};

/// The live ones, or those that have ended.
pub fn panel(ranges: &[RangeView], live: bool, list: &Link) -> Option<AnyView> {
    let ranges = ranges.iter().filter(|it| it.state.is_live() == live);
    let entries: Vec<_> = ranges.map(|it| entry(it, list)).collect();
    let (id, title) = match live {
        true => ("live-ranges", "Past dates under way"),
        false => ("ended-ranges", "Earlier ranges of past dates"),
    };
    (!entries.is_empty())
        .then(|| view! { <Panel id title><ol class="entries">{entries}</ol></Panel> }.into_any())
}

fn cancel_link(range: &RangeView, list: &Link) -> Link {
    list.clone().with("cancel", range.id.0)
}

fn entry(range: &RangeView, list: &Link) -> AnyView {
    let about = format!(
        "{} of {} done, started by {}. {}",
        grouped(range.done.into()),
        grouped(range.total.into()),
        range.started_by,
        range.reason.as_deref().unwrap_or_default()
    );
    let instances = Link::monitor().with("workflow", &range.workflow);
    let instance = range.instance.map(Link::instance);
    let cancel = (range.state.is_live() && may_operate()).then(|| {
        let (to, about) = (cancel_link(range, list), format!("range {}", range.id.0));
        view! { <ViewButton to label="Cancel" about class="button small" /> }
    });
    view! {
        <li id=format!("range-{}", range.id.0) class="tick">
            <State word=range.state.as_str() />
            <div>
                <a href=instances.href()>{range.workflow.clone()}</a>
                {format!(", {} to {}", range.from, range.to)}
                <p class="muted">{about}</p>
            </div>
            <div class="actions">
                {instance.map(|to| view! { <a href=to.href()>"Instance"</a> })} {cancel}
            </div>
        </li>
    }
    .into_any()
}

pub fn cancel_dialog(range: &RangeView, list: &Link) -> AnyView {
    let left = range
        .total
        .saturating_sub(range.done + u32::from(range.instance.is_some()));
    let effect = format!(
        "{} of {} will not start. The one that is under way is not canceled.",
        counted(left.into(), "instance"),
        range.workflow
    );
    let (title, to) = (
        format!("Cancel range {}?", range.id.0),
        cancel_link(range, list),
    );
    let draft = Draft::default();
    view! {
        <Dialog id="cancel-range" title to draft=&draft submit="Cancel range" dismiss="Keep it" destructive=true>
            <p>{effect}</p>
        </Dialog>
    }
    .into_any()
}
