//! What a node has, and a workflow or a connection can require.

const MAX_LABEL_BYTES: usize = 63;

/// Capitals are refused, so that two spellings never pass for two labels.
pub fn check_label(text: &str) -> Result<String, String> {
    let is_plain = |letter: char| letter.is_ascii_lowercase() || letter.is_ascii_digit();
    let is_good = text.len() <= MAX_LABEL_BYTES
        && text.starts_with(is_plain)
        && text.chars().all(|it| is_plain(it) || "_.-".contains(it));
    is_good.then(|| text.to_owned()).ok_or_else(|| {
        format!(
            "A label has up to {MAX_LABEL_BYTES} small letters, digits, _, - and dots, and starts with a letter or a digit, as in eu-west."
        )
    })
}
