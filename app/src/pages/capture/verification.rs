//! The latest comparison of a capture's source and target.

use leptos::prelude::*;
use model::{Difference, TableComparison, Verification, grouped};

use crate::components::{
    layout::{Column, Table},
    status::capitalized,
    time,
    value::shown,
};

const MAX_KEYS_SHOWN: usize = 50;
const KEY_CHARACTERS: usize = 200;

const COLUMNS: &[Column] = &[
    Column::Text("Table"),
    Column::Text("Result"),
    Column::Number("Source rows"),
    Column::Number("Target rows"),
    Column::Text("Source checksum"),
    Column::Text("Target checksum"),
];

pub fn view(verification: &Verification) -> AnyView {
    let icon = match verification.ended_at {
        None => "running",
        Some(_) if verification.is_equal() => "completed",
        Some(_) => "error",
    };
    let origin = format!(
        "Started at {} by {}.",
        time::shown(verification.started_at),
        verification.started_by
    );
    let tables = (!verification.tables.is_empty()).then(|| {
        let mut tables = Vec::from_iter(&verification.tables);
        tables.sort_by_key(|it| it.is_equal());
        let rows = tables.into_iter().map(entry).collect();
        view! { <Table label="Comparison" columns=COLUMNS rows grouped=true /> }
    });
    view! {
        <section class="verification" aria-label="Verification">
            <p data-icon=icon role="status">
                <span><b>{verification.verdict()}</b> " " <span class="muted">{origin}</span></span>
            </p>
            {tables}
        </section>
    }
    .into_any()
}

fn entry(table: &TableComparison) -> AnyView {
    let (icon, result) = match table.differing_rows {
        _ if table.is_equal() => ("completed", "Equal".to_owned()),
        0 => ("warning", "Not compared".to_owned()),
        1 => ("error", "1 row differs".to_owned()),
        rows => ("error", format!("{} rows differ", grouped(rows))),
    };
    let notes = (!table.is_equal()).then(|| {
        view! { <tr class="notes"><td colspan=COLUMNS.len().to_string()>{notes(table)}</td></tr> }.into_any()
    });
    view! {
        <tbody class="attempt">
            <tr>
                <td class="name">{table.table.clone()}</td>
                <td class="corner"><span class="state" data-icon=icon>{result}</span></td>
                <td class="number" data-label="Source rows">{grouped(table.source_rows)}</td>
                <td class="number" data-label="Target rows">{grouped(table.target_rows)}</td>
                <td data-label="Source"><code>{table.source_checksum.clone()}</code></td>
                <td data-label="Target"><code>{table.target_checksum.clone()}</code></td>
            </tr>
            {notes}
        </tbody>
    }
    .into_any()
}

fn notes(table: &TableComparison) -> AnyView {
    let key = |it: &Difference| {
        view! { <li><span class="flag">{capitalized(it.kind.as_str())}</span> {shown(Some(&it.key), KEY_CHARACTERS)}</li> }
    };
    let keys = Vec::from_iter(table.differences.iter().take(MAX_KEYS_SHOWN).map(key));
    let hidden = table.differing_rows.saturating_sub(keys.len() as u64);
    let more = (hidden > 0)
        .then(|| view! { <li class="muted">{format!("and {} more", grouped(hidden))}</li> });
    let problem = table
        .problem
        .clone()
        .map(|text| view! { <p class="error">{text}</p> });
    view! { {problem} <ul aria-label="Differing keys">{keys} {more}</ul> }.into_any()
}
