//! What a capture's source lacks, with the statements that mend it.

use leptos::prelude::*;
use model::{Lack, Severity};

use super::status::{Done, Notice};

pub fn lacks(lacks: &[Lack]) -> AnyView {
    let entry = |lack: &Lack| {
        let severity = if lack.is_blocking {
            Severity::Error
        } else {
            Severity::Warning
        };
        let fix = lack
            .fix
            .clone()
            .map(|fix| view! { <pre tabindex="0">{fix}</pre> });
        view! { <li><Notice severity text=lack.problem.clone() /> {fix}</li> }.into_any()
    };
    let is_ready = !lacks.iter().any(|lack| lack.is_blocking);
    view! {
        <div id="lacks" class="stack">
            {is_ready.then(|| view! { <Done text="The source has all that the capture needs." /> })}
            <ul class="stack">{lacks.iter().map(entry).collect_view()}</ul>
        </div>
    }
    .into_any()
}
