//! Files that are not CSV, told by their first bytes so that the message can name them.

const SIGNATURES: [(&[u8], &str); 8] = [
    (b"PK\x03\x04", "an xlsx workbook or a zip archive"),
    (b"\xD0\xCF\x11\xE0", "an xls workbook"),
    (b"\x1F\x8B", "compressed with gzip"),
    (b"\x28\xB5\x2F\xFD", "compressed with zstd"),
    (b"\xFD7zXZ\0", "compressed with xz"),
    (b"PAR1\x15", "a Parquet file"),
    (b"SQLite format 3\0", "a SQLite database"),
    (b"%PDF-", "a PDF document"),
];

/// What the file is, if it is clearly not CSV.
pub fn foreign_format(start: &[u8], extension: &str) -> Option<&'static str> {
    if let Some((_, format)) = SIGNATURES
        .iter()
        .find(|(bytes, _)| start.starts_with(bytes))
    {
        return Some(format);
    }
    let text = start.strip_prefix(b"\xEF\xBB\xBF").unwrap_or(start);
    let mut marks = text.iter().filter(|it| !it.is_ascii_whitespace());
    match (extension, marks.next(), marks.next()) {
        ("parquet", ..) => Some("a Parquet file"),
        ("json" | "jsonl" | "ndjson", Some(b'[' | b'{'), _)
        | (_, Some(b'['), Some(b'{'))
        | (_, Some(b'{'), Some(b'"')) => Some("JSON"),
        _ => None,
    }
}
