//! MariaDB's UUID, INET4 and INET6, as it prints them.

use std::io::Write;
use std::net::Ipv4Addr;

/// The log leaves out the zeros at the end.
fn whole(value: &[u8]) -> [u8; 16] {
    std::array::from_fn(|index| value.get(index).copied().unwrap_or(0))
}

pub fn write_uuid(out: &mut Vec<u8>, value: &[u8]) -> Option<()> {
    crate::values::write_uuid(out, whole(value));
    Some(())
}

pub fn write_inet4(out: &mut Vec<u8>, value: &[u8]) -> Option<()> {
    let [a, b, c, d, ..] = whole(value);
    write!(out, "{}", Ipv4Addr::new(a, b, c, d)).ok()
}

/// Unlike the standard, it shortens a single zero too.
pub fn write_inet6(out: &mut Vec<u8>, value: &[u8]) -> Option<()> {
    let bytes = whole(value);
    let words: [u16; 8] =
        std::array::from_fn(|at| u16::from_be_bytes([bytes[2 * at], bytes[2 * at + 1]]));
    let zeros_from = |at: usize| words[at..].iter().take_while(|it| **it == 0).count();
    let gap = (0..8).rev().max_by_key(|at| zeros_from(*at))?;
    let join = |out: &mut Vec<u8>, words: &[u16]| {
        let mut each = words.iter().enumerate();
        each.try_for_each(|(at, word)| write!(out, "{}{word:x}", if at > 0 { ":" } else { "" }))
    };
    match (gap, zeros_from(gap), words[5]) {
        (_, 0, _) => return join(out, &words).ok(),
        (0, 6, _) => out.extend_from_slice(b"::"),
        (0, 5, 0xffff) => out.extend_from_slice(b"::ffff:"),
        (_, zeros, _) => {
            join(out, &words[..gap]).ok()?;
            out.extend_from_slice(b"::");
            return join(out, &words[gap + zeros..]).ok();
        }
    }
    write_inet4(out, &bytes[12..])
}
