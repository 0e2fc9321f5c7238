//! A page of rejects. A row's size is bounded, whatever its record holds.

use leptos::prelude::*;
use model::{Reject, RejectValue, clipped, grouped};

use super::{
    actions::{is_actionable, tick_of},
    address::Address,
};
use crate::components::{
    dialog::ViewButton,
    layout::{Column, Table},
    status::State,
    value::shown,
};

/// The id of the form that the checkboxes belong to.
pub const SELECTION: &str = "selection";
const LISTED_FIELDS: usize = 8;
const SHORT_CHARACTERS: usize = 60;
const LONG_CHARACTERS: usize = 300;

const COLUMNS: &[Column] = &[
    Column::Text("Reject"),
    Column::Text("State"),
    Column::Text("Origin"),
    Column::Text("Column"),
    Column::Text("Reason"),
    Column::Text("Values"),
    Column::Actions,
];

pub fn view(rejects: &[Reject], address: &Address) -> AnyView {
    let rows = rejects.iter().map(|it| row(it, address)).collect();
    view! { <Table label="Rejects" columns=COLUMNS rows /> }.into_any()
}

/// A refusal may name several columns, and names them as the target does.
pub fn is_blamed(reject: &Reject, field: &RejectValue) -> bool {
    let is_named = |column: &str| match reject.values.iter().any(|it| it.name == column) {
        true => column == field.name,
        false => model::loosely(column) == model::loosely(&field.name),
    };
    let column = reject.column.as_deref();
    column.is_some_and(|column| is_named(column) || column.split(", ").any(is_named))
}

fn row(reject: &Reject, address: &Address) -> AnyView {
    let (number, is_open) = (reject.number, is_actionable(reject.state));
    let tick = is_open.then(|| {
        let label = format!("Select reject {number}");
        view! { <input type="checkbox" form=SELECTION name=tick_of(number) aria-label=label /> }
    });
    let by = reject.resolved_by.as_ref().map(|by| format!("by {by}"));
    let remark = by.or(reject.is_corrected.then(|| "corrected".to_owned()));
    let remark = remark.map(|text| view! { <small class="inputs">{text}</small> });
    let column = reject.column.as_deref();
    let column = column.map(|name| clipped(name, SHORT_CHARACTERS));
    let to = address.link().with("reject", number);
    let label = if is_open { "Correct" } else { "View" };
    view! {
        <tr id=format!("reject-{number}")>
            <td class="name"><label>{tick.into_any()} {grouped(number)}</label></td>
            <td class="corner"><State word=reject.state.as_str() /> {remark.into_any()}</td>
            <td class="origin">{clipped(&reject.origin, LONG_CHARACTERS)}</td>
            <td class="column" data-label="Column">{column}</td>
            <td class="reason">{clipped(&reject.reason, LONG_CHARACTERS)}</td>
            <td class="values">{values(reject)}</td>
            <td class="buttons">
                <ViewButton to label about=format!("reject {number}") class="button small" />
            </td>
        </tr>
    }
    .into_any()
}

/// The first few fields, and the blamed ones wherever they are.
fn values(reject: &Reject) -> AnyView {
    if let Some(record) = reject.text.as_deref().filter(|_| !reject.is_corrected) {
        return shown(Some(record), LONG_CHARACTERS);
    }
    let (first, rest) = reject
        .values
        .split_at(LISTED_FIELDS.min(reject.values.len()));
    let blamed = rest.iter().filter(|it| is_blamed(reject, it));
    let pair = |field: &RejectValue| {
        let name = view! { <span class="muted">{clipped(&field.name, SHORT_CHARACTERS)}</span> };
        let value = shown(field.value.as_deref(), SHORT_CHARACTERS);
        if is_blamed(reject, field) {
            view! { <li><mark>{name} " " {value}</mark></li> }.into_any()
        } else {
            view! { <li>{name} " " {value}</li> }.into_any()
        }
    };
    let listed = first.iter().chain(blamed.take(LISTED_FIELDS));
    let pairs: Vec<_> = listed.map(pair).collect();
    let more = (reject.values.len() - pairs.len()) as u64;
    let more = (more > 0)
        .then(|| view! { <li class="muted">{format!("and {} more", grouped(more))}</li> });
    view! { <ul>{pairs} {more}</ul> }.into_any()
}
