//! AMQP's encoding, as the standard has it and damaged.

use connectors::queue_parsing::{self, Message};

use crate::amqp::{compound, nested_lists};
use crate::fuzz;

const VALUE: &[u8] = b"\x00\x53\x77";
const SEQUENCE: &[u8] = b"\x00\x53\x76";
const FOOTER: &[u8] = b"\x00\x53\x78";
/// It has never been delivered.
const HEADER: &[u8] = b"\x00\x53\x70\xC0\x06\x05\x41\x40\x40\x41\x43";
/// An id, a correlation id, and the time 1,000 ms.
const PROPERTIES: &[u8] = b"\x00\x53\x73\xC0\x17\x0A\xA1\x02m1\x40\x40\x40\x40\x53\x09\x40\x40\x40\
    \x83\0\0\0\0\0\0\x03\xE8";
const OWN_PROPERTIES: &[u8] = b"\x00\x53\x74\xC1\x06\x02\xA1\x01n\x54\xF9";

/// Each is an encoded value, and its JSON.
const VALUES: [(&[u8], &str); 17] = [
    (b"\x84\x31\x80\0\0\0\0\0\x7B", "1.23"),
    (b"\x74\xB0\x80\0\x05", "-0.0005"),
    (b"\x74\x77\xF8\x96\x7F", "9999999e90"),
    (b"\x74\x6C\xBF\xFF\xFF", "0"),
    (
        b"\x94\x30\x3D\xED\x09\xBE\xAD\x87\xC0\x37\x8D\x8E\x63\xFF\xFF\xFF\xFF",
        "99999999999999999999999999999999.99",
    ),
    (b"\x74\xF8\0\0\0", r#""-Infinity""#),
    (b"\x74\x7C\0\0\0", r#""NaN""#),
    (
        b"\xC1\x0B\x04\xA1\x03a b\x41\xA1\x01a\x42",
        r#"{"a":false,"a b":true}"#,
    ),
    (b"\xC0\x07\x02\xE0\x02\x00\x54\x54\x07", "[[],7]"),
    (b"\xC0\x06\x02\xE0\x01\x00\x54\x07", "[[],7]"),
    (
        b"\xC1\x0C\x04\xA1\x01a\xE0\x02\x00\xA1\xA3\x01b\x41",
        r#"{"a":[],"b":true}"#,
    ),
    (
        b"\xE0\x08\x02\xC0\x02\x01\x41\x02\x01\x42",
        "[[true],[false]]",
    ),
    (
        b"\xE0\x0A\x01\xC1\x07\x02\xA1\x01\"\xA0\x01\xFF",
        r#"[{"\"":"\\xff"}]"#,
    ),
    (b"\xE0\x07\x02\x00\x53\x01\x50\x07\x08", "[7,8]"),
    (b"\x00\x53\x01\x00\x00\x44\x44\x72\x3D\xCC\xCC\xCD", "0.1"),
    (b"\xC1\x04\x02\x50\x07\x40", r#"{"7":null}"#),
    (
        b"\x98\x01\x23\x45\x67\x89\xAB\xCD\xEF\x01\x23\x45\x67\x89\xAB\xCD\xEF",
        r#""01234567-89ab-cdef-0123-456789abcdef""#,
    ),
];

fn message_of(sections: &[u8]) -> Message {
    queue_parsing::message_of(sections).0
}

fn whole(value: &[u8]) -> Vec<u8> {
    [HEADER, PROPERTIES, OWN_PROPERTIES, VALUE, value].concat()
}

#[test]
fn each_section_and_each_kind_of_value_is_read() {
    for (value, json) in VALUES {
        let expected = Message {
            body: json.into(),
            id: Some("m1".into()),
            correlation_id: Some("9".into()),
            timestamp: Some("1970-01-01 00:00:01+00:00".into()),
            properties: [("n".into(), (-7).into())].into(),
            may_be_redelivered: false,
            flaw: None,
        };
        assert_eq!(message_of(&whole(value)), expected, "{json}");
    }
}

#[test]
fn text_and_bytes_stay_as_they_are_however_they_are_described() {
    for value in [
        &b"\xA1\x01x"[..],
        b"\xA3\x01x",
        b"\xA0\x01x",
        b"\x00\x53\x01\xA1\x01x",
    ] {
        assert_eq!(message_of(&whole(value)).body, b"x");
    }
}

#[test]
fn a_footer_is_no_part_of_a_body_with_a_flaw() {
    let message = message_of(&[VALUE, b"\xA1\x01\xFF", FOOTER, b"\xC1\x01\x00"].concat());
    assert_eq!(message.body, [VALUE, b"\xA1\x01\xFF"].concat());
}

#[test]
fn sequences_are_one_list_of_any_length() {
    let long = compound(0xD0, 70_000, &[0x43; 70_000]);
    let by_name = b"\x00\xA3\x17amqp:amqp-sequence:list\xC0\x02\x01\x41";
    let message = message_of(&[SEQUENCE, &long, by_name].concat());
    assert!(message.body == format!("[{}true]", "0,".repeat(70_000)).as_bytes());
    assert!(message.may_be_redelivered);
}

#[test]
fn a_message_that_cannot_be_decoded_keeps_its_id_and_all_that_its_sender_gave() {
    let hidden = compound(0xD0, 0, &[FOOTER, &nested_lists(20_000)].concat());
    for (value, flaw) in [
        (&hidden[..], "not valid AMQP"),
        (b"\xC1\x02\x01\x40", "has no value"),
        (b"\xA1\x01\xFF", "not UTF-8"),
        (b"\xB1\xFF\xFF\xFF\xFF", "not valid AMQP"),
        (b"\x40\x00\x53\x79\x45", "does not allow"),
        (b"\x54\x01\x00\x53\x77\x54\x02", "does not allow"),
        (b"\xC1\x08\x04\x50\x01\x40\xA1\x011\x40", "a key twice"),
        (
            b"\x40\x00\x53\x74\xC1\x05\x02\xA1\x01a\x45",
            "a list or a map",
        ),
    ] {
        let message = message_of(&whole(value));
        assert!(message.flaw.unwrap().contains(flaw), "{flaw}");
        assert_eq!(message.id.as_deref(), Some("m1"));
        assert!(message.body == [OWN_PROPERTIES, VALUE, value].concat());
    }
}

#[test]
fn an_array_of_values_that_take_no_room_is_read_unless_it_is_huge() {
    let flags = message_of(&whole(b"\xF0\0\0\0\x05\0\0\x01\0\x42"));
    assert_eq!(
        flags.body,
        format!("[{}false]", "false,".repeat(255)).as_bytes()
    );
    for (value, case) in fuzz::each([b"\xF0\0\0\0\x05\xFF\xFF\xFF\xFF\x40"]) {
        let message = message_of(&whole(value));
        assert!(message.flaw.unwrap().contains("too large"));
        case.assert_memory_fits(value);
    }
}

#[test]
fn damaged_messages_give_a_flaw_or_a_body_in_bounded_time_and_memory() {
    let mut flawed = 0;
    for mut case in fuzz::cases(20_000) {
        let (value, _) = case.random.choice(VALUES).unwrap();
        let damaged = case.damaged(&whole(value));
        let message = message_of(&damaged);
        if message.flaw.is_some() {
            flawed += 1;
            assert!(memchr::memmem::find(&damaged, &message.body).is_some());
        }
        case.assert_memory_fits(&damaged);
    }
    assert!(flawed > 0);
}
