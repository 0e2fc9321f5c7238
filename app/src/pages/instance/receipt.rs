//! Each mapping's account of its rows, over all of its attempts.

use leptos::prelude::*;
use model::{
    InstanceId, InstanceView, Receipt, ReceiptAttempt, counted, grouped, row_range, saving,
};

use super::Selection;
use crate::{
    components::{layout::Panel, status::State},
    web::link::Link,
};

pub fn panel(instance: &InstanceView, selection: &Selection) -> Option<AnyView> {
    let entry = |receipt| entry(instance.id, receipt, selection);
    let entries: Vec<_> = instance.receipts.iter().map(entry).collect();
    (!entries.is_empty())
        .then(|| view! { <Panel id="receipts" title="Receipt">{entries}</Panel> }.into_any())
}

/// A link to each inbox that has rejects.
pub fn inbox_links(instance: &InstanceView) -> Option<AnyView> {
    let link = |receipt: &Receipt| {
        let text = format!(
            "{} of {}",
            counted(receipt.rows.rejected, "reject"),
            receipt.task
        );
        view! { <a href=Link::inbox(instance.id, &receipt.task).href()>{text}</a> }
    };
    let with_rejects = instance.receipts.iter().filter(|it| it.rows.rejected > 0);
    let links: Vec<_> = with_rejects.map(link).collect();
    (!links.is_empty())
        .then(|| view! { <p id="inbox-links" data-icon="rejects">{links}</p> }.into_any())
}

fn entry(id: InstanceId, receipt: &Receipt, selection: &Selection) -> AnyView {
    let (icon, mark) = match (receipt.adds_up, receipt.is_final) {
        (false, _) => ("error", "Does not add up"),
        (true, false) => ("waiting", "Counts are not final"),
        (true, true) => ("completed", "Adds up"),
    };
    let (attempts, earlier) = selection.recent(&receipt.attempts, id);
    let staged = (receipt.staged_rows > 0).then(|| {
        let rows = counted(receipt.staged_rows, "row");
        format!("{rows} staged, which readers do not see until the load completes.")
    });
    let unfinished = (receipt.is_final && !receipt.is_done && !receipt.is_capture)
        .then(|| "The load has not reached the end of its source.".to_owned());
    let remarks = saving(receipt).into_iter().chain(staged).chain(unfinished);
    let remarks = remarks.map(|text| view! { <p class="muted">{text}</p> });
    view! {
        <article id=format!("receipt-{}", receipt.task) class="receipt">
            <header>
                <b>{receipt.task.clone()}</b>
                <span class="muted">{format!("{} → {}", receipt.source, receipt.target)}</span>
                <span class="state" data-icon=icon>{mark}</span>
            </header>
            {sum(id, receipt)}
            {bar(attempts, receipt.rows.read)}
            {earlier}
            <ol>{attempts.iter().map(attempt).collect_view()}</ol>
            {remarks.collect_view().into_any()}
        </article>
    }
    .into_any()
}

fn sum(id: InstanceId, receipt: &Receipt) -> AnyView {
    let rows = receipt.rows;
    let term = |count, fate: &'static str| {
        view! { <span><b>{grouped(count)}</b> " " {fate}</span> }.into_any()
    };
    let mut rejected = term(rows.rejected, "rejected");
    if rows.rejected > 0 {
        rejected =
            view! { <a href=Link::inbox(id, &receipt.task).href()>{rejected}</a> }.into_any();
    }
    view! {
        <p class="sum">
            {term(rows.read, "read")} {if receipt.adds_up { " = " } else { " ≠ " }}
            {term(rows.written, "written")} " + " {rejected} " + "
            {term(rows.filtered, "filtered")} " + " {term(rows.duplicates, "duplicates")}
        </p>
    }
    .into_any()
}

/// The shares of the rows read. It is SVG, as the content security policy allows no inline style.
fn bar(attempts: &[ReceiptAttempt], read: u64) -> Option<AnyView> {
    let share = |rows: u64| format!("{:.2}%", rows as f64 * 100.0 / read.max(1) as f64);
    let segment = |attempt: &ReceiptAttempt| {
        let (start, width) = (share(attempt.first_row? - 1), share(attempt.rows.read));
        Some(view! { <rect x=start width=width height="100%"></rect> })
    };
    let segments: Vec<_> = attempts.iter().filter_map(segment).collect();
    (segments.len() > 1)
        .then(|| view! { <svg class="ranges" aria-hidden="true">{segments}</svg> }.into_any())
}

fn attempt(attempt: &ReceiptAttempt) -> AnyView {
    view! {
        <li>
            <span class="muted">{format!("#{}", attempt.attempt)}</span>
            <State word=attempt.state.as_str() />
            <span>{row_range(attempt)}</span>
        </li>
    }
    .into_any()
}
