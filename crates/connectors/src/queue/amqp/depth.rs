//! Checks how deep an encoded value is. The library decodes by recursion with no limit, so one
//! message could overflow the stack, and again at each of its deliveries.

const MAX_LEVELS: usize = 64;
/// A key becomes JSON text, so each key within a key doubles the escapes in it.
const MAX_KEY_LEVELS: usize = 2;
const TOO_DEEP: &str = "its body has more than 64 levels";
const KEY_TOO_DEEP: &str = "its body has a map's key of more than 2 levels";
const MALFORMED: &str = "its body is not valid AMQP";
const DESCRIBED: u8 = 0;
const MAPS: [u8; 2] = [0xC1, 0xD1];
const SMALL_NUMBER: u8 = 0x53;
const NUMBER: u8 = 0x80;
const SHORT_SYMBOL: u8 = 0xA3;
const SYMBOL: u8 = 0xB3;
const BODY_CODES: [u8; 3] = [0x75, 0x76, 0x77];
const BODY_NAMES: [&[u8]; 3] = [
    b"amqp:data:binary",
    b"amqp:amqp-sequence:list",
    b"amqp:amqp-value:*",
];

type Checked<T> = Result<T, &'static str>;

pub fn check_depth(mut value: &[u8]) -> Checked<()> {
    skip(&mut value, 1, MAX_LEVELS)
}

/// Whether all of an encoded message but its body may be decoded.
pub fn has_shallow_sections(mut message: &[u8]) -> bool {
    while let Some((descriptor, value)) = next_section(&mut message) {
        if !is_body(descriptor) && check_depth(value).is_err() {
            return false;
        }
    }
    // What is left is cut short, and its start may be of any depth.
    message.is_empty()
}

fn next_section<'v>(message: &mut &'v [u8]) -> Option<(&'v [u8], &'v [u8])> {
    let mut rest = message.strip_prefix(&[DESCRIBED])?;
    let section = (whole(&mut rest).ok()?, whole(&mut rest).ok()?);
    *message = rest;
    Some(section)
}

fn is_body(descriptor: &[u8]) -> bool {
    match descriptor {
        [SMALL_NUMBER, code] | [NUMBER, 0, 0, 0, 0, 0, 0, 0, code] => BODY_CODES.contains(code),
        [SHORT_SYMBOL, _, name @ ..] | [SYMBOL, _, _, _, _, name @ ..] => {
            BODY_NAMES.contains(&name)
        }
        _ => false,
    }
}

/// Takes one value by its size, without looking into it.
fn whole<'v>(rest: &mut &'v [u8]) -> Checked<&'v [u8]> {
    let (start, mut values) = (*rest, 1);
    while values > 0 {
        let code = take(rest, 1)?[0];
        match layout_of(code) {
            _ if code == DESCRIBED => values += 2,
            (0x4, _) => {}
            (layout @ 0x5..=0x9, _) => take(rest, 1 << (layout - 0x5)).map(drop)?,
            (0xA..=0xF, width) => sized(rest, width).map(drop)?,
            _ => return Err(MALFORMED),
        }
        values -= 1;
    }
    Ok(&start[..start.len() - rest.len()])
}

/// The upper half of a code gives the layout, and with it the width of a size or a count.
fn layout_of(code: u8) -> (u8, usize) {
    (code >> 4, if code & 0x10 == 0 { 1 } else { 4 })
}

/// Passes over a type's code, and `count` values of that type.
fn skip(rest: &mut &[u8], count: usize, levels: usize) -> Checked<()> {
    let inner = levels.checked_sub(1).ok_or(TOO_DEEP);
    let code = take(rest, 1)?[0];
    let (layout, width) = layout_of(code);
    match layout {
        _ if code == DESCRIBED => skip(rest, 1, inner?).and_then(|()| skip(rest, count, inner?)),
        0x4 => Ok(()),
        0x5..=0x9 => take(rest, count << (layout - 0x5)).map(drop),
        0xA | 0xB => (0..count).try_for_each(|_| sized(rest, width).map(drop)),
        0xC..=0xF => (0..count).try_for_each(|_| {
            let (mut content, is_array) = (sized(rest, width)?, layout >= 0xE);
            match number(&mut content, width)? {
                items @ 1.. if is_array => skip(&mut content, items, inner?),
                items => (0..items).try_for_each(|item| match item % 2 {
                    0 if MAPS.contains(&code) => skip_key(&mut content, inner?),
                    _ => skip(&mut content, 1, inner?),
                }),
            }
        }),
        _ => Err(MALFORMED),
    }
}

fn skip_key(rest: &mut &[u8], levels: usize) -> Checked<()> {
    match skip(rest, 1, levels.min(MAX_KEY_LEVELS)) {
        Err(TOO_DEEP) if levels >= MAX_KEY_LEVELS => Err(KEY_TOO_DEEP),
        skipped => skipped,
    }
}

fn take<'v>(rest: &mut &'v [u8], bytes: usize) -> Checked<&'v [u8]> {
    rest.split_off(..bytes).ok_or(MALFORMED)
}

fn number(rest: &mut &[u8], width: usize) -> Checked<usize> {
    let digits = take(rest, width)?.iter();
    Ok(digits.fold(0, |sum, byte| sum << 8 | usize::from(*byte)))
}

fn sized<'v>(rest: &mut &'v [u8], width: usize) -> Checked<&'v [u8]> {
    let size = number(rest, width)?;
    take(rest, size)
}
