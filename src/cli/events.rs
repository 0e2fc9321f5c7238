//! Prints the event log, and follows it.

use std::{
    collections::{BTreeSet, VecDeque},
    time::Duration,
};

use clap::Args;
use model::{
    DEFAULT_PAGE_SIZE, ErrorKind, EventFilter, EventKind, EventPage, InstanceId, LogEvent,
    MAX_PAGE_SIZE, Result, Severity, Since, utc,
};
use reqwest::Method;

use super::{
    Exit,
    arguments::Remote,
    client::Client,
    print::{Output, note, plain, say},
};

const POLL: Duration = Duration::from_millis(500);
/// Events that waited out a store's outage come in just after it, under older ids.
const POLLS_OF_OVERLAP: usize = 6;

#[derive(Args)]
pub struct EventsArguments {
    /// Words that must all occur, in any letter case
    text: Vec<String>,
    /// domain, instance, task or user
    #[arg(long)]
    kind: Option<EventKind>,
    /// info, warning or error: this one or worse
    #[arg(long)]
    severity: Option<Severity>,
    /// A time or how long ago: 30m, 12h, 2d, 2027-01-31 or 2027-01-31T02:00Z
    #[arg(long)]
    since: Option<Since>,
    /// As --since
    #[arg(long, conflicts_with = "follow")]
    until: Option<Since>,
    /// Only this node's
    #[arg(long)]
    node: Option<String>,
    /// Only this workflow's
    #[arg(long)]
    workflow: Option<String>,
    /// Only this instance's
    #[arg(long, value_name = "ID")]
    instance: Option<InstanceId>,
    /// Only what this user did
    #[arg(long)]
    user: Option<String>,
    /// Leave out the starts of workflows
    #[arg(long)]
    no_starts: bool,
    /// How many of the newest to print
    #[arg(long, default_value_t = DEFAULT_PAGE_SIZE)]
    limit: u32,
    /// Keep printing new events
    #[arg(long, short)]
    follow: bool,
    #[command(flatten)]
    server: Remote,
}

pub async fn events(arguments: EventsArguments, out: Output) -> anyhow::Result<Exit> {
    let client = arguments.server.connect()?;
    let filter = EventFilter {
        kind: arguments.kind,
        severity: arguments.severity,
        since: arguments.since,
        until: arguments.until,
        node: arguments.node,
        workflow: arguments.workflow,
        instance: arguments.instance,
        text: Some(arguments.text.join(" ")).filter(|text| !text.is_empty()),
        user: arguments.user,
        starts: arguments.no_starts.then_some(false),
        limit: Some(arguments.limit),
        ..EventFilter::default()
    };
    let first = newest(&client, &filter, arguments.limit as usize).await?;
    if out.json && !arguments.follow {
        out.print(&first, String::new)?;
        return Ok(Exit::Done);
    }
    for event in first.items.iter().rev() {
        print(event, out)?;
    }
    if arguments.follow {
        follow(&client, filter, first, out).await?;
    } else if first.items.is_empty() {
        note("No event matches.");
    }
    Ok(Exit::Done)
}

async fn page(client: &Client, filter: &EventFilter) -> Result<EventPage> {
    let request = client.request(Method::GET, &["events"]);
    client.call(request.query(&filter.pairs())).await
}

/// Looks further until it has `count` events, or there are no more.
async fn newest(client: &Client, filter: &EventFilter, count: usize) -> Result<EventPage> {
    let mut all = page(client, filter).await?;
    while all.next.is_some() && all.items.len() < count {
        let missing = (count - all.items.len()).min(MAX_PAGE_SIZE as usize);
        let mut further = filter.at(all.next);
        further.limit = Some(missing as u32);
        let older = page(client, &further).await?;
        all.items.extend(older.items);
        (all.next, all.searched_to) = (older.next, older.searched_to);
    }
    Ok(all)
}

async fn follow(
    client: &Client,
    mut filter: EventFilter,
    first: EventPage,
    out: Output,
) -> anyhow::Result<()> {
    let mut seen = BTreeSet::from_iter(first.items.iter().map(|it| it.id));
    // What the limit left out of the first page stays out.
    let mut marks = VecDeque::from([first.next.unwrap_or(first.follow).max(first.follow)]);
    filter.limit = Some(MAX_PAGE_SIZE);
    let mut is_away = false;
    loop {
        tokio::time::sleep(POLL).await;
        let after = marks[0];
        filter.after = Some(after);
        let news = match newest(client, &filter, usize::MAX).await {
            Err(error) if error.kind == ErrorKind::Unavailable => {
                if !std::mem::replace(&mut is_away, true) {
                    note("The server is away. Waiting for it to come back.");
                }
                continue;
            }
            news => news?,
        };
        is_away = false;
        seen = seen.split_off(&after);
        for event in news.items.iter().rev().filter(|it| seen.insert(it.id)) {
            print(event, out)?;
        }
        // A mark never moves back, as what lay before it is no longer known to have been printed.
        marks.push_back(marks.iter().copied().fold(news.follow, Ord::max));
        if marks.len() > POLLS_OF_OVERLAP {
            marks.pop_front();
        }
    }
}

fn print(event: &LogEvent, out: Output) -> anyhow::Result<()> {
    if out.json {
        return Ok(say(&serde_json::to_string(event)?)?);
    }
    let about = [
        event.workflow.clone(),
        event.instance.map(String::from),
        event.task.clone(),
    ];
    let about = Vec::from_iter(about.into_iter().flatten()).join(" ");
    let line = format!(
        "{}  {:<7}  {:<8}  {}  {about}{}{}",
        utc(event.at),
        event.severity,
        event.kind,
        event.node.as_deref().unwrap_or("-"),
        if about.is_empty() { "" } else { "  " },
        event.message,
    );
    Ok(say(&plain(&line).replace('\n', " "))?)
}
