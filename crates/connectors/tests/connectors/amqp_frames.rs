//! Frames that RabbitMQ never sends, and what the client library gets in their place.

use connectors::queue_parsing::Sieve;

use crate::amqp::compound;

const GREETING: &[u8] = b"AMQP\0\x01\0\0";
const HEARTBEAT: &[u8] = b"\0\0\0\x08\x02\0\0\0";
const NULL_BODY: &[u8] = b"\x00\x53\x77\x40";

#[derive(Clone, Copy, PartialEq)]
enum Part {
    More,
    Last,
    Aborted,
}

/// Only a delivery's first frame needs its id.
fn transfer(delivery: Option<u8>, part: Part, payload: &[u8]) -> Vec<u8> {
    let id = delivery.map_or(vec![0x40], |id| vec![0x52, id]);
    let flag = |wanted| if part == wanted { 0x41 } else { 0x42 };
    let rest = [
        0x40,
        0x43,
        0x42,
        flag(Part::More),
        0x40,
        0x40,
        0x42,
        flag(Part::Aborted),
    ];
    let fields = compound(0xD0, 10, &[&[0x43], &id[..], &rest].concat());
    let frame = [b"\x02\0\0\0\x00\x53\x14", &fields[..], payload].concat();
    [&(frame.len() as u32 + 4).to_be_bytes(), &frame[..]].concat()
}

fn sifted(stream: &[u8], read_bytes: usize) -> Sieve {
    let mut sieve = Sieve::default();
    for read in stream.chunks(read_bytes) {
        sieve.from_broker.extend_from_slice(read);
        sieve.sift();
    }
    sieve
}

#[test]
fn each_delivery_gets_its_own_payload_however_the_reads_fall() {
    use Part::{Aborted, Last, More};
    let frames = [
        (Some(0), More, "never "),
        (None, Aborted, "ended"),
        (Some(1), More, "in two "),
        (None, Last, "parts"),
        (Some(2), Last, "passed over"),
        (Some(3), Last, "whole"),
    ];
    let (mut sent, mut passed) = (GREETING.to_vec(), GREETING.to_vec());
    for (delivery, part, payload) in frames {
        let stand_in = if part == Last { NULL_BODY } else { &[] };
        sent.extend([&transfer(delivery, part, payload.as_bytes()), HEARTBEAT].concat());
        passed.extend([&transfer(delivery, part, stand_in), HEARTBEAT].concat());
    }
    for read_bytes in 1..=sent.len() {
        let sieve = sifted(&sent, read_bytes);
        assert_eq!(sieve.for_library, passed, "{read_bytes}");
        assert_eq!(sieve.seen.payload_of(1).unwrap().sections, b"in two parts");
        assert_eq!(sieve.seen.payload_of(3).unwrap().sections, b"whole");
    }
}

#[test]
fn another_protocol_or_a_frame_too_long_passes_at_once_and_gives_no_message() {
    let long = transfer(Some(0), Part::Last, &[0; 300 << 10]);
    let after = transfer(Some(1), Part::Last, b"later");
    let http_2 = b"\0\0\x06\x04\0\0\0\0\0".to_vec();
    for sent in [http_2, [GREETING, &long, &after].concat()] {
        let sieve = sifted(&sent, 64 << 10);
        assert!(sieve.for_library == sent);
        assert!(sieve.seen.payload_of(0).is_none());
    }
}
