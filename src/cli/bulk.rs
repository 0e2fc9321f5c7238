//! Orders for several instances, chosen by id or by filter, and `reprise causes`.

use std::{
    collections::BTreeMap,
    io::{self, IsTerminal},
};

use clap::Args;
use model::{
    BulkAction, BulkItem, BulkReport, CauseGroup, CauseId, FailureClass, InstanceFilter,
    InstanceId, InstanceState, Since, TroubleFilter, counted, grouped, utc,
};
use reqwest::Method;
use serde_json::{Value, json};

use super::{
    Exit,
    client::Client,
    print::{Output, note, plain, table},
    remote,
};
use crate::api::Items;

/// How many instances a question lists.
const LISTED: usize = 20;

#[derive(Args, Clone)]
pub struct Criteria {
    /// Only this workflow's
    #[arg(long, value_name = "NAME")]
    workflow: Option<String>,
    /// One state, or several separated by commas
    #[arg(long, value_delimiter = ',')]
    state: Vec<InstanceState>,
    /// Created or stopped since then: 30m, 12h, 2d, 2027-01-31 or 2027-01-31T02:00Z
    #[arg(long, value_name = "TIME")]
    since: Option<Since>,
    /// The failure's class, such as target_connection
    #[arg(long)]
    class: Option<FailureClass>,
    /// The connection that it failed on, or that its unfinished task uses
    #[arg(long, value_name = "NAME")]
    connection: Option<String>,
    /// An id from `reprise causes`
    #[arg(long, value_name = "ID")]
    cause: Option<CauseId>,
    /// Created then or later, written as for --since
    #[arg(long, value_name = "TIME")]
    created_from: Option<Since>,
    /// Created before then
    #[arg(long, value_name = "TIME")]
    created_before: Option<Since>,
    /// An id, or a part of the workflow's name, a parameter or an error
    #[arg(long, value_name = "TEXT")]
    search: Option<String>,
}

impl From<Criteria> for InstanceFilter {
    fn from(
        Criteria {
            workflow,
            state,
            since,
            class,
            connection,
            cause,
            created_from,
            created_before,
            search,
        }: Criteria,
    ) -> Self {
        Self {
            workflow,
            states: state,
            trouble: TroubleFilter {
                since,
                class,
                connection,
                cause,
            },
            from: created_from,
            to: created_before,
            search,
            ..Self::default()
        }
    }
}

#[derive(Args)]
pub struct Choice {
    /// The instances. Without ids, all that match the filters
    #[arg(value_name = "ID", conflicts_with = "Criteria")]
    ids: Vec<InstanceId>,
    #[command(flatten)]
    criteria: Criteria,
    /// Say what would happen, and change nothing
    #[arg(long)]
    pub dry_run: bool,
    /// Act on a filter without asking first
    #[arg(long, short)]
    yes: bool,
}

impl Choice {
    pub fn only(&self) -> Option<InstanceId> {
        self.ids.first().copied().filter(|_| self.ids.len() == 1)
    }
}

pub async fn cancel(
    client: &Client,
    chosen: Choice,
    task: Option<String>,
    out: Output,
) -> anyhow::Result<Exit> {
    if let Some(id) = chosen.only().filter(|_| !chosen.dry_run) {
        return remote::cancel(client, id, task, out).await;
    }
    anyhow::ensure!(
        task.is_none(),
        "--task takes one instance, and no --dry-run."
    );
    finish(
        &order(client, BulkAction::Cancel, chosen, json!({})).await?,
        out,
    )
}

pub async fn abort(client: &Client, chosen: Choice, out: Output) -> anyhow::Result<Exit> {
    match chosen.only().filter(|_| !chosen.dry_run) {
        Some(id) => remote::abort(client, id, out).await,
        None => finish(
            &order(client, BulkAction::Abort, chosen, json!({})).await?,
            out,
        ),
    }
}

