//! The shapes of requests that handlers read in parts. They serve the document alone.

#![allow(dead_code)]

use std::collections::BTreeMap;

use model::{
    CauseId, Date, DefinitionChoice, FailureClass, InstanceId, RangeRequest, RecoverRequest,
    RecoveryOverrides, ScheduleSpec, SmtpEdit,
};
use serde::Deserialize;
use utoipa::ToSchema;

#[derive(Deserialize, ToSchema)]
pub struct InstanceQuery {
    #[serde(flatten)]
    #[schema(inline)]
    filter: Filters,
    /// 50 unless given.
    limit: Option<u32>,
    /// The `next` of the page before.
    cursor: Option<String>,
    /// `-started` unless given. An order other than by start covers the newest 2,000 that match.
    sort: Option<model::InstanceSort>,
}

#[derive(Deserialize, ToSchema)]
pub struct Filters {
    workflow: Option<String>,
    /// One state, or several separated by commas.
    #[schema(example = "failed,interrupted")]
    state: Option<String>,
    /// Created or stopped since `30m`, `12h`, `2d`, `2027-01-31` or `2027-01-31T02:00Z`.
    #[schema(example = "12h")]
    since: Option<String>,
    class: Option<FailureClass>,
    /// The one that it failed on, or that its unfinished task uses.
    connection: Option<String>,
    cause: Option<CauseId>,
    /// Created then or later, written as `since` is. With `had`, it is about that, in whole hours.
    from: Option<String>,
    /// Created before then.
    to: Option<String>,
    took: Option<model::DurationBand>,
    /// As a report's row gives it.
    #[schema(example = "failure:target_connection")]
    had: Option<String>,
    /// An id, or a part of the workflow's name, a parameter or an error.
    search: Option<String>,
}

#[derive(Deserialize, ToSchema)]
pub struct Run {
    /// Each is text, a number or a flag.
    params: Option<BTreeMap<String, serde_json::Value>>,
    /// The business date. Today in UTC unless given.
    date: Option<Date>,
}

#[derive(Deserialize, ToSchema)]
pub struct KeyedRun {
    #[serde(flatten)]
    #[schema(inline)]
    run: Run,
    /// A start that repeats this key gets the first one's instance.
    key: Option<String>,
}

#[derive(Deserialize, ToSchema)]
pub struct PreviewRun {
    #[serde(flatten)]
    #[schema(inline)]
    run: Run,
    /// 10 unless given.
    rows: Option<u32>,
}

#[derive(Deserialize, ToSchema)]
pub struct Recovery {
    #[serde(flatten)]
    how: RecoverRequest,
    dry_run: Option<bool>,
}

#[derive(Deserialize, ToSchema)]
pub struct Skipping {
    task: String,
    /// Why the task can be done without.
    note: String,
    definition: Option<DefinitionChoice>,
    out_of_order: Option<bool>,
    dry_run: Option<bool>,
}

/// Give either `ids` or a `filter` that is not empty.
#[derive(Deserialize, ToSchema)]
pub struct BulkOrder {
    #[schema(max_items = 50000)]
    ids: Option<Vec<InstanceId>>,
    filter: Option<Filters>,
    dry_run: Option<bool>,
}

#[derive(Deserialize, ToSchema)]
pub struct BulkRecovery {
    #[serde(flatten)]
    #[schema(inline)]
    order: BulkOrder,
    #[serde(flatten)]
    how: RecoverRequest,
}

#[derive(Deserialize, ToSchema)]
pub struct NewSchedule {
    workflow: String,
    name: String,
    #[serde(flatten)]
    spec: ScheduleSpec,
}

#[derive(Deserialize, ToSchema)]
pub struct NewRange {
    #[serde(flatten)]
    range: RangeRequest,
    dry_run: Option<bool>,
}

#[derive(Deserialize, ToSchema)]
pub struct RecoveryEdit {
    /// Each count is up to 10,000.
    #[schema(required = false)]
    attempts: BTreeMap<FailureClass, u32>,
    #[schema(required = false, minimum = 20, maximum = 3600)]
    retry_interval_seconds: u32,
    #[schema(required = false)]
    send_email_alert: bool,
    #[schema(required = false, max_items = 100)]
    emails_to_alert: Vec<String>,
}

#[derive(Deserialize, ToSchema)]
pub struct OwnRecovery {
    #[serde(flatten)]
    own: RecoveryOverrides,
    /// From a reply that is sent back. These fields go on following the domain unless changed.
    from_domain: Option<Vec<String>>,
}

#[derive(Deserialize, ToSchema)]
pub struct SmtpTest {
    #[serde(flatten)]
    edit: SmtpEdit,
    /// The alert addresses unless given.
    to: Option<Vec<String>>,
}
