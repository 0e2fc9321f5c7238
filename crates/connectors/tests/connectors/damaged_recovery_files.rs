//! A recovery file gives only what was written to it, whatever has become of its bytes.

use connectors::queue_parsing::{Message, Next, Records, SIGNATURE, encode};
use xxhash_rust::xxh3::xxh3_64;

use crate::fuzz;

const HEAD_BYTES: usize = 16;

fn messages() -> Vec<Message> {
    let full = Message {
        body: br#"{"id": 1}"#.to_vec(),
        id: Some("m1".into()),
        correlation_id: Some("é".into()),
        timestamp: Some("2026-01-15 10:00:00+00:00".into()),
        properties: serde_json::from_str(r#"{"a": [1, [0.1, null]], "b": {"c": "d"}}"#).unwrap(),
        may_be_redelivered: true,
        flaw: Some("it is odd".into()),
    };
    let binary = Message {
        body: vec![0, 0xff, 0, 7],
        ..Message::default()
    };
    vec![full, Message::default(), binary]
}

/// Also gives where each record ends.
fn file_of(messages: &[Message]) -> (Vec<u8>, Vec<usize>) {
    let mut file = SIGNATURE.to_vec();
    let ends = Vec::from_iter(messages.iter().map(|message| {
        encode(message, &mut file);
        file.len()
    }));
    (file, ends)
}

fn read(mut records: Records<&[u8]>) -> (Vec<Message>, Next) {
    let mut messages = Vec::new();
    loop {
        match records.read().unwrap() {
            Next::Message(message) => messages.push(message),
            end => return (messages, end),
        }
    }
}

fn read_whole(file: &[u8]) -> (Vec<Message>, Next) {
    read(Records::new(file, file.len() as u64))
}

#[test]
fn a_damaged_file_gives_the_records_before_the_damage_and_no_others() {
    let written = messages();
    let (valid, ends) = file_of(&written);
    for mut case in fuzz::cases(3_000) {
        let file = case.damaged(&valid);
        let (given, end) = read_whole(&file);
        let whole = ends.iter().filter(|it| file.starts_with(&valid[..**it]));
        assert_eq!(given, written[..whole.count()]);
        assert!(!matches!(end, Next::End) || valid.starts_with(&file));
        case.assert_memory_fits(&file);
    }
}

#[test]
fn right_checksums_over_a_wrong_length_or_content_take_bounded_memory() {
    let valid = file_of(&messages()[..1]).0;
    for mut case in fuzz::cases(3_000) {
        let content = case.damaged(&valid[SIGNATURE.len() + HEAD_BYTES..]);
        let is_longer = case.random.u8(..8) == 0;
        let length = match is_longer {
            true => case.random.u32(content.len() as u32 + 1..).to_le_bytes(),
            false => (content.len() as u32).to_le_bytes(),
        };
        let sums = [xxh3_64(&length), xxh3_64(&content)].map(u64::to_le_bytes);
        let file = [SIGNATURE, &length, &sums[0][..4], &sums[1], &content].concat();
        let (given, end) = read_whole(&file);
        assert_eq!(given.len(), usize::from(matches!(end, Next::End)));
        assert!(!is_longer || matches!(end, Next::Torn(_)));
        case.assert_memory_fits(&file);
    }
}

#[test]
fn a_file_that_a_power_cut_left_blank_from_any_byte_on_is_torn_rather_than_damaged() {
    let written = messages();
    let (valid, ends) = file_of(&written);
    for kept in 0..valid.len() {
        let mut file = valid.clone();
        file[kept..].fill(0);
        let (given, end) = read_whole(&file);
        let whole = ends.iter().filter(|it| **it <= kept).count();
        assert_eq!(given, written[..whole]);
        assert!(matches!(end, Next::Torn(_)), "blank from byte {kept}");
    }
}

#[test]
fn what_an_earlier_attempt_appends_after_the_file_is_opened_is_not_read() {
    let written = messages();
    let (file, ends) = file_of(&written);
    let (given, end) = read(Records::new(&file[..], ends[0] as u64));
    assert_eq!(given, written[..1]);
    assert!(matches!(end, Next::End));
}
