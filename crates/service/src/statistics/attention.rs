//! What waits for a person now.

use std::{collections::BTreeSet, time::Duration};

use model::{
    AttentionItem, AttentionKind, Caller, CaptureView, Captures, DEFAULT_PAGE_SIZE, InstanceFilter,
    InstanceState, LIST_WINDOW, Result, counted, elapsed, size,
};

use crate::Reprise;

const CAUSES_SHOWN: usize = 5;
const INSTANCES_LOOKED_AT: u32 = 5;
const LONG_LAG: Duration = Duration::from_secs(60);
const LONG_WAIT: &str = "1h";

fn item(kind: AttentionKind, title: String, detail: impl Into<String>) -> AttentionItem {
    AttentionItem {
        kind,
        title,
        detail: detail.into(),
        subject: None,
        instances: None,
    }
}

fn at_least(is_cut: bool, text: String) -> String {
    if is_cut {
        format!("At least {text}")
    } else {
        text
    }
}

fn capture_item(capture: CaptureView) -> Option<AttentionItem> {
    let lag = capture.status.lag_milliseconds.map(Duration::from_millis);
    let held = capture.status.held_log_bytes;
    let (title, trouble) = match held.filter(|it| *it > capture.max_held_log_bytes) {
        Some(held) => (
            "Capture holds log",
            format!("makes its source keep {}", size(held)),
        ),
        None => {
            let lag = lag.filter(|it| *it >= LONG_LAG)?;
            (
                "Capture lags",
                format!("is {} behind its source", elapsed(lag)),
            )
        }
    };
    let detail = format!("Task {} of {} {trouble}.", capture.task, capture.workflow);
    Some(AttentionItem {
        subject: Some(capture.id),
        ..item(AttentionKind::Capture, title.into(), detail)
    })
}

impl Reprise {
    pub(crate) async fn attention_items(&self, caller: &Caller) -> Result<Vec<AttentionItem>> {
        let store = &self.engine.store;
        let mut items = self.stopped_by_cause().await?;
        let approvals = store.count_approvals().await?;
        items.extend((approvals > 0).then(|| {
            let title = counted(approvals, "approval");
            item(AttentionKind::Approvals, title, "Waiting for a decision.")
        }));
        let captures = self.captures(caller, None).await?;
        items.extend(captures.into_iter().filter_map(capture_item));
        items.extend(self.engine.holds().into_iter().map(|held| AttentionItem {
            subject: Some(held.hold.connection.clone()),
            ..item(
                AttentionKind::Hold,
                "Connection held".into(),
                held.sentence(),
            )
        }));
        let unsent = store.count_failed_mails().await?;
        items.extend((unsent > 0).then(|| {
            let title = counted(unsent, "unsent alert");
            item(
                AttentionKind::UnsentAlerts,
                title,
                "Tried, and still in the outbox.",
            )
        }));
        let inboxes = store.inboxes(true, None, DEFAULT_PAGE_SIZE).await?;
        items.extend((!inboxes.is_empty()).then(|| {
            let open = counted(inboxes.iter().map(|it| it.open).sum(), "open reject");
            let title = at_least(inboxes.len() >= DEFAULT_PAGE_SIZE as usize, open);
            item(
                AttentionKind::Rejects,
                title,
                "Rows to correct and resend, or to discard.",
            )
        }));
        for state in [InstanceState::Waiting, InstanceState::Queued] {
            items.extend(self.long_waits(state).await?);
        }
        Ok(items)
    }

    /// A sentence that names the workflows of the newest instances that match.
    async fn workflows_among(&self, filter: &InstanceFilter, count: u64) -> Result<String> {
        let newest = self.engine.list(filter, INSTANCES_LOOKED_AT).await?.items;
        let names = BTreeSet::from_iter(newest.iter().map(|it| it.workflow.as_str()));
        Ok(match Vec::from_iter(names).join(", ") {
            names if names.is_empty() => names,
            names if count > newest.len() as u64 => format!("The newest are in {names}. "),
            names => format!("In {names}. "),
        })
    }

    async fn stopped_by_cause(&self) -> Result<Vec<AttentionItem>> {
        let causes = self.engine.causes(&InstanceFilter::default()).await?;
        let (shown, others) = causes.split_at(causes.len().min(CAUSES_SHOWN));
        let stopped = |count| counted(count, "stopped instance");
        let mut items = Vec::new();
        for cause in shown {
            let mut filter = InstanceFilter {
                states: vec![InstanceState::Failed, InstanceState::Interrupted],
                ..InstanceFilter::default()
            };
            filter.trouble.cause = Some(cause.id);
            let place = cause.connection.as_ref().map(|it| format!("{it}: "));
            let workflows = self.workflows_among(&filter, cause.instances).await?;
            let detail = format!("{workflows}{}{}", place.unwrap_or_default(), cause.error);
            items.push(AttentionItem {
                instances: Some(filter.fields()),
                ..item(AttentionKind::Stopped, stopped(cause.instances), detail)
            });
        }
        let rest = (!others.is_empty()).then(|| {
            let title = stopped(others.iter().map(|it| it.instances).sum());
            let title = at_least(causes.len() == model::MAX_CAUSES as usize, title);
            item(AttentionKind::Stopped, title, "With other causes.")
        });
        items.extend(rest);
        Ok(items)
    }

    async fn long_waits(&self, state: InstanceState) -> Result<Option<AttentionItem>> {
        let filter = InstanceFilter {
            states: vec![state],
            to: LONG_WAIT.parse().ok(),
            ..InstanceFilter::default()
        };
        let search = self.engine.search(&filter, LIST_WINDOW);
        Ok(self.engine.store.window(&search).await?.map(|window| {
            let title = counted(window.count, &format!("{state} instance"));
            let title = at_least(window.count == u64::from(LIST_WINDOW), title);
            AttentionItem {
                instances: Some(filter.fields()),
                ..item(AttentionKind::LongWait, title, "Created over an hour ago.")
            }
        }))
    }
}
