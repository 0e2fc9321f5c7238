//! One reject with all of its fields: a form while it can be corrected, and otherwise a record.

use leptos::prelude::*;
use model::{Inbox, Reject, RejectValue, Severity, clipped, counted};

use super::{
    actions::is_actionable,
    address::Address,
    correction::{Names, is_too_long, prefilled},
    notice,
    table::is_blamed,
};
use crate::{
    components::{
        dialog::Dialog,
        field::{Field, hidden},
        layout::{Facts, fact},
        value::{refusal, shown},
    },
    web::draft::Draft,
};

const NAME_CHARACTERS: usize = 200;
const VALUE_CHARACTERS: usize = 500;
const RECORD_CHARACTERS: usize = 5_000;

/// `sent` is the form if it was refused, and otherwise what opened the dialog.
pub fn view(inbox: &Inbox, reject: &Reject, address: &Address, sent: &Draft) -> AnyView {
    let (number, to) = (reject.number, address.link());
    let cause = cause(reject, sent.filled("again").is_some());
    if !is_actionable(reject.state) {
        let entry = |field: &RejectValue| {
            let value = shown(field.value.as_deref(), VALUE_CHARACTERS);
            fact(
                clipped(&field.name, NAME_CHARACTERS),
                (value, original(field)),
            )
        };
        let facts: Vec<_> = reject.values.iter().map(entry).collect();
        let title = format!("Reject {number}, {}", reject.state);
        return view! {
            <Dialog id="reject" title to draft=sent dismiss="Close">{cause} <Facts facts /></Dialog>
        }
        .into_any();
    }

    let fresh = prefilled(reject);
    let draft = if sent.is_refused() { sent } else { &fresh };
    let blamed = reject.values.iter().position(|it| is_blamed(reject, it));
    let fields: Vec<_> = (0..reject.values.len())
        .map(|index| entry(reject, index, draft, index == blamed.unwrap_or(0)))
        .collect();
    let resend =
        view! { <button class="button" name="button" value="resend">"Save and resend"</button> };
    let other_buttons = inbox.can_resend.then_some(resend).into_any();
    let (title, resending) = (format!("Correct reject {number}"), inbox.resending.clone());
    view! {
        <Dialog id="reject" title to draft submit="Save" other_buttons>
            {cause}
            <div class="corrections">{fields}</div>
            <p class="hint">{resending}</p>
            {hidden("reject", &number.to_string())}
        </Dialog>
    }
    .into_any()
}

fn cause(reject: &Reject, is_again: bool) -> AnyView {
    let (severity, lead) = match is_again {
        true => (Severity::Error, "Saved, but rejected again. "),
        false => (Severity::Warning, ""),
    };
    let text = lead.to_owned() + &refusal(&reject.origin, reject.column.as_deref(), &reject.reason);
    let record = reject.text.as_deref().map(|record| {
        view! {
            <figure id="record">
                <figcaption class="hint">
                    "This record could not be split, so the fields below began as a guess."
                </figcaption>
                <pre class="source" tabindex="0">{clipped(record, RECORD_CHARACTERS)}</pre>
            </figure>
        }
    });
    view! { <div id="why">{notice(severity, text)}</div> {record} }.into_any()
}

fn original(field: &RejectValue) -> Option<AnyView> {
    (field.value != field.original).then(|| {
        let original = shown(field.original.as_deref(), VALUE_CHARACTERS);
        view! { <p class="hint original">"Originally " {original}</p> }.into_any()
    })
}

fn entry(reject: &Reject, index: usize, draft: &Draft, is_focused: bool) -> AnyView {
    let (field, names) = (&reject.values[index], Names::at(index));
    let name = clipped(&field.name, NAME_CHARACTERS);
    let control = Field::new(draft, &names.value, &name).focused(is_focused);
    let value = field.value.as_deref().unwrap_or_default();
    let control = if is_too_long(reject, field) {
        let (size, start) = (counted(value.len() as u64, "byte"), clipped(value, 80));
        let hint =
            format!("Too long to edit here, at {size}. Leave this empty to keep it: {start}");
        control.hint(hint).lines()
    } else if draft.get(&names.value).contains('\n') {
        control.lines()
    } else {
        control.text()
    };
    let (seen, is_null) = (draft.get(&names.seen), draft.filled(&names.null).is_some());
    view! {
        // A new id for a new value replaces the controls, and what was typed into them.
        <div id=format!("value-{index}-{seen}") data-blamed=is_blamed(reject, field)>
            {control}
            <label class="null">
                <input type="checkbox" name=names.null.clone() checked=is_null aria-label=format!("{name} is NULL") />
                "NULL"
            </label>
            {original(field)}
            {hidden(&names.seen, seen)}
        </div>
    }
    .into_any()
}
