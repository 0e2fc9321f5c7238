//! The rejects inbox of one mapping, and the list of such inboxes.

mod actions;
mod address;
mod correct_dialog;
mod correction;
mod inbox;
pub mod list;
mod table;

use axum::{
    Form,
    extract::{Path, Query},
    http::HeaderMap,
    response::Response,
};
use leptos::prelude::*;
use model::{ErrorKind, Inbox, RejectSheet, Result, Severity};

use actions::Action;
use address::Address;

use crate::{
    components::{
        navigator::Place,
        shell::Screen,
        status::{Done, Notice},
    },
    web::{
        context::{caller, service},
        draft::Draft,
        failure::Failed,
        file_in_parts::stream_file,
    },
};

type Task = Path<(String, String)>;

/// What came of a form.
enum Outcome {
    Done(String),
    /// Some rows were rejected again.
    Partly(String),
    /// The one reject was saved and rejected again, so its dialog stays open.
    RejectedAgain(u64),
}

/// The dialog that a query opens, or that a form comes from.
enum Asked {
    Act(Action),
    Reject(u64),
}

impl Asked {
    fn parse(fields: &Draft) -> Result<Option<Self>> {
        let number = fields.parse("reject", "This is not a reject's number.")?;
        let action = Action::named(fields.get("dialog"));
        Ok(number.map(Self::Reject).or(action.map(Self::Act)))
    }
}

pub async fn show(Path(path): Task, Query(query): Query<Draft>) -> Result<Response, Failed> {
    page(Address::parse(path, &query)?, query, None).await
}

pub async fn download(Path(path): Task, Query(query): Query<Draft>) -> Result<Response, Failed> {
    let Address { id, state, .. } = Address::parse(path, &query)?;
    let sheet = RejectSheet::new(id, state);
    Ok(stream_file(service(), caller(), Box::new(sheet)).await?)
}

/// Answers with the page itself, as a result in an address could be forged. Sending a form twice
/// does no harm, since only open rejects are touched.
pub async fn act(
    Path(path): Task,
    Query(query): Query<Draft>,
    headers: HeaderMap,
    Form(form): Form<Draft>,
) -> Result<Response, Failed> {
    let address = Address::parse(path, &query)?;
    let outcome = match Asked::parse(&form)? {
        Some(Asked::Act(action)) => action.carry_out(&address, &form).await,
        Some(Asked::Reject(number)) => correction::save(&address.id, number, &form).await,
        None => return Ok(address.link().redirect()),
    };
    let mut next = Draft::default();
    let notice = match outcome {
        Ok(Outcome::Done(text)) => Some(view! { <Done text /> }.into_any()),
        Ok(Outcome::Partly(text)) => Some(notice(Severity::Warning, text)),
        Ok(Outcome::RejectedAgain(number)) => {
            next.set("reject", number);
            next.set("again", true);
            None
        }
        Err(error) if error.kind == ErrorKind::Forbidden => return Err(error.into()),
        Err(error) => {
            next = form.sent_with(&headers).refused(error);
            None
        }
    };
    page(address, next, notice).await
}

fn notice(severity: Severity, text: String) -> AnyView {
    view! { <Notice severity text /> }.into_any()
}

async fn page(
    mut address: Address,
    fields: Draft,
    mut result: Option<AnyView>,
) -> Result<Response, Failed> {
    let (service, caller) = (service(), caller());
    let found = service
        .rejects(&caller, &address.id, address.filter())
        .await;
    let (body, dialog) = match &found {
        Ok(inbox) => {
            // What is on the screen is what gets acted on, even if a new pass begins.
            address.id.pass = Some(inbox.pass);
            let dialog = dialog(inbox, &address, &fields).await?;
            (inbox::body(inbox, &address), dialog)
        }
        Err(error) if matches!(error.kind, ErrorKind::Upstream | ErrorKind::Refused) => {
            // The open dialog can say this itself, and so keeps what was typed.
            if fields.is_refused() && !fields.reloaded {
                return Err(error.clone().into());
            }
            (inbox::unreachable(error), None)
        }
        Err(error) => return Err(error.clone().into()),
    };
    if dialog.is_none() {
        let unasked = Action::named(fields.get("dialog")).filter(|_| found.is_ok());
        let problem = fields.general_problem();
        let problem = problem.or(unasked.map(Action::nothing_chosen));
        result = result.or(problem.map(|text| notice(Severity::Warning, text)));
    }
    let content = view! {
        {inbox::heading(found.as_ref().ok(), &address)}
        {result.map(|result| view! { <div id="result">{result}</div> })}
        {body}
    };
    let screen = Screen {
        title: format!("Rejects of {}", address.id.task),
        place: Place::Inbox,
        address: address.link(),
        content: content.into_any(),
        dialogs: dialog,
        refused: fields.is_refused(),
    };
    screen.respond().await
}

async fn dialog(inbox: &Inbox, address: &Address, fields: &Draft) -> Result<Option<AnyView>> {
    Ok(match Asked::parse(fields)? {
        None => None,
        Some(Asked::Act(action)) => action.dialog(inbox, address, fields),
        Some(Asked::Reject(number)) => {
            let fetched;
            let reject = match inbox.page.items.iter().find(|it| it.number == number) {
                Some(listed) => listed,
                None => {
                    fetched = service().reject(&caller(), &address.id, number).await?;
                    &fetched
                }
            };
            Some(correct_dialog::view(inbox, reject, address, fields))
        }
    })
}
