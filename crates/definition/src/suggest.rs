//! Advice for a name that is not known.

const MAX_LISTED: usize = 25;

/// A sentence that offers the nearest of `known`, or lists them if none is near.
pub(crate) fn instead_of<'a>(given: &str, known: impl IntoIterator<Item = &'a str>) -> String {
    let mut known: Vec<_> = known.into_iter().collect();
    known.sort_unstable();
    if let Some(name) = nearest(given, &known) {
        return format!("Did you mean `{name}`?");
    }
    if known.is_empty() {
        return "The workflow has none.".to_owned();
    }
    let more = match known.len().saturating_sub(MAX_LISTED) {
        0 => String::new(),
        more => format!(" and {more} more"),
    };
    known.truncate(MAX_LISTED);
    format!("Choose from `{}`{more}.", known.join("`, `"))
}

/// The one of `known` that `given` is most likely a slip for.
pub fn nearest<'a>(given: &str, known: &[&'a str]) -> Option<&'a str> {
    let given = given.chars().take(100).collect::<String>().to_lowercase();
    let likeness = |name: &str| strsim::jaro_winkler(&given, &name.to_lowercase());
    known
        .iter()
        .map(|name| (likeness(name), *name))
        .filter(|(likeness, _)| *likeness >= 0.75)
        .max_by(|a, b| a.0.total_cmp(&b.0))
        .map(|(_, name)| name)
}
