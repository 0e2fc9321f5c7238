//! The rejects of instances' mappings.

use model::{
    Corrections, Discarded, Error, Inbox, InboxFilter, InboxId, InboxSummary, InstanceId, Page,
    Reject, RejectChoice, RejectFilter, RejectSheet, RejectState, Resent,
};
use serde::Deserialize;

use super::{
    Answer, ProblemDetails, answer,
    extract::{Call, Json, Path, Query},
    reply::{Csv, Download},
    table::{Routes, routes},
};

pub fn routes() -> Routes {
    routes! { "Rejects":
        GET "/rejects" Viewer inboxes "List the mappings that have rejects";
        GET "/instances/{id}/rejects/{task}" Viewer page "List a mapping's rejects";
        GET "/instances/{id}/rejects/{task}/download" Viewer download "Download a mapping's rejects";
        GET "/instances/{id}/rejects/{task}/{number}" Viewer one "Get a reject";
        PATCH "/instances/{id}/rejects/{task}/{number}" Operator correct "Correct a reject's values";
        POST "/instances/{id}/rejects/{task}/resend" Operator resend "Send rejects to the target again";
        POST "/instances/{id}/rejects/{task}/discard" Operator discard "Discard rejects";
    }
}

type Task = Path<(InstanceId, String)>;
type Numbered = Path<(InstanceId, String, u64)>;

#[derive(Deserialize, utoipa::ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Pass {
    /// An earlier pass of a mapping that was run again.
    pass: Option<u32>,
}

impl Pass {
    fn of(self, instance: InstanceId, task: String) -> InboxId {
        InboxId {
            instance,
            task,
            pass: self.pass,
        }
    }
}

#[derive(Deserialize, utoipa::ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Listing {
    pass: Option<u32>,
    state: Option<RejectState>,
    limit: Option<u32>,
    cursor: Option<u64>,
}

async fn inboxes(call: Call, Query(filter): Query<InboxFilter>) -> Answer<Page<InboxSummary>> {
    answer(call.service.inboxes(&call.caller, filter).await)
}

async fn page(
    call: Call,
    Path((instance, task)): Task,
    Query(listing): Query<Listing>,
) -> Answer<Inbox> {
    let Listing {
        pass,
        state,
        limit,
        cursor,
    } = listing;
    let (id, filter) = (
        InboxId {
            instance,
            task,
            pass,
        },
        RejectFilter {
            state,
            limit,
            cursor,
        },
    );
    answer(call.service.rejects(&call.caller, &id, filter).await)
}

#[derive(Deserialize, utoipa::ToSchema)]
#[serde(deny_unknown_fields)]
struct Sheet {
    pass: Option<u32>,
    state: Option<RejectState>,
}

async fn download(
    call: Call,
    Path((instance, task)): Task,
    Query(Sheet { pass, state }): Query<Sheet>,
) -> Result<Download<Csv>, ProblemDetails> {
    let sheet = RejectSheet::new(
        InboxId {
            instance,
            task,
            pass,
        },
        state,
    );
    let sheet = app::stream_file(call.service, call.caller, Box::new(sheet));
    Ok(Download::new(sheet.await?))
}

async fn one(
    call: Call,
    Path((instance, task, number)): Numbered,
    Query(pass): Query<Pass>,
) -> Answer<Reject> {
    answer(
        call.service
            .reject(&call.caller, &pass.of(instance, task), number)
            .await,
    )
}

#[derive(Deserialize, utoipa::ToSchema)]
#[serde(deny_unknown_fields)]
struct Correction {
    #[schema(value_type = std::collections::BTreeMap<String, Option<String>>)]
    values: Corrections,
}

async fn correct(
    call: Call,
    Path((instance, task, number)): Numbered,
    Query(pass): Query<Pass>,
    Json(Correction { values }): Json<Correction>,
) -> Answer<Reject> {
    let id = pass.of(instance, task);
    answer(
        call.service
            .correct_reject(&call.caller, &id, number, values)
            .await,
    )
}

#[derive(Deserialize, utoipa::ToSchema)]
#[serde(deny_unknown_fields)]
struct Choice {
    numbers: Option<Vec<u64>>,
    #[serde(default)]
    all: bool,
    #[serde(default)]
    all_in_doubt: bool,
}

/// An empty body never means all of them.
fn choice_of(given: Choice) -> Result<RejectChoice, Error> {
    let Choice {
        numbers,
        all,
        all_in_doubt,
    } = given;
    match (numbers, all, all_in_doubt) {
        (Some(numbers), false, false) => Ok(RejectChoice::Numbers(numbers)),
        (None, true, false) => Ok(RejectChoice::All),
        (None, false, true) => Ok(RejectChoice::AllInDoubt),
        _ => Err(Error::in_field(
            "numbers",
            "Give a list of numbers, or \"all\": true, or \"all_in_doubt\": true.",
        )),
    }
}

async fn resend(
    call: Call,
    Path((instance, task)): Task,
    Query(pass): Query<Pass>,
    Json(given): Json<Choice>,
) -> Answer<Resent> {
    let (id, choice) = (pass.of(instance, task), choice_of(given)?);
    answer(call.service.resend_rejects(&call.caller, &id, choice).await)
}

async fn discard(
    call: Call,
    Path((instance, task)): Task,
    Query(pass): Query<Pass>,
    Json(given): Json<Choice>,
) -> Answer<Discarded> {
    let (id, choice) = (pass.of(instance, task), choice_of(given)?);
    answer(
        call.service
            .discard_rejects(&call.caller, &id, choice)
            .await,
    )
}
