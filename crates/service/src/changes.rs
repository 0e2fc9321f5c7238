//! Words an edit for the audit trail, and for an import's report.

use serde::Serialize;
use serde_json::Value;

const MAX_SHOWN_BYTES: usize = 200;

/// `port: 25 → 587; host: "a" → "b"`. Give it views, which hold no secret. `()` stands for nothing.
pub(crate) fn between(before: &impl Serialize, after: &impl Serialize) -> String {
    let before = serde_json::to_value(before).unwrap_or_default();
    let after = serde_json::to_value(after).unwrap_or_default();
    let mut found = Vec::new();
    compare("", &before, &after, &mut found);
    found.join("; ")
}

fn compare(path: &str, before: &Value, after: &Value, found: &mut Vec<String>) {
    if before.is_object() || after.is_object() {
        let objects = [before, after].into_iter().filter_map(Value::as_object);
        let keys = std::collections::BTreeSet::from_iter(objects.flat_map(|it| it.keys()));
        for key in keys {
            let path = format!("{path}.{key}");
            compare(&path, &before[key], &after[key], found);
        }
        return;
    }
    let is_blank =
        |it: &Value| it.is_null() || it == "" || it.as_array().is_some_and(Vec::is_empty);
    if before == after || (is_blank(before) && is_blank(after)) {
        return;
    }
    let (name, old, new) = (
        path.trim_start_matches('.'),
        before.to_string(),
        after.to_string(),
    );
    found.push(if old.len().max(new.len()) > MAX_SHOWN_BYTES {
        format!("{name} changed")
    } else if before.is_null() {
        format!("{name}: {new}")
    } else {
        format!("{name}: {old} → {new}")
    });
}

/// Adds that a write-only field was given, which no view shows.
pub(crate) fn noting(field: &str, was_given: bool, changes: String) -> String {
    match (was_given, changes.is_empty()) {
        (false, _) => changes,
        (true, true) => format!("{field} changed"),
        (true, false) => format!("{changes}; {field} changed"),
    }
}

/// The names of the top-level fields that differ. It gives no value, so these may hold secrets.
pub(crate) fn differing_fields<T: Serialize>(ours: &T, theirs: &T) -> Vec<String> {
    let [ours, theirs] = [ours, theirs].map(|it| serde_json::to_value(it).unwrap_or_default());
    let objects = [&ours, &theirs].into_iter().filter_map(Value::as_object);
    let keys = std::collections::BTreeSet::from_iter(objects.flat_map(|it| it.keys()));
    keys.into_iter()
        .filter(|key| ours[*key] != theirs[*key])
        .cloned()
        .collect()
}
