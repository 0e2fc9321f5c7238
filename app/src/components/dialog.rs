//! A dialog is part of a page's address, and the server renders it only while it is open.

use leptos::prelude::*;
use model::{Role, Severity};

use super::{
    field::hidden,
    status::{Done, Notice},
};
use crate::web::{context::caller, draft::Draft, link::Link};

/// Goes to another view of the same page, such as one with a dialog open.
#[component]
pub fn ViewButton(
    to: Link,
    label: &'static str,
    #[prop(default = "button")] class: &'static str,
    /// Tells it from others with the same label.
    #[prop(optional)]
    about: Option<String>,
    /// A lower role is not offered it.
    #[prop(default = Role::Viewer)]
    needs: Role,
) -> AnyView {
    if caller().role < needs {
        return ().into_any();
    }
    let fields = to.query().iter().map(|(name, value)| hidden(name, value));
    let name = about.map(|about| format!("{label} {about}"));
    view! {
        <form method="get" action=to.path()>
            {fields.collect_view()} <button class=class aria-label=name>{label}</button>
        </form>
    }
    .into_any()
}

/// Posts at once, for an action that needs no confirming.
#[component]
pub fn PostButton(
    to: Link,
    label: &'static str,
    #[prop(default = Role::Viewer)] needs: Role,
) -> AnyView {
    if caller().role < needs {
        return ().into_any();
    }
    view! {
        <form method="post" action=to.href()><button class="button primary">{label}</button></form>
    }
    .into_any()
}

#[component]
pub fn Dialog<'a>(
    id: &'static str,
    #[prop(into)] title: String,
    /// Where its form posts.
    to: Link,
    draft: &'a Draft,
    /// The main button's label. A dialog without one only shows something.
    #[prop(optional)]
    submit: Option<&'static str>,
    #[prop(optional)] destructive: bool,
    #[prop(default = "Cancel")] dismiss: &'static str,
    /// More buttons, on the left.
    #[prop(optional)]
    other_buttons: Option<AnyView>,
    children: Children,
) -> AnyView {
    let heading = format!("{id}-title");
    let problem = draft
        .general_problem()
        .map(|text| view! { <Notice severity=Severity::Error text /> }.into_any());
    let done = draft
        .done
        .clone()
        .map(|text| view! { <Done text /> }.into_any());
    let opened = draft.opening_values();
    let opened = Vec::from_iter(opened.map(|(name, value)| hidden(name, value))).into_any();
    let class = if destructive {
        "button danger"
    } else {
        "button primary"
    };
    let footer = view! {
        <div class="outcome">
            {problem.or(done)} <p class="notice" data-tone="error" role="alert" data-failure></p>
        </div>
        <footer>
            {other_buttons}
            <button class="button dismiss" formmethod="dialog" formnovalidate autofocus=destructive>
                {dismiss}
            </button>
            {submit.map(|label| view! { <button class=class>{label}</button> })}
        </footer>
    };
    view! {
        <dialog id=id open closedby="closerequest" aria-labelledby=heading.clone()>
            <form method="post" action=to.href() autocomplete="off">
                // Enter presses a form's first button, which must do what the main one does.
                <input type="submit" hidden />
                {opened}
                <h2 id=heading.clone()>{title}</h2>
                <div class="dialog-body">{children()}</div>
                {footer.into_any()}
            </form>
        </dialog>
    }
    .into_any()
}
