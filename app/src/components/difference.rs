//! How two versions of a workflow differ. A line has a sign as well as a colour.

use leptos::prelude::*;
use model::{DiffLine, FileDifference, VersionDifference};

#[component]
pub fn DifferenceView<'a>(difference: &'a VersionDifference) -> AnyView {
    let label = format!("From version {} to {}", difference.from, difference.to);
    let remarks = difference.remarks().into_iter();
    let remarks = remarks.map(|text| view! { <p class="muted">{text}</p> });
    view! {
        <section class="difference" aria-label=label.clone()>
            <h3>{label.clone()}</h3>
            {remarks.collect_view().into_any()}
            {difference.files.iter().map(file).collect_view().into_any()}
        </section>
    }
    .into_any()
}

fn file(file: &FileDifference) -> AnyView {
    let notes = file.notes.iter().map(|it| view! { <p>{it.clone()}</p> });
    let hunk = |lines: &Vec<DiffLine>| view! { <ol>{lines.iter().map(line).collect_view()}</ol> };
    view! {
        <article>
            <h4>{file.title().to_owned()} " " <small>{file.change.as_str()}</small></h4>
            {notes.collect_view().into_any()}
            {file.hunks.iter().map(hunk).collect_view().into_any()}
        </article>
    }
    .into_any()
}

fn line(line: &DiffLine) -> AnyView {
    view! {
        <li data-change=line.change.as_str() data-line=line.number.to_string()>
            <code>{format!("{} {}", line.sign(), line.text)}</code>
        </li>
    }
    .into_any()
}
