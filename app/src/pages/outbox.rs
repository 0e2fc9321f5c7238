//! Mail that has not been sent.

use axum::{extract::Query, response::Response};
use leptos::prelude::*;
use model::{MailId, MailView, Role};
use serde::Deserialize;

use crate::{
    components::{
        dialog::{Dialog, PostButton, ViewButton},
        layout::Empty,
        mail::MailEntry,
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

#[derive(Deserialize)]
pub struct Selection {
    discard: Option<i64>,
}

pub async fn show(Query(selection): Query<Selection>) -> Result<Response, Failed> {
    let mails = service().mails(&caller(), None).await?;
    let retry = view! { <PostButton to=Link::outbox() label="Retry now" needs=Role::Operator /> };
    let content = view! {
        <header class="heading">
            <div>
                <h1>"Outbox"</h1>
                <p class="muted">"Mails and webhook posts are tried again until they are sent or discarded."</p>
            </div>
            <div class="actions">{(!mails.is_empty()).then_some(retry)}</div>
        </header>
        <div id="mails" class="panel">{list(&mails)}</div>
    };
    let to_discard = mails.iter().find(|it| Some(it.id.0) == selection.discard);
    let screen = Screen {
        title: "Outbox".to_owned(),
        place: Place::Outbox,
        address: Link::outbox(),
        content: content.into_any(),
        dialogs: to_discard.map(discard_dialog),
        refused: false,
    };
    screen.respond().await
}

pub async fn act(Query(selection): Query<Selection>) -> Result<Response, Failed> {
    match selection.discard {
        Some(id) => service().discard_mail(&caller(), MailId(id)).await?,
        None => service().retry_mails(&caller()).await?,
    }
    Ok(Link::outbox().redirect())
}

fn discard_link(mail: &MailView) -> Link {
    Link::outbox().with("discard", mail.id.0)
}

fn list(mails: &[MailView]) -> AnyView {
    if mails.is_empty() {
        return view! {
            <Empty title="No unsent messages">
                <p>"An alert or a notification that cannot be sent waits here, with the reason."</p>
            </Empty>
        }
        .into_any();
    }
    let entry = |mail: &MailView| {
        let actions = view! {
            <div class="actions">
                {mail.instance.map(|id| view! { <a href=Link::instance(id).href()>"Instance"</a> })}
                <ViewButton to=discard_link(mail) label="Discard" needs=Role::Operator class="button small" />
            </div>
        };
        view! { <MailEntry mail>{actions}</MailEntry> }.into_any()
    };
    view! { <ul class="entries">{mails.iter().map(entry).collect_view()}</ul> }.into_any()
}

fn discard_dialog(mail: &MailView) -> AnyView {
    let warning = format!(
        "“{}” will never be sent. Its instance is not affected.",
        mail.subject
    );
    let draft = Draft::default();
    view! {
        <Dialog
            id="discard"
            title="Discard this message?"
            to=discard_link(mail)
            draft=&draft
            submit="Discard message"
            dismiss="Keep it"
            destructive=true
        >
            <p class="prose">{warning}</p>
        </Dialog>
    }
    .into_any()
}
