use leptos::prelude::*;
use model::{CaptureView, Lack};

use super::link;
use crate::{
    components::{dialog::Dialog, field::Field, lacks},
    web::draft::Draft,
};

pub fn check(capture: &CaptureView, found: Option<&[Lack]>, draft: &Draft) -> AnyView {
    let (to, source, found) = (
        link(capture, "check"),
        capture.source.clone(),
        found.map(lacks::lacks),
    );
    view! {
        <Dialog id="check" title="Check source" to draft submit="Check" dismiss="Close">
            <p class="muted">"Asks " <code>{source}</code> " for what the capture needs, and creates nothing."</p>
            {found}
        </Dialog>
    }
    .into_any()
}

pub fn verify(capture: &CaptureView, draft: &Draft) -> AnyView {
    let to = link(capture, "verify");
    view! {
        <Dialog id="verify" title="Verify" to draft submit="Verify">
            <p>"Reads every captured table at the source and in the target, and compares them."</p>
        </Dialog>
    }
    .into_any()
}

pub fn recopy(capture: &CaptureView, table: &str, draft: &Draft) -> AnyView {
    let to = link(capture, "recopy").with("table", table);
    let when = match capture.is_live {
        true => "Changes to the other tables wait until the copy is done.",
        false => "The copy begins when the capture is next recovered or started.",
    };
    view! {
        <Dialog id="recopy" title=format!("Copy {table} again") to draft submit="Copy again" destructive=true>
            <p>"The table's rows in the target are replaced by the source's. No other table is copied. " {when}</p>
        </Dialog>
    }
    .into_any()
}

pub fn reset(capture: &CaptureView, draft: &Draft) -> AnyView {
    let (to, source) = (link(capture, "reset"), capture.source.clone());
    let title = format!("Reset {} / {}", capture.workflow, capture.task);
    let force = Field::new(
        draft,
        "force",
        "Forget it even if a database cannot be reached",
    )
    .hint("A slot that is left behind keeps log until somebody drops it by hand.")
    .checkbox();
    view! {
        <Dialog id="reset" title to draft submit="Reset capture" destructive=true>
            <p>
                "This destroys the capture's place in the log, and any slot and publication that it has at "
                <code>{source}</code> ". The changes that have not reached the target can never be read."
            </p>
            <p>
                "The target's tables and rows stay. The next start copies every table again, in place of those rows."
            </p>
            {force}
        </Dialog>
    }
    .into_any()
}
