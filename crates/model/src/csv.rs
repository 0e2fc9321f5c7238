//! CSV files that a spreadsheet opens as text, and never as formulas.

pub(crate) const CONTENT_TYPE: &str = "text/csv; charset=utf-8";

/// Excel takes a file without it to be in the local code page.
pub(crate) const BYTE_ORDER_MARK: char = '\u{feff}';

pub(crate) fn push_line<'a>(text: &mut String, cells: impl Iterator<Item = Option<&'a str>>) {
    for cell in cells {
        if let Some(cell) = cell {
            push_cell(text, cell);
        }
        text.push(',');
    }
    text.pop();
    text.push_str("\r\n");
}

/// An apostrophe goes before whatever could start a formula, also where a spreadsheet that splits
/// at semicolons or tabs would start a cell.
fn push_cell(text: &mut String, cell: &str) {
    text.push('"');
    let mut may_start_cell = true;
    for (index, character) in cell.char_indices() {
        let is_sign = matches!(character, '=' | '+' | '-' | '@' | '＝' | '＋' | '－' | '＠');
        if (may_start_cell && is_sign) || (index == 0 && character.is_control()) {
            text.push('\'');
        }
        may_start_cell = matches!(character, ';' | '\t' | '\r' | '\n')
            || (may_start_cell && (character.is_whitespace() || character == '"'));
        if character == '"' {
            text.push('"');
        }
        text.push(character);
    }
    text.push('"');
}
