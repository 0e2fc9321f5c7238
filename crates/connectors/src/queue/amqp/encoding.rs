//! Walks values in AMQP's encoding, a level at a time.
//!
//! The library's decoder recurses with no limit, and misreads empty arrays and arrays of lists.

use fe2o3_amqp::types::primitives::Value;

use super::decimal::{Decimal, decimal};

const MALFORMED: &str = "it is not valid AMQP";
const DESCRIBED: u8 = 0;
const EMPTY_LIST: u8 = 0x45;
/// A type's code, and a UUID.
const MAX_FIXED_BYTES: usize = 17;

pub type Checked<T> = Result<T, &'static str>;

/// A value that nobody has looked into yet. Its descriptors are dropped.
#[derive(Clone, Copy)]
pub struct Encoded<'a> {
    code: u8,
    content: &'a [u8],
}

pub enum Opened<'a> {
    /// A string or a symbol.
    Text(&'a str),
    Bytes(&'a [u8]),
    /// A list or an array.
    List(Items<'a>),
    /// Keys and values in turn.
    Map(Items<'a>),
    Decimal(Decimal),
    Fixed(Value),
}

pub struct Items<'a> {
    rest: &'a [u8],
    left: usize,
    /// An array gives its items' type once.
    shared_code: Option<u8>,
}

/// Takes a message's section or a frame's performative: its descriptor, and its value.
pub fn take_described<'a>(rest: &mut &'a [u8]) -> Checked<(Encoded<'a>, Encoded<'a>)> {
    match take(rest, 1)? {
        [DESCRIBED] => Ok((take_value(rest)?, take_value(rest)?)),
        _ => Err(MALFORMED),
    }
}

impl<'a> Encoded<'a> {
    pub fn open(self) -> Checked<Opened<'a>> {
        let Self { code, mut content } = self;
        let mut items = |is_array: bool| -> Checked<_> {
            let left = take_number(&mut content, code)?;
            let shared_code = (is_array && left > 0).then(|| take_code(&mut content));
            Ok(Items {
                shared_code: shared_code.transpose()?,
                // Senders differ on whether an empty array names a type.
                rest: if is_array && left == 0 { &[] } else { content },
                left,
            })
        };
        Ok(match code {
            0xA0 | 0xB0 => Opened::Bytes(self.content),
            0xA1 | 0xB1 | 0xA3 | 0xB3 => {
                Opened::Text(str::from_utf8(self.content).map_err(|_| "a string is not UTF-8")?)
            }
            EMPTY_LIST => Opened::List(Items {
                rest: &[],
                left: 0,
                shared_code: None,
            }),
            0xC0 | 0xD0 => Opened::List(items(false)?),
            0xC1 | 0xD1 => Opened::Map(items(false)?),
            0xE0 | 0xF0 => Opened::List(items(true)?),
            0x74 | 0x84 | 0x94 => Opened::Decimal(decimal(self.content)),
            0xA0.. => return Err(MALFORMED),
            _ => Opened::Fixed(self.fixed()?),
        })
    }

    fn fixed(self) -> Checked<Value> {
        let mut whole = [self.code; MAX_FIXED_BYTES];
        whole[1..][..self.content.len()].copy_from_slice(self.content);
        serde_amqp::from_slice(&whole[..=self.content.len()]).map_err(|_| MALFORMED)
    }

    /// The first `N` of a list, whose nulls at the end may have been left out.
    pub fn fields<const N: usize>(self) -> Checked<[Option<Self>; N]> {
        let Opened::List(items) = self.open()? else {
            return Err(MALFORMED);
        };
        let mut fields = [None; N];
        for (field, item) in fields.iter_mut().zip(items) {
            *field = Some(item?);
        }
        Ok(fields)
    }

    pub fn is_true(self) -> bool {
        matches!((self.code, self.content), (0x41, _) | (0x56, [1]))
    }

    pub fn unsigned(self) -> Option<u64> {
        match self.open().ok()? {
            Opened::Fixed(Value::Uint(number)) => Some(number.into()),
            Opened::Fixed(Value::Ulong(number)) => Some(number),
            _ => None,
        }
    }

    /// As a descriptor, which is either a number or a name.
    pub fn is(self, (number, name): (u64, &str)) -> bool {
        match self.code {
            0x53 => self.content == [number as u8],
            0x80 => self.content == number.to_be_bytes(),
            _ => self.content == name.as_bytes(),
        }
    }
}

impl<'a> Iterator for Items<'a> {
    type Item = Checked<Encoded<'a>>;

    fn next(&mut self) -> Option<Self::Item> {
        if self.left == 0 {
            return (!std::mem::take(&mut self.rest).is_empty()).then_some(Err(MALFORMED));
        }
        self.left -= 1;
        Some(match self.shared_code {
            Some(code) => take_content(&mut self.rest, code),
            None => take_value(&mut self.rest),
        })
    }
}

fn take_value<'a>(rest: &mut &'a [u8]) -> Checked<Encoded<'a>> {
    let code = take_code(rest)?;
    take_content(rest, code)
}

/// Passes over the descriptors before it, which may have descriptors themselves.
fn take_code(rest: &mut &[u8]) -> Checked<u8> {
    let mut descriptors = 0_usize;
    loop {
        match take(rest, 1)?[0] {
            DESCRIBED => descriptors += 1,
            code if descriptors == 0 => return Ok(code),
            code => {
                take_content(rest, code)?;
                descriptors -= 1;
            }
        }
    }
}

/// The upper half of a code gives the length, or says that the length comes first.
fn take_content<'a>(rest: &mut &'a [u8], code: u8) -> Checked<Encoded<'a>> {
    let length = match code >> 4 {
        0x4 => 0,
        half @ 0x5..=0x9 => 1 << (half - 0x5),
        0xA..=0xF => take_number(rest, code)?,
        _ => return Err(MALFORMED),
    };
    let content = take(rest, length)?;
    Ok(Encoded { code, content })
}

/// A length or a count, of one byte or of four.
fn take_number(rest: &mut &[u8], code: u8) -> Checked<usize> {
    let bytes = take(rest, if code & 0x10 == 0 { 1 } else { 4 })?.iter();
    Ok(bytes.fold(0, |number, byte| number << 8 | usize::from(*byte)))
}

fn take<'a>(rest: &mut &'a [u8], length: usize) -> Checked<&'a [u8]> {
    rest.split_off(..length).ok_or(MALFORMED)
}
