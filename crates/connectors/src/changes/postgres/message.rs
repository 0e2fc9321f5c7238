//! Takes the fields off the front of a message. `None` is a message that ends too soon.

/// PostgreSQL counts from the year 2000.
pub const EPOCH_MICROS: i64 = 946_684_800_000_000;

#[derive(Clone, Copy)]
pub struct Message<'a>(pub &'a [u8]);

impl<'a> Message<'a> {
    #[inline(always)]
    fn array<const BYTES: usize>(&mut self) -> Option<[u8; BYTES]> {
        let (first, rest) = self.0.split_first_chunk()?;
        self.0 = rest;
        Some(*first)
    }

    #[inline(always)]
    pub fn u8(&mut self) -> Option<u8> {
        self.array().map(u8::from_be_bytes)
    }

    #[inline(always)]
    pub fn u16(&mut self) -> Option<u16> {
        self.array().map(u16::from_be_bytes)
    }

    #[inline(always)]
    pub fn u32(&mut self) -> Option<u32> {
        self.array().map(u32::from_be_bytes)
    }

    #[inline(always)]
    pub fn u64(&mut self) -> Option<u64> {
        self.array().map(u64::from_be_bytes)
    }

    /// Bytes that follow their length.
    #[inline(always)]
    pub fn counted(&mut self) -> Option<&'a [u8]> {
        let length = self.u32()? as usize;
        self.0.split_off(..length)
    }

    /// Text that ends in a zero.
    pub fn text(&mut self) -> Option<String> {
        let text = self.0.split_off(..memchr::memchr(0, self.0)?)?;
        self.u8()?;
        Some(String::from_utf8_lossy(text).into_owned())
    }
}
