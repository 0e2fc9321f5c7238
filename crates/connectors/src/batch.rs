//! Rows on their way from a source to a sink.

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Quoting {
    Bare,
    Quoted,
    /// Quoted, with doubled quotes inside.
    Escaped,
}

/// A range of a batch's text. An empty, bare cell is NULL.
#[derive(Debug, Clone, Copy)]
pub struct Cell {
    pub start: u32,
    pub end: u32,
    pub quoting: Quoting,
}

impl Cell {
    #[inline]
    pub fn of(self, text: &[u8]) -> &[u8] {
        &text[self.start as usize..self.end as usize]
    }

    #[inline]
    pub fn is_null(self) -> bool {
        self.start == self.end && self.quoting == Quoting::Bare
    }
}

/// Rows of cells over one buffer, which the source lends. Every cell is valid UTF-8.
pub struct Batch<'a> {
    pub text: &'a [u8],
    /// Row after row, `width` to a row.
    pub cells: &'a [Cell],
    pub width: usize,
    /// The line on which each row starts.
    pub lines: &'a [u64],
    /// No row follows these.
    pub is_last: bool,
}

impl Batch<'_> {
    pub fn rows(&self) -> impl Iterator<Item = (&[Cell], u64)> {
        let lines = self.lines.iter().copied();
        self.cells.chunks_exact(self.width).zip(lines)
    }
}

/// A batch's rows, checked and encoded in a sink's own format.
pub struct Packet {
    pub bytes: Vec<u8>,
    pub rows: Vec<PacketRow>,
}

#[derive(Clone, Copy)]
pub struct PacketRow {
    pub line: u64,
    /// Where it starts in the packet's bytes.
    pub start: usize,
}

impl Packet {
    pub fn size_bytes(&self) -> usize {
        self.bytes.len() + size_of_val(self.rows.as_slice())
    }

    pub fn row_bytes(&self, index: usize) -> &[u8] {
        let next = self.rows.get(index + 1);
        &self.bytes[self.rows[index].start..next.map_or(self.bytes.len(), |row| row.start)]
    }
}