/// A filter is tried first, and the order then names the very instances that were shown.
pub async fn order(
    client: &Client,
    action: BulkAction,
    chosen: Choice,
    options: Value,
) -> anyhow::Result<BulkReport> {
    let send = async |field: &str, value: Value, dry_run: bool| -> model::Result<BulkReport> {
        let mut body = options.clone();
        (body[field], body["dry_run"]) = (value, dry_run.into());
        let request = client.request(Method::POST, &["instances", action.as_str()]);
        client.call(request.json(&body)).await
    };
    if !chosen.ids.is_empty() {
        return Ok(send("ids", json!(chosen.ids), chosen.dry_run).await?);
    }
    let pairs = InstanceFilter::from(chosen.criteria).pairs();
    // A script's unset variable must not widen the filter.
    if let Some((name, _)) = pairs.iter().find(|(_, text)| text.is_empty()) {
        anyhow::bail!("--{name} is empty.");
    }
    anyhow::ensure!(
        !pairs.is_empty(),
        "Give ids, or a filter such as --state failed --since 12h."
    );
    let filter = json!(BTreeMap::from_iter(pairs));
    if chosen.dry_run || chosen.yes {
        return Ok(send("filter", filter, chosen.dry_run).await?);
    }
    let mut trial = send("filter", filter, true).await?;
    let ids: Vec<_> = trial.accepted().map(|item| item.id).collect();
    if ids.is_empty() {
        return Ok(trial);
    }
    confirm(&trial)?;
    let mut report = send("ids", json!(ids), false).await?;
    trial.items.retain(|item| !item.accepted);
    report.items.append(&mut trial.items);
    report.items.sort_by_key(|item| item.id);
    Ok(report)
}

fn confirm(trial: &BulkReport) -> anyhow::Result<()> {
    note(&rows(&trial.items[..trial.items.len().min(LISTED)]));
    if let Some(rest @ 1..) = trial.items.len().checked_sub(LISTED) {
        note(&format!(
            "… and {} more. --dry-run lists them all.",
            grouped(rest as u64)
        ));
    }
    note(&format!("\n{} {}", trial.summary(), trial.action.effect()));
    anyhow::ensure!(
        io::stdin().is_terminal(),
        "Nothing was done. To go ahead without a question, add --yes."
    );
    let count = counted(trial.accepted().count() as u64, "instance");
    note(&format!("Type yes to {} {count}:", trial.action));
    let mut answer = String::new();
    io::stdin().read_line(&mut answer)?;
    anyhow::ensure!(
        ["y", "yes"].contains(&answer.trim().to_lowercase().as_str()),
        "Nothing was done."
    );
    Ok(())
}

fn rows(items: &[BulkItem]) -> String {
    let row = |item: &BulkItem| {
        let refused = if item.accepted { "" } else { "Refused: " };
        [
            item.id.to_string(),
            item.workflow.clone().unwrap_or_default(),
            item.date.map(|it| it.to_string()).unwrap_or_default(),
            item.state.map(|it| it.to_string()).unwrap_or_default(),
            format!("{refused}{}", item.message.replace('\n', " ")),
        ]
    };
    table(
        ["ID", "WORKFLOW", "DATE", "STATE", "RESULT"],
        &[],
        items.iter().map(row),
    )
}

pub fn finish(report: &BulkReport, out: Output) -> anyhow::Result<Exit> {
    out.print(report, || match report.items.as_slice() {
        [] => "No instances match.".into(),
        items => format!("{}\n\n{}", rows(items), report.summary()),
    })?;
    // Whoever sends the results elsewhere must still see what was refused.
    if !report.dry_run && !io::stdout().is_terminal() {
        let refused = report.items.iter().filter(|item| !item.accepted);
        refused.for_each(|item| note(&format!("{}: {}", item.id, item.message)));
    }
    let all_accepted = report.items.iter().all(|item| item.accepted);
    Ok(if all_accepted {
        Exit::Done
    } else {
        Exit::Refused
    })
}

pub async fn causes(client: &Client, criteria: Criteria, out: Output) -> anyhow::Result<Exit> {
    let request = client.request(Method::GET, &["causes"]);
    let causes: Items<CauseGroup> = client
        .call(request.query(&InstanceFilter::from(criteria).pairs()))
        .await?;
    let row = |group: &CauseGroup| {
        [
            group.id.to_string(),
            grouped(group.instances),
            utc(group.latest_at),
            group.class.to_string(),
            group.connection.clone().unwrap_or_default(),
            plain(&group.error),
        ]
    };
    out.print(&causes, || match causes.items.as_slice() {
        [] => "No failed or interrupted instances match.".into(),
        groups => table(
            [
                "CAUSE",
                "INSTANCES",
                "LATEST",
                "CLASS",
                "CONNECTION",
                "ERROR",
            ],
            &[1],
            groups.iter().map(row),
        ),
    })?;
    Ok(Exit::Done)
}
