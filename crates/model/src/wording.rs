//! Numbers and times as people read them, the same in mail, logs, the terminal and the console.

use std::time::Duration;

use jiff::Timestamp;

use crate::{Covered, Receipt, ReceiptAttempt, Rows};

/// `1234567` as `1,234,567`.
pub fn grouped(number: u64) -> String {
    let digits = number.to_string();
    let mut text = String::new();
    for (index, digit) in digits.chars().enumerate() {
        if index > 0 && (digits.len() - index).is_multiple_of(3) {
            text.push(',');
        }
        text.push(digit);
    }
    text
}

/// `1 row`, `1,200 rows`.
pub fn counted(number: u64, noun: &str) -> String {
    let plural = if number == 1 { "" } else { "s" };
    format!("{} {noun}{plural}", grouped(number))
}

/// Each is 1,024 times the one before, as in PostgreSQL's and MySQL's own settings.
pub const SIZE_UNITS: [&str; 5] = ["B", "KB", "MB", "GB", "TB"];

/// `512 B`, `1.5 GB`.
pub fn size(bytes: u64) -> String {
    match (bytes.max(1).ilog(1024) as usize).min(SIZE_UNITS.len() - 1) {
        0 => format!("{bytes} B"),
        power => {
            let unit = (1_u64 << (10 * power)) as f64;
            format!("{:.1} {}", bytes as f64 / unit, SIZE_UNITS[power])
        }
    }
}

/// `2027-01-02 03:12:40 UTC`.
pub fn utc(time: Timestamp) -> String {
    time.strftime("%Y-%m-%d %H:%M:%S UTC").to_string()
}

/// `12 ms`, `3.4 s`, `5 min 02 s`, `2 h 05 min`.
pub fn elapsed(duration: Duration) -> String {
    match duration.as_secs() {
        0 => format!("{} ms", duration.as_millis()),
        seconds @ 1..60 if duration.subsec_millis() == 0 => format!("{seconds} s"),
        seconds @ 1..60 => format!("{seconds}.{} s", duration.subsec_millis() / 100),
        seconds @ 60..3600 => format!("{} min {:02} s", seconds / 60, seconds % 60),
        seconds => format!("{} h {:02} min", seconds / 3600, seconds / 60 % 60),
    }
}

/// The time from `start` to `end`, or zero if the clock was set back in between.
pub fn between(start: Timestamp, end: Timestamp) -> Duration {
    end.duration_since(start).try_into().unwrap_or_default()
}

/// `500 read = 490 written + 10 rejected`, without the fates that befell no row.
pub fn row_counts(rows: Rows) -> String {
    let mut text = format!(
        "{} read = {} written",
        grouped(rows.read),
        grouped(rows.written)
    );
    let others = [
        (rows.rejected, "rejected"),
        (rows.filtered, "filtered"),
        (
            rows.duplicates,
            if rows.duplicates == 1 {
                "duplicate"
            } else {
                "duplicates"
            },
        ),
    ];
    for (count, fate) in others.into_iter().filter(|(count, _)| *count > 0) {
        text += &format!(" + {} {fate}", grouped(count));
    }
    text
}

/// `orders.csv line 2 to 301`, or both places in full where they differ in more than that.
pub fn span(Covered { first, last }: &Covered) -> String {
    match first.rsplit_once(' ').zip(last.rsplit_once(' ')) {
        Some(((start, _), (same, end))) if start == same => format!("{first} to {end}"),
        _ => format!("{first} to {last}"),
    }
}

/// `rows 1 to 300 (orders.csv line 2 to 301)`.
pub fn row_range(attempt: &ReceiptAttempt) -> String {
    let rows = match attempt.first_row.zip(attempt.last_row) {
        Some((first, last)) => format!("rows {} to {}", grouped(first), grouped(last)),
        None => "no rows".to_owned(),
    };
    match &attempt.covered {
        Some(covered) => format!("{rows} ({})", span(covered)),
        None => rows,
    }
}

/// A sentence on the work that recovery saved, if it saved any.
pub fn saving(receipt: &Receipt) -> Option<String> {
    let time = match receipt.saved_milliseconds {
        // A crash can hide how long a short attempt ran.
        0 => String::new(),
        time => format!(", which had taken {}", elapsed(Duration::from_millis(time))),
    };
    let rows = counted(receipt.saved_rows, "row");
    (receipt.saved_rows > 0).then(|| format!("Recovery saved reading {rows} again{time}."))
}

/// Each word of `search` is in one of the texts, in any letter case.
pub fn has_words(texts: &[&str], search: &str) -> bool {
    let has = |word| texts.iter().any(|it| it.to_lowercase().contains(word));
    search.to_lowercase().split_whitespace().all(has)
}

/// The first `characters` of `text`, with an ellipsis if there are more.
pub fn clipped(text: &str, characters: usize) -> String {
    match text.char_indices().nth(characters) {
        Some((end, _)) => format!("{}…", &text[..end]),
        None => text.to_owned(),
    }
}
