//! Works out a CSV file's delimiter, and where its header is, from its first records.

use super::records::{Dialect, Records};
use crate::batch::{Cell, Form};
use crate::file::title::{SAMPLE_RECORDS, Sample, Title, is_empty_row};

const DELIMITERS: [u8; 4] = *b",;\t|";

/// Two delimiters that split the sample equally well.
pub struct Rivals(pub u8, pub u8);

/// The text as one dialect splits it.
struct Reading {
    dialect: Dialect,
    sample: Sample,
    /// The sample ends at a record that has the delimiter, but cannot be split to its end.
    is_cut_short: bool,
}

impl Reading {
    fn new(text: &[u8], is_whole: bool, delimiter: u8) -> Self {
        let read = |is_padded| {
            let dialect = Dialect {
                delimiter,
                is_padded,
            };
            split(text, is_whole, dialect)
        };
        match (delimiter != b' ').then(|| read(true)) {
            Some((padded, true)) => padded,
            _ => read(false).0,
        }
    }

    /// Whether the text is likelier a damaged table with this delimiter than a single column.
    fn is_damaged_table(&self, text: &[u8]) -> bool {
        let is_in_most_lines = || {
            let lines = text.split(is_line_end).filter(|it| !it.is_empty());
            let (with, without): (Vec<_>, Vec<_>) = lines
                .take(SAMPLE_RECORDS)
                .partition(|it| it.contains(&self.dialect.delimiter));
            with.len() > without.len()
        };
        self.is_cut_short && (self.sample.first_width() == 0 || is_in_most_lines())
    }
}

fn is_line_end(byte: &u8) -> bool {
    matches!(byte, b'\r' | b'\n')
}

/// Also says whether there are values after a delimiter, and a space comes before each of them.
fn split(text: &[u8], is_whole: bool, dialect: Dialect) -> (Reading, bool) {
    let is_spaced = |cell: &Cell| {
        let start = cell.start as usize - usize::from(cell.form != Form::Bare);
        text[start - 1] == b' ' || text.get(start) == Some(&b' ')
    };
    let mut records = Records::new(text, dialect, is_whole);
    let (mut sample, mut cells) = (Sample::default(), Vec::new());
    let (mut line, mut is_apart, mut are_all_spaced) = (0, false, None);
    let mut is_cut_short = false;
    while !sample.is_full() {
        let outcome = records.next(&mut cells);
        if outcome != Ok(true) {
            // The end of the window may hide that a quote is never closed, or a header too wide.
            let rest = &text[records.boundary.offset..];
            let may_be_damaged =
                || sample.first_width() == 0 || rest.trim_ascii_end().iter().any(is_line_end);
            is_cut_short = !cells.is_empty() && (outcome.is_err() || may_be_damaged());
            break;
        }
        let is_empty = is_empty_row(text, &cells);
        if !is_empty {
            sample.add(
                line,
                text,
                &cells,
                cells[1..].iter().any(is_spaced),
                is_apart,
            );
        }
        for cell in cells[1..].iter().filter(|cell| !cell.is_null()) {
            // Later on a writer may leave the space out before a quote, as most readers need.
            let is_excused = cell.form != Form::Bare && are_all_spaced.is_some();
            *are_all_spaced.get_or_insert(true) &= is_excused || is_spaced(cell);
        }
        (line, is_apart) = (records.boundary.lines, is_empty);
        cells.clear();
    }
    let reading = Reading {
        dialect,
        sample,
        is_cut_short,
    };
    (reading, are_all_spaced == Some(true))
}

/// `text` starts with the header, unless it `may_have_title`.
pub fn dialect_of(
    text: &[u8],
    is_whole: bool,
    delimiter: Option<u8>,
    may_have_title: bool,
) -> Result<(Dialect, Option<Title>), Rivals> {
    let candidates = delimiter.map_or(DELIMITERS.to_vec(), |given| vec![given]);
    let readings = Vec::from_iter(
        candidates
            .iter()
            .map(|&it| Reading::new(text, is_whole, it)),
    );
    let title_of = |it: &Reading| it.sample.title().filter(|_| may_have_title);

    let mut tables = readings.iter().filter(|it| it.sample.is_flawless_table());
    match (tables.next(), tables.next()) {
        (Some(one), Some(other)) => {
            return Err(Rivals(one.dialect.delimiter, other.dialect.delimiter));
        }
        (Some(only), None) => return Ok((only.dialect, title_of(only))),
        _ => {}
    }
    // A clear title comes first, then a table with flaws, then a title in doubt, then the widest.
    let ranked = readings.iter().rev().map(|it| {
        let (title, width) = (title_of(it), it.sample.first_width());
        let rank = match title {
            Some(title) if !title.is_in_doubt => (3, title.header_width),
            _ if it.sample.is_table_from(0) => (2, width),
            Some(title) => (1, title.header_width),
            None => (0, width),
        };
        (rank, (it.dialect, title))
    });
    let best = ranked.max_by_key(|(rank, _)| *rank);
    let (rank, best) = best.expect("there is a candidate");
    // A delimiter that splits nothing meets no error, and would load the damage as one column.
    let splits_nothing = rank <= (0, 1);
    let damaged = readings
        .iter()
        .find(|it| splits_nothing && it.is_damaged_table(text));
    Ok(damaged.map_or(best, |it| (it.dialect, None)))
}
