//! Works out a file's delimiter, and where its header is, from its first records.

use super::records::{Records, is_empty_row};

const DELIMITERS: [u8; 4] = *b",;\t|";
const SAMPLE_RECORDS: usize = 40;
const MAX_TITLE_RECORDS: usize = 10;

pub struct Layout {
    pub delimiter: u8,
    /// The lines of a title above the header.
    pub title_lines: u64,
    /// The title might as well be the header and its first rows.
    pub is_in_doubt: bool,
}

/// Two delimiters that split the sample equally well.
pub struct Rivals(pub u8, pub u8);

struct Record {
    line: u64,
    width: usize,
    filled: usize,
    leading_blanks: usize,
    /// For each cell, unless it is empty: whether it starts with a digit and has no letter.
    figures: Vec<Option<bool>>,
    /// A space follows a delimiter, as it does in an address or a sentence.
    is_prose: bool,
    follows_empty_row: bool,
}

impl Record {
    fn could_name_all(&self) -> bool {
        self.figures.iter().all(|it| *it == Some(false))
    }
}

/// The sample as one delimiter splits it.
struct Reading {
    delimiter: u8,
    records: Vec<Record>,
}

impl Reading {
    fn new(text: &[u8], is_whole: bool, delimiter: u8) -> Self {
        let mut split = Records::new(text, delimiter, is_whole);
        let (mut records, mut cells) = (Vec::new(), Vec::new());
        let (mut line, mut follows_empty_row) = (0, false);
        while records.len() < SAMPLE_RECORDS && split.next(&mut cells) == Ok(true) {
            let is_empty = is_empty_row(text, &cells);
            if !is_empty {
                let values = cells.iter().map(|cell| cell.of(text).trim_ascii());
                records.push(Record {
                    line,
                    width: cells.len(),
                    filled: values.clone().filter(|value| !value.is_empty()).count(),
                    leading_blanks: values.clone().take_while(|value| value.is_empty()).count(),
                    figures: values
                        .map(|value| (!value.is_empty()).then(|| is_figure(value)))
                        .collect(),
                    is_prose: cells[1..]
                        .iter()
                        .any(|cell| cell.of(text).starts_with(b" ")),
                    follows_empty_row,
                });
            }
            (line, follows_empty_row) = (split.boundary.lines, is_empty);
            cells.clear();
        }
        Self { delimiter, records }
    }

    fn first_width(&self) -> usize {
        self.records.first().map_or(0, |record| record.width)
    }

    /// Whether the records from `index` on are a table of several columns.
    fn is_table_from(&self, index: usize) -> bool {
        self.records.get(index).is_some_and(|header| {
            header.filled > 1
                && self.records[index..]
                    .iter()
                    .all(|it| it.width == header.width)
        })
    }

    /// The likeliest header below the first record, if what is above it could be a title.
    fn titled(&self) -> Option<(Layout, usize)> {
        let starts = (1..=MAX_TITLE_RECORDS).filter(|&index| self.is_table_from(index));
        let index = starts.min_by_key(|&index| !self.records[index].could_name_all())?;
        let (title @ [first, ..], [header, rows @ ..]) = self.records.split_at(index) else {
            return None;
        };
        let is_single = title
            .iter()
            .all(|it| it.filled == 1 && it.leading_blanks == 0);
        let is_set_apart =
            header.follows_empty_row && title.iter().all(|it| it.filled < header.filled);
        let heads_figures = (0..header.width).any(|column| {
            let mut values = rows.iter().filter_map(|row| row.figures[column]).peekable();
            values.peek().is_some() && values.all(|is_figure| is_figure)
        });
        let signs = [is_single, is_set_apart, heads_figures && !header.is_prose];
        let is_clear = header.could_name_all()
            && signs.iter().filter(|it| **it).count() > 1
            && !self.is_table_from(0);

        // Leading fields with no name are an index, as pandas writes it.
        let leaves_names_out = first.leading_blanks + first.filled < header.filled;
        let is_possible = match self.is_table_from(0) {
            true => leaves_names_out && header.could_name_all(),
            false if first.filled == 1 && first.width > 1 => {
                leaves_names_out || (index == 1 && header.could_name_all())
            }
            false => is_set_apart || (first.filled == 1 && !rows.is_empty()),
        };
        let layout = Layout {
            delimiter: self.delimiter,
            title_lines: header.line,
            is_in_doubt: !is_clear,
        };
        (is_clear || is_possible).then_some((layout, header.width))
    }
}

fn is_figure(value: &[u8]) -> bool {
    let digits = value.strip_prefix(b"-").unwrap_or(value);
    digits.first().is_some_and(u8::is_ascii_digit)
        && digits
            .iter()
            .all(|it| it.is_ascii() && !it.is_ascii_alphabetic())
}

/// `sample` starts with the header, unless it `may_have_title`.
pub fn layout_of(
    sample: &[u8],
    is_whole: bool,
    delimiter: Option<u8>,
    may_have_title: bool,
) -> Result<Layout, Rivals> {
    let candidates = delimiter.map_or(DELIMITERS.to_vec(), |given| vec![given]);
    let readings: Vec<_> = candidates
        .iter()
        .map(|&it| Reading::new(sample, is_whole, it))
        .collect();
    let untitled = |delimiter| {
        Ok(Layout {
            delimiter,
            title_lines: 0,
            is_in_doubt: false,
        })
    };

    let mut tables = readings.iter().filter(|it| it.is_table_from(0));
    match (tables.next(), tables.next()) {
        (Some(one), Some(other)) => return Err(Rivals(one.delimiter, other.delimiter)),
        (Some(only), None) => {
            let titled = only.titled().filter(|_| may_have_title);
            return titled.map_or(untitled(only.delimiter), |(layout, _)| Ok(layout));
        }
        _ => {}
    }
    let titled = readings
        .iter()
        .filter(|_| may_have_title)
        .filter_map(Reading::titled);
    if let Some((layout, _)) = titled.max_by_key(|(layout, width)| (!layout.is_in_doubt, *width)) {
        return Ok(layout);
    }
    let widest = readings.iter().rev().max_by_key(|it| it.first_width());
    untitled(widest.map_or(candidates[0], |it| it.delimiter))
}
