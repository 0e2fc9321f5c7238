//! Works out a file's delimiter, and where its header is, from its first records.

use super::records::{Records, is_empty_row};

const DELIMITERS: [u8; 4] = *b",;\t|";
const SAMPLE_RECORDS: usize = 40;
const MAX_TITLE_RECORDS: usize = 10;

pub struct Layout {
    pub delimiter: u8,
    /// The lines of a title above the header.
    pub title_lines: u64,
}

/// Why the file has to say more about itself. Lines count from the sample's start, and from 0.
pub enum Unclear {
    Delimiter(u8, u8),
    TitleOrOneColumn { delimiter: u8, wide_line: u64 },
}

struct Record {
    line: u64,
    width: usize,
    filled: usize,
    /// Some cell starts with a digit and has no letter, as no column's name does.
    has_figures: bool,
    follows_empty_row: bool,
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
                    has_figures: values.clone().any(is_figure),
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

    /// The header below a title, where what is above it cannot be a header with its first rows.
    fn header_below_title(&self) -> Option<&Record> {
        let index = (1..=MAX_TITLE_RECORDS).find(|&index| self.is_table_from(index))?;
        let (title, [header, rows @ ..]) = self.records.split_at(index) else {
            return None;
        };
        let is_set_apart =
            header.follows_empty_row && title.iter().all(|it| it.filled < header.filled);
        let stands_out =
            title.iter().all(|it| it.filled == 1) && rows.iter().any(|it| it.has_figures);
        let names_all = header.filled == header.width && !header.has_figures;
        (names_all && (is_set_apart || stands_out)).then_some(header)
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
) -> Result<Layout, Unclear> {
    let candidates = delimiter.map_or(DELIMITERS.to_vec(), |given| vec![given]);
    let readings: Vec<_> = candidates
        .iter()
        .map(|&it| Reading::new(sample, is_whole, it))
        .collect();
    let untitled = |delimiter| {
        Ok(Layout {
            delimiter,
            title_lines: 0,
        })
    };

    let mut tables = readings.iter().filter(|it| it.is_table_from(0));
    match (tables.next(), tables.next()) {
        (Some(one), Some(other)) => return Err(Unclear::Delimiter(one.delimiter, other.delimiter)),
        (Some(only), None) => return untitled(only.delimiter),
        _ => {}
    }
    if may_have_title {
        let titled = readings
            .iter()
            .filter_map(|it| Some((it.delimiter, it.header_below_title()?)));
        if let Some((delimiter, header)) = titled.max_by_key(|(_, header)| header.width) {
            return Ok(Layout {
                delimiter,
                title_lines: header.line,
            });
        }
    }
    let widest = readings.iter().rev().max_by_key(|it| it.first_width());
    if let Some(widest) = widest.filter(|it| it.first_width() > 1) {
        return untitled(widest.delimiter);
    }
    let wide_below = readings
        .iter()
        .find(|it| it.records.len() > 2 && it.is_table_from(1));
    match wide_below {
        Some(Reading { delimiter, records }) if may_have_title => Err(Unclear::TitleOrOneColumn {
            delimiter: *delimiter,
            wide_line: records[1].line,
        }),
        _ => untitled(candidates[0]),
    }
}
