use leptos::prelude::*;
use model::Role;

use super::{Entry, Kind};
use crate::components::{
    dialog::ViewButton,
    layout::{Column, Empty, Table},
    status::Done,
    usage::used_by,
};

struct Words {
    purpose: &'static str,
    new: &'static str,
    none: &'static str,
    example: &'static str,
    columns: &'static [Column],
}

const SECRETS: Words = Words {
    purpose: "Commands get them through their environment. No page or log shows a value.",
    new: "New secret",
    none: "No secrets yet",
    example: "env: { API_KEY: { secret: partner_key } }",
    columns: &[
        Column::Text("Secret"),
        Column::Text("Used by"),
        Column::Actions,
    ],
};

const VARIABLES: Words = Words {
    purpose: "Every workflow's templates can read them. An edit applies to the next attempt.",
    new: "New variable",
    none: "No variables yet",
    example: "file: \"{{ variables.drop_folder }}/orders.csv\"",
    columns: &[
        Column::Text("Variable"),
        Column::Text("Value"),
        Column::Actions,
    ],
};

pub fn content(
    kind: Kind,
    title: &'static str,
    entries: &[Entry],
    saved: Option<&Entry>,
) -> AnyView {
    let words = match kind {
        Kind::Secret => &SECRETS,
        Kind::Variable => &VARIABLES,
    };
    let list = if entries.is_empty() {
        view! {
            <Empty title=words.none>
                <p>{format!("Press {}, then name it in a workflow.", words.new)}</p>
                <pre>{words.example}</pre>
            </Empty>
        }
        .into_any()
    } else {
        let rows = entries.iter().map(|entry| row(kind, entry)).collect();
        view! { <Table label=title columns=words.columns rows /> }.into_any()
    };
    let saved = saved.map(|it| view! { <Done text=format!("{} is saved.", it.name()) /> });
    view! {
        <header class="heading">
            <div><h1>{title}</h1><p class="muted">{words.purpose}</p></div>
            <ViewButton to=kind.link().with("dialog", "new") label=words.new needs=Role::Deployer class="button primary" />
        </header>
        {saved}
        <div id="values" class="panel">{list}</div>
    }
    .into_any()
}

fn row(kind: Kind, entry: &Entry) -> AnyView {
    let name = entry.name();
    let detail = match entry {
        Entry::Secret(secret) => {
            view! { <td class="line users" data-label="Used by">{used_by(&secret.used_by)}</td> }
                .into_any()
        }
        Entry::Variable(variable) => {
            view! { <td class="summary">{variable.value.clone()}</td> }.into_any()
        }
    };
    let button = |dialog, label| {
        let to = kind.link().with(dialog, name);
        view! { <ViewButton to label about=name.to_owned() needs=Role::Deployer class="button small" /> }
    };
    view! {
        <tr id=format!("value-{name}")>
            <td class="name">{name.to_owned()}</td>
            {detail}
            <td class="corner buttons">
                <div class="actions">{button("edit", "Edit")} {button("delete", "Delete")}</div>
            </td>
        </tr>
    }
    .into_any()
}
