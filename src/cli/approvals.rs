//! `approvals`, `approve` and `reject`.

use clap::Args;
use model::{
    ApprovalFilter, DecisionRequest, InstanceId, InstanceView, Page, PendingApproval, Verdict, utc,
};
use reqwest::Method;

use super::{
    Exit,
    arguments::Remote,
    print::{Output, note, one_line, outcome, table},
};

#[derive(Args)]
pub struct List {
    /// How many to list
    #[arg(long, default_value_t = model::DEFAULT_PAGE_SIZE)]
    limit: u32,
    /// List those of instances older than this one
    #[arg(long, value_name = "ID")]
    cursor: Option<InstanceId>,
    #[command(flatten)]
    server: Remote,
}

#[derive(Args)]
pub struct Decide {
    id: InstanceId,
    /// Which task, if several are asking
    #[arg(long)]
    task: Option<String>,
    /// A remark that is kept with the decision
    #[arg(long, value_name = "TEXT")]
    note: Option<String>,
    #[command(flatten)]
    server: Remote,
}

pub async fn list(arguments: List, out: Output) -> anyhow::Result<Exit> {
    let client = arguments.server.connect()?;
    let filter = ApprovalFilter {
        limit: Some(arguments.limit),
        cursor: arguments.cursor,
    };
    let request = client.request(Method::GET, &["approvals"]).query(&filter);
    let page: Page<PendingApproval> = client.call(request).await?;
    let row = |it: &PendingApproval| {
        [
            it.instance.to_string(),
            it.workflow.clone(),
            it.task.clone(),
            it.date.to_string(),
            it.approval.deciders(),
            it.until.map(utc).unwrap_or_default(),
            one_line(&it.approval.message),
        ]
    };
    let header = [
        "ID",
        "WORKFLOW",
        "TASK",
        "DATE",
        "APPROVERS",
        "UNTIL",
        "MESSAGE",
    ];
    out.print(&page, || match page.items.is_empty() {
        true => "Nothing is waiting for an approval.".into(),
        false => table(header, &[], page.items.iter().map(row)),
    })?;
    if let Some(next) = page.next {
        note(&format!("For older ones, add --cursor {next}"));
    }
    Ok(Exit::Done)
}

pub async fn decide(verdict: Verdict, arguments: Decide, out: Output) -> anyhow::Result<Exit> {
    let client = arguments.server.connect()?;
    let action = match verdict {
        Verdict::Approved => "approve",
        Verdict::Rejected => "reject",
    };
    let decision = DecisionRequest {
        task: arguments.task,
        attempt: None,
        note: arguments.note,
    };
    let request = client
        .post_to_instance(arguments.id, action)
        .json(&decision);
    let instance: InstanceView = client.call(request).await?;
    out.print(&instance, || outcome(&instance))?;
    Ok(Exit::Done)
}

/// For `show`: the instance's relatives, its time limit, and what it has asked.
pub fn facts(instance: &InstanceView) -> Vec<(&'static str, String)> {
    let parent = instance.parent.iter();
    let mut facts =
        Vec::from_iter(parent.map(|it| ("Parent", format!("{} {}", it.workflow, it.id))));
    facts.extend(instance.deadline.map(|it| ("Time limit", utc(it))));
    for attempt in &instance.attempts {
        let task = &attempt.task;
        let child = attempt.child.iter();
        facts.extend(child.map(|it| ("Child", format!("{task}: {} {}", it.workflow, it.id))));
        if let Some(approval) = &attempt.approval {
            facts.push(("Asked", format!("{task}: {}", approval.message)));
            let decision = approval.decision.iter();
            facts.extend(decision.map(|it| ("Decided", format!("{}, {it}", utc(it.at)))));
        }
    }
    facts.dedup();
    facts
}
