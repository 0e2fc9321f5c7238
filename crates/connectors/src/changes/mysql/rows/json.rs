//! MySQL's binary JSON, in the server's own spelling.

use std::io::Write;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;

use super::decimal;
use super::moments::Packed;
use crate::changes::mysql::cursor::Cursor;
use crate::values::write_integer;

/// The server allows 100.
const MAX_DEPTH: usize = 128;
/// No byte of a document has a longer spelling, unless two of its offsets lead to the same value.
const MAX_TEXT_PER_BYTE: usize = 8;
/// A double with more digits before its point, or as many zeros after it, has an exponent.
const MAX_PLAIN_DIGITS: i32 = 15;
/// They make a line of base 64.
const LINE_BYTES: usize = 57;

const LITERAL: u8 = 4;
const INT16: u8 = 5;
const UINT16: u8 = 6;
const INT32: u8 = 7;
const UINT32: u8 = 8;

/// What is left for a value. Offsets may lead in a circle, or double the text at each level.
#[derive(Clone, Copy)]
struct Room {
    levels: usize,
    /// The length that the output may reach.
    end: usize,
}

pub fn write(out: &mut Vec<u8>, document: &[u8]) -> Option<()> {
    let room = Room {
        levels: MAX_DEPTH,
        end: out.len() + MAX_TEXT_PER_BYTE * document.len(),
    };
    match document {
        [] => write_value(out, LITERAL, &[0], room),
        [kind, value @ ..] => write_value(out, *kind, value, room),
    }
}

fn write_value(out: &mut Vec<u8>, kind: u8, bytes: &[u8], room: Room) -> Option<()> {
    let mut value = Cursor(bytes);
    match kind {
        0..=3 => {
            let levels = room.levels.checked_sub(1)?;
            write_members(out, kind, bytes, Room { levels, ..room })?;
        }
        LITERAL => out.extend(
            ["null", "true", "false"]
                .get(value.byte()? as usize)?
                .bytes(),
        ),
        INT16 => write_integer(out, value.number(2)? as i16),
        UINT16 => write_integer(out, value.number(2)?),
        INT32 => write_integer(out, value.number(4)? as i32),
        UINT32 => write_integer(out, value.number(4)?),
        9 => write_integer(out, value.number(8)? as i64),
        10 => write_integer(out, value.number(8)?),
        11 => write_double(out, f64::from_bits(value.number(8)?))?,
        12 => write_string(out, counted(value)?)?,
        15 => write_typed(out, value.byte()?, counted(value)?)?,
        _ => return None,
    }
    Some(())
}

/// Of an object or an array, small or large.
fn write_members(out: &mut Vec<u8>, kind: u8, bytes: &[u8], room: Room) -> Option<()> {
    let (is_object, is_large) = (kind < 2, kind % 2 == 1);
    let (width, mut entries) = (if is_large { 4 } else { 2 }, Cursor(bytes));
    let count = entries.number(width)? as usize;
    entries.take(width)?;
    let mut keys = Cursor(entries.take(usize::from(is_object) * count * (width + 2))?);
    out.push(if is_object { b'{' } else { b'[' });
    for index in 0..count {
        if index > 0 {
            out.extend_from_slice(b", ");
        }
        if is_object {
            let (start, length) = (keys.number(width)? as usize, keys.number(2)? as usize);
            write_string(out, bytes.get(start..start + length)?)?;
            out.extend_from_slice(b": ");
        }
        let kind = entries.byte()?;
        let value = match (kind, is_large) {
            (LITERAL | INT16 | UINT16, _) | (INT32 | UINT32, true) => entries.take(width)?,
            _ => bytes.get(entries.number(width)? as usize..)?,
        };
        write_value(out, kind, value, room).filter(|()| out.len() <= room.end)?;
    }
    out.push(if is_object { b'}' } else { b']' });
    Some(())
}

/// The count has seven bits in each byte.
fn counted(mut value: Cursor<'_>) -> Option<&[u8]> {
    let mut count = 0;
    for shift in [0, 7, 14, 21, 28] {
        let byte = value.byte()?;
        count |= usize::from(byte & 0x7f) << shift;
        if byte < 0x80 {
            return value.take(count);
        }
    }
    None
}

fn write_string(out: &mut Vec<u8>, text: &[u8]) -> Option<()> {
    serde_json::to_writer(out, std::str::from_utf8(text).ok()?).ok()
}

fn write_double(out: &mut Vec<u8>, value: f64) -> Option<()> {
    if value.is_sign_negative() {
        out.push(b'-');
    }
    let mut buffer = zmij::Buffer::new();
    let shortest = buffer.format(value.abs());
    let (number, exponent) = shortest.split_once('e').unwrap_or((shortest, "0"));
    let (start, whole) = (out.len(), number.find('.').unwrap_or(number.len()));
    let digits = || number.bytes().filter(u8::is_ascii_digit);
    let zeros = digits().take_while(|it| *it == b'0').count();
    out.extend(digits().skip(zeros));
    if out.len() == start {
        return out.write_all(b"0.0").ok();
    }
    while out.pop_if(|digit| *digit == b'0').is_some() {}
    let length = (out.len() - start) as i32;
    // How many of the digits come before the point.
    let point = whole as i32 - zeros as i32 + exponent.parse::<i32>().ok()?;
    if point <= -MAX_PLAIN_DIGITS || (point > MAX_PLAIN_DIGITS && length <= point) {
        if length > 1 {
            out.insert(start + 1, b'.');
        }
        write!(out, "e{}", point - 1).ok()?;
    } else if point <= 0 {
        let lead = &b"0.00000000000000"[..(2 - point) as usize];
        out.splice(start..start, lead.iter().copied());
    } else if point < length {
        out.insert(start + point as usize, b'.');
    } else {
        out.resize(start + point as usize, b'0');
        out.extend_from_slice(b".0");
    }
    Some(())
}

/// A value of an SQL type that JSON lacks.
fn write_typed(out: &mut Vec<u8>, sql_type: u8, value: &[u8]) -> Option<()> {
    match (sql_type, value) {
        (246, [precision, scale, stored @ ..]) => {
            return decimal::write(out, stored, *precision, *scale);
        }
        (253, text) => return write_string(out, text),
        _ => out.push(b'"'),
    }
    match sql_type {
        10 => Packed::in_json(value).write_date(out),
        7 | 11 | 12 => {
            let mut moment = Packed::in_json(value);
            let micros = std::mem::take(&mut moment.micros);
            match sql_type {
                11 => moment.write_time(out),
                _ => moment.write_both(out),
            }
            write!(out, ".{micros:06}").ok()?;
        }
        _ => {
            let lines = Vec::from_iter(value.chunks(LINE_BYTES).map(|it| STANDARD.encode(it)));
            write!(out, "base64:type{sql_type}:{}", lines.join("\\n")).ok()?;
        }
    }
    out.push(b'"');
    Some(())
}
