//! The Security tab. Each page's dialog is named in its address, and posts there.

pub mod account;
pub mod groups;
pub mod open_id;
pub mod tokens;
pub mod users;

use leptos::prelude::*;
use model::{Result, Role, Timestamp};
use serde::Deserialize;

use crate::{
    components::{
        dialog::{Dialog, ViewButton},
        field::Field,
        status::{Done, capitalized},
        time::Time,
    },
    web::{draft::Draft, link::Link},
};

/// The dialog that is open, or what was just saved.
#[derive(Deserialize)]
pub struct Selection {
    dialog: Option<String>,
    edit: Option<String>,
    delete: Option<String>,
    saved: Option<String>,
}

impl Selection {
    fn is(&self, dialog: &str) -> bool {
        self.dialog.as_deref() == Some(dialog)
    }

    /// Only a name in the list is repeated, so that a link cannot put words on the page.
    fn saved_among<'a>(&self, mut names: impl Iterator<Item = &'a String>) -> Option<AnyView> {
        let name = names.find(|it| Some(*it) == self.saved.as_ref())?;
        Some(view! { <Done text=format!("{name} is saved.") /> }.into_any())
    }
}

const ROLES: [(&str, &str); 5] = [
    ("", "None"),
    ("viewer", "Viewer: reads"),
    ("operator", "Operator: also starts, stops and recovers"),
    ("deployer", "Deployer: also deploys, and so runs commands"),
    ("administrator", "Administrator: also settings and users"),
];

fn role_field(draft: &Draft, name: &str, label: &str, hint: &str) -> AnyView {
    Field::new(draft, name, label).hint(hint).choice(&ROLES)
}

fn role_in(draft: &Draft, name: &str) -> Result<Option<Role>> {
    draft.parse(name, "Choose one of the roles.")
}

fn role_word(role: Option<Role>) -> &'static str {
    role.map_or("", Role::as_str)
}

fn role_label(role: Option<Role>) -> String {
    role.map_or("No role".to_owned(), |it| capitalized(it.as_str()))
}

fn time_or_never(at: Option<Timestamp>) -> AnyView {
    match at {
        Some(at) => view! { <Time at /> }.into_any(),
        None => view! { <span class="muted">"Never"</span> }.into_any(),
    }
}

fn names_or_none(names: &[String]) -> AnyView {
    match names {
        [] => view! { <span class="muted">"None"</span> }.into_any(),
        names => names.join(", ").into_any(),
    }
}

fn heading(title: &'static str, purpose: &'static str, actions: AnyView) -> AnyView {
    view! {
        <header class="heading">
            <div><h1>{title}</h1><p class="muted">{purpose}</p></div>
            <div class="actions">{actions}</div>
        </header>
    }
    .into_any()
}

fn main_button(to: Link, label: &'static str) -> AnyView {
    view! { <ViewButton to label class="button primary" /> }.into_any()
}

fn edit_and_delete(page: Link, name: &str) -> AnyView {
    let button = |dialog, label| {
        let to = page.clone().with(dialog, name);
        view! { <ViewButton to label about=name.to_owned() class="button small" /> }
    };
    view! {
        <td class="corner buttons">
            <div class="actions">{button("edit", "Edit")} {button("delete", "Delete")}</div>
        </td>
    }
    .into_any()
}

fn confirm(
    title: String,
    effect: &'static str,
    to: Link,
    submit: &'static str,
    draft: &Draft,
) -> AnyView {
    view! {
        <Dialog id="delete" title to draft submit dismiss="Keep it" destructive=true><p>{effect}</p></Dialog>
    }
    .into_any()
}

fn password_hint() -> String {
    let (least, most) = model::PASSWORD_CHARS.into_inner();
    format!("From {least} to {most} characters.")
}
