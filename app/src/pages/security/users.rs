//! Security → Users.

use axum::{Form, extract::Query, http::HeaderMap, response::Response};
use leptos::prelude::*;
use model::{NewUser, Result, Secret, UserEdit, UserView};

use super::{
    Selection, confirm, edit_and_delete, heading, main_button, names_or_none, password_hint,
    role_field, role_in, role_label, role_word, time_or_never,
};
use crate::{
    components::{
        dialog::Dialog,
        field::Field,
        layout::{Column, Table},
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
    Column::Text("User"),
    Column::Text("Role"),
    Column::Text("Groups"),
    Column::Text("Logs in with"),
    Column::Text("Last log-in"),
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
        Ok(saved) => Ok(Link::users().with_some("saved", saved).redirect()),
        Err(error) => page(&selection, Some(form.sent_with(&headers).refused(error))).await,
    }
}

/// Returns the name that was saved, or `None` after a delete.
async fn change(selection: &Selection, form: &Draft) -> Result<Option<String>> {
    let (service, caller) = (service(), caller());
    if let Some(name) = &selection.delete {
        return service.delete_user(&caller, name).await.map(|()| None);
    }
    let (role, password) = (
        role_in(form, "role")?,
        form.filled("password").map(Secret::new),
    );
    let saved = match &selection.edit {
        Some(name) => {
            let disabled = form.filled("disabled").is_some();
            let edit = UserEdit {
                role: form.is_changed("role").then_some(role),
                disabled: form.is_changed("disabled").then_some(disabled),
                password,
            };
            service.edit_user(&caller, name, edit).await?
        }
        None => {
            let user = NewUser {
                name: form.get("name").to_owned(),
                role,
                password: password.unwrap_or_default(),
            };
            service.create_user(&caller, user).await?
        }
    };
    Ok(Some(saved.name))
}

async fn page(selection: &Selection, sent: Option<Draft>) -> Result<Response, Failed> {
    let users = service().users(&caller()).await?;
    let find = |name: &Option<String>| users.iter().find(|it| Some(&it.name) == name.as_ref());
    let refused = sent.is_some();
    let dialogs = if let Some(UserView { name, .. }) = find(&selection.delete) {
        let effect = "Its sessions and API tokens end at once, and cannot be brought back. What it did stays in the \
                      audit trail. To keep out a user of the OpenID provider, disable it instead.";
        let to = Link::users().with("delete", name);
        Some(confirm(
            format!("Delete {name}?"),
            effect,
            to,
            "Delete user",
            &sent.unwrap_or_default(),
        ))
    } else if let Some(user) = find(&selection.edit) {
        Some(edit_dialog(user, sent))
    } else {
        selection.is("new").then(|| new_dialog(sent))
    };
    let new = main_button(Link::users().with("dialog", "new"), "New user");
    let rows = users.iter().map(row).collect();
    let content = view! {
        {heading("Users", "A user has the greatest of its own role and its groups' roles.", new)}
        {selection.saved_among(users.iter().map(|it| &it.name))}
        <div id="users" class="panel security"><Table label="Users" columns=COLUMNS rows /></div>
    };
    let screen = Screen {
        title: "Users".to_owned(),
        place: Place::Users,
        address: Link::users(),
        content: content.into_any(),
        dialogs,
        refused,
    };
    screen.respond().await
}

fn row(user: &UserView) -> AnyView {
    let flag = user
        .disabled
        .then(|| view! { " " <span class="flag">"Disabled"</span> });
    let way = user
        .issuer
        .as_ref()
        .map_or("Password", |_| "OpenID Connect");
    view! {
        <tr id=format!("user-{}", user.name)>
            <td class="name">{user.name.clone()} {flag}</td>
            <td data-label="Role">{role_label(user.role)}</td>
            <td class="names" data-label="Groups">{names_or_none(&user.groups)}</td>
            <td data-label="Logs in with" title=user.issuer.clone()>{way}</td>
            <td data-label="Last log-in">{time_or_never(user.last_log_in)}</td>
            {edit_and_delete(Link::users(), &user.name)}
        </tr>
    }
    .into_any()
}

fn own_role(draft: &Draft) -> AnyView {
    role_field(
        draft,
        "role",
        "Role",
        "A group may give it a greater one. With none at all, it cannot log in.",
    )
}

fn new_dialog(sent: Option<Draft>) -> AnyView {
    let mut blank = Draft::default();
    blank.set("role", "viewer");
    let draft = sent.unwrap_or(blank);
    let password = Field::new(&draft, "password", "Password")
        .required(true)
        .hint(password_hint());
    let fields = vec![
        Field::new(&draft, "name", "Name").required(true).text(),
        own_role(&draft),
        password.password("new-password"),
    ];
    let to = Link::users().with("dialog", "new");
    view! { <Dialog id="edit-user" title="New User" to draft=&draft submit="Create user">{fields}</Dialog> }.into_any()
}

fn edit_dialog(user: &UserView, sent: Option<Draft>) -> AnyView {
    let mut stored = Draft::default();
    stored.set_stored("role", role_word(user.own_role));
    stored.set_stored("disabled", if user.disabled { "on" } else { "" });
    let draft = sent.unwrap_or(stored);
    let mut fields = vec![own_role(&draft)];
    if user.issuer.is_none() {
        let hint = format!(
            "{} It ends the user's sessions. Leave it empty to keep the old one.",
            password_hint()
        );
        fields.push(
            Field::new(&draft, "password", "New password")
                .hint(hint)
                .password("new-password"),
        );
    }
    let hint = "Its sessions end, and it can use neither the console nor its tokens.";
    fields.push(
        Field::new(&draft, "disabled", "Disabled")
            .hint(hint)
            .checkbox(),
    );
    let (title, to) = (
        format!("Edit {}", user.name),
        Link::users().with("edit", &user.name),
    );
    view! { <Dialog id="edit-user" title to draft=&draft submit="Save">{fields}</Dialog> }
        .into_any()
}
