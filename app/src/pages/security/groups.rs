//! Security → Groups.

use axum::{Form, extract::Query, http::HeaderMap, response::Response};
use leptos::prelude::*;
use model::{Error, ErrorKind, GroupEdit, GroupView, Result};

use super::{
    Selection, confirm, edit_and_delete, heading, main_button, names_or_none, role_field, role_in,
    role_label, role_word,
};
use crate::{
    components::{
        dialog::Dialog,
        field::Field,
        layout::{Column, Empty, Table},
        navigator::Place,
        shell::Screen,
    },
    web::{
        context::{caller, service},
        draft::Draft,
        failure::Failed,
        link::Link,
    },
};

const COLUMNS: &[Column] = &[
    Column::Text("Group"),
    Column::Text("Role"),
    Column::Text("Members"),
    Column::Text("Provider groups"),
    Column::Actions,
];

pub async fn show(Query(selection): Query<Selection>) -> Result<Response, Failed> {
    page(&selection, None).await
}

pub async fn act(
    Query(selection): Query<Selection>,
    headers: HeaderMap,
    Form(form): Form<Draft>,
) -> Result<Response, Failed> {
    match change(&selection, &form).await {
        Ok(saved) => Ok(Link::groups().with_some("saved", saved).redirect()),
        // The page has no dialog for a group that is gone.
        Err(error) if error.kind == ErrorKind::NotFound && selection.edit.is_some() => {
            Err(error.into())
        }
        Err(error) => page(&selection, Some(form.sent_with(&headers).refused(error))).await,
    }
}

/// Returns the name that was saved, or `None` after a delete.
async fn change(selection: &Selection, form: &Draft) -> Result<Option<String>> {
    let (service, caller) = (service(), caller());
    if let Some(name) = &selection.delete {
        return service.delete_group(&caller, name).await.map(|()| None);
    }
    let name = selection.edit.as_deref().unwrap_or(form.get("name").trim());
    let groups = service.groups(&caller).await?;
    let stored = groups.iter().find(|it| it.name == name);
    let (members, provider_groups): (&[String], &[String]) = match (stored, &selection.edit) {
        (Some(group), Some(_)) => (&group.members, &group.provider_groups),
        (None, None) => (&[], &[]),
        (Some(_), None) => {
            let message = "This name is taken. Edit that one, or choose another.";
            return Err(Error::in_field("name", message));
        }
        (None, Some(_)) => {
            let message = "This group has been deleted. Press New group to make it again.";
            return Err(Error::not_found(message));
        }
    };
    let edit = GroupEdit {
        role: form.is_changed("role").then_some(role_in(form, "role")?),
        members: edited_list(form, "members", &['\n', ',', ' '], members),
        provider_groups: edited_list(form, "provider_groups", &['\n'], provider_groups),
    };
    Ok(Some(service.set_group(&caller, name, edit).await?.name))
}

/// The stored list with the user's additions and removals, so that a name that somebody else has
/// removed since the dialog opened stays out.
fn edited_list(
    form: &Draft,
    field: &str,
    separators: &[char],
    stored: &[String],
) -> Option<Vec<String>> {
    let names = |text: &str| {
        let names = text.split(separators).map(str::trim);
        Vec::from_iter(names.filter(|it| !it.is_empty()).map(str::to_owned))
    };
    let typed = names(form.get(field));
    let opened = form
        .opened_with(field)
        .map_or_else(|| stored.to_vec(), names);
    let kept = stored
        .iter()
        .filter(|it| typed.contains(it) || !opened.contains(it));
    let added = typed.iter().filter(|it| !opened.contains(it));
    form.is_changed(field)
        .then(|| kept.chain(added).cloned().collect())
}

async fn page(selection: &Selection, sent: Option<Draft>) -> Result<Response, Failed> {
    let groups = service().groups(&caller()).await?;
    let find = |name: &Option<String>| groups.iter().find(|it| Some(&it.name) == name.as_ref());
    let refused = sent.is_some();
    let dialogs = if let Some(GroupView { name, .. }) = find(&selection.delete) {
        let effect = "Its members stay users. They lose its role, and the approvals that name it.";
        let to = Link::groups().with("delete", name);
        Some(confirm(
            format!("Delete {name}?"),
            effect,
            to,
            "Delete group",
            &sent.unwrap_or_default(),
        ))
    } else {
        let edited = find(&selection.edit);
        (edited.is_some() || selection.is("new")).then(|| edit_dialog(edited, sent))
    };
    let list = if groups.is_empty() {
        view! {
            <Empty title="No groups yet">
                <p>"Press New group to give several users a role, or to name them all as approvers."</p>
                <pre>"human: { message: Pay?, approvers: [finance] }"</pre>
            </Empty>
        }
        .into_any()
    } else {
        let rows = groups.iter().map(row).collect();
        view! { <Table label="Groups" columns=COLUMNS rows /> }.into_any()
    };
    let new = main_button(Link::groups().with("dialog", "new"), "New group");
    let content = view! {
        {heading("Groups", "A group gives its members a role, and an approval may ask for any of them.", new)}
        {selection.saved_among(groups.iter().map(|it| &it.name))}
        <div id="groups" class="panel security">{list}</div>
    };
    let screen = Screen {
        title: "Groups".to_owned(),
        place: Place::Groups,
        address: Link::groups(),
        content: content.into_any(),
        dialogs,
        refused,
    };
    screen.respond().await
}

fn row(group: &GroupView) -> AnyView {
    let mut members = [group.members.clone(), group.provider_members.clone()].concat();
    members.sort();
    members.dedup();
    view! {
        <tr id=format!("group-{}", group.name)>
            <td class="name">{group.name.clone()}</td>
            <td data-label="Role">{role_label(group.role)}</td>
            <td class="names" data-label="Members">{names_or_none(&members)}</td>
            <td class="names" data-label="Provider groups">{names_or_none(&group.provider_groups)}</td>
            {edit_and_delete(Link::groups(), &group.name)}
        </tr>
    }
    .into_any()
}

/// With no `stored`, it makes a new one.
fn edit_dialog(stored: Option<&GroupView>, sent: Option<Draft>) -> AnyView {
    let mut draft = Draft::default();
    let (title, to) = match stored {
        Some(group) => {
            draft.set_stored("role", role_word(group.role));
            draft.set_stored("members", group.members.join("\n"));
            draft.set_stored("provider_groups", group.provider_groups.join("\n"));
            (
                format!("Edit {}", group.name),
                Link::groups().with("edit", &group.name),
            )
        }
        None => ("New Group".to_owned(), Link::groups().with("dialog", "new")),
    };
    let draft = sent.unwrap_or(draft);
    let mut fields = Vec::from_iter(stored.is_none().then(|| {
        Field::new(&draft, "name", "Name")
            .required(true)
            .focused(true)
            .text()
    }));
    let hint = "One on each line. Whoever logs in through OpenID Connect with one of these is a member too.";
    fields.extend([
        role_field(&draft, "role", "Role", "Each member has at least this one."),
        Field::new(&draft, "members", "Members")
            .hint("One user on each line.")
            .lines(),
        Field::new(&draft, "provider_groups", "Provider groups")
            .hint(hint)
            .lines(),
    ]);
    view! { <Dialog id="edit-group" title to draft=&draft submit="Save">{fields}</Dialog> }
        .into_any()
}
