//! Reads the parts of an event. `None` says that it is too short.

pub struct Cursor<'a>(pub &'a [u8]);

impl<'a> Cursor<'a> {
    #[inline(always)]
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    #[inline(always)]
    pub fn take(&mut self, bytes: usize) -> Option<&'a [u8]> {
        self.0.split_off(..bytes)
    }

    #[inline(always)]
    pub fn byte(&mut self) -> Option<u8> {
        self.0.split_off_first().copied()
    }

    /// Its least significant byte is first.
    #[inline(always)]
    pub fn number(&mut self, bytes: usize) -> Option<u64> {
        self.take(bytes).map(little_endian)
    }

    /// Bytes that follow their count, which takes `count_bytes`.
    #[inline(always)]
    pub fn counted(&mut self, count_bytes: usize) -> Option<&'a [u8]> {
        let count = self.number(count_bytes)?;
        self.take(count as usize)
    }

    /// A number whose first byte says how long it is.
    pub fn packed(&mut self) -> Option<usize> {
        Some(match self.byte()? {
            252 => self.number(2)? as usize,
            253 => self.number(3)? as usize,
            254 => self.number(8)? as usize,
            small => small.into(),
        })
    }

    pub fn packed_bytes(&mut self) -> Option<&'a [u8]> {
        let count = self.packed()?;
        self.take(count)
    }

    /// All that `read` finds in the rest.
    pub fn each<T>(mut self, mut read: impl FnMut(&mut Self) -> Option<T>) -> Option<Vec<T>> {
        std::iter::from_fn(|| (!self.is_empty()).then(|| read(&mut self))).collect()
    }
}

pub use crate::sql::mysql::read_values::{big_endian, little_endian};

#[inline(always)]
pub fn has_bit(bitmap: &[u8], index: usize) -> bool {
    bitmap[index / 8] & (1 << (index % 8)) != 0
}
