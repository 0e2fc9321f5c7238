//! Character sets, RFH2 headers and descriptors of IBM MQ messages, from a double.

use connectors::{Load, correct_reject, resend_rejects};
use model::{MessageFormat, RejectChoice};
use mqi_double::{Put, mq};
use serde_json::json;

use crate::queue_rig::{CRASH_POINTS, Queue, crash_at, picking, reading, rejects_of, with_options};
use crate::rig::{Rig, run};

pub const BIG: i32 = 273;
pub const LITTLE: i32 = 546;

fn put(format: &str, (ccsid, encoding): (i32, i32), data: impl AsRef<[u8]>) -> Put {
    Put {
        format: format.into(),
        ccsid,
        encoding,
        ..Put::text("", data)
    }
}

fn utf16(text: &str, bytes: fn(u16) -> [u8; 2]) -> Vec<u8> {
    text.encode_utf16().flat_map(bytes).collect()
}

/// A header in the byte order `encoding`, before the data of `next`.
pub fn rfh2(encoding: i32, folders: &[&str], is_utf16: bool, next: Put) -> Put {
    type Order = (fn(i32) -> [u8; 4], fn(u16) -> [u8; 2]);
    let (number, unit): Order = match encoding {
        BIG => (i32::to_be_bytes, u16::to_be_bytes),
        _ => (i32::to_le_bytes, u16::to_le_bytes),
    };
    let mut rest = Vec::new();
    for folder in folders {
        let mut bytes = if is_utf16 {
            utf16(folder, unit)
        } else {
            folder.as_bytes().into()
        };
        bytes.resize(
            bytes.len().next_multiple_of(4),
            if is_utf16 { 0 } else { b' ' },
        );
        rest.extend(number(bytes.len() as i32).into_iter().chain(bytes));
    }
    let numbers = [2, 36 + rest.len() as i32, next.encoding, next.ccsid].map(number);
    let format = format!("{:8}", next.format);
    let last = [0, if is_utf16 { 1200 } else { 1208 }].map(number);
    let parts = [
        b"RFH ",
        numbers.as_flattened(),
        format.as_bytes(),
        last.as_flattened(),
        &rest,
        &next.data,
    ];
    put("MQHRF2", (819, encoding), parts.concat())
}

fn with_usr(folder: &str) -> Put {
    rfh2(LITTLE, &[folder], false, Put::text("", "body"))
}

fn load_of(rig: &Rig, queue: &Queue, attempt: u32, format: MessageFormat) -> Load {
    with_options(reading(rig, queue, attempt), |it| it.format = format)
}

/// The value of `expression` for each message, as `shown` shows the column `v`.
async fn values(
    messages: Vec<Put>,
    format: MessageFormat,
    expression: &str,
    shown: &str,
) -> Vec<String> {
    let (rig, queue) = (Rig::sqlite(), Queue::double());
    queue.manager().put(messages);
    let load = picking(load_of(&rig, &queue, 1, format), &[("v", expression)]);
    run(load.clone()).await.assert_done();
    assert_eq!(rejects_of(&load).await.first().map(|it| &it.reason), None);
    rig.select(shown, "t ORDER BY rowid").await
}

#[tokio::test(flavor = "multi_thread")]
async fn text_in_each_character_set_becomes_utf8() {
    let text = |ccsid, data: &[u8]| put("MQSTR", (ccsid, BIG), data);
    let (big, little) = (
        utf16("é😀", u16::to_be_bytes),
        utf16("é😀", u16::to_le_bytes),
    );
    let (messages, texts): (Vec<_>, Vec<_>) = [
        (text(1208, "é€".as_bytes()), "é€"),
        (text(819, b"\xE9\x80\xA4"), "é\u{80}¤"),
        (text(1252, b"\xE9\x80"), "é€"),
        (text(923, b"\xA4"), "€"),
        (text(850, b"a\x82\x9D"), "aéØ"),
        (text(437, b"a\x82\x9D"), "aé¥"),
        (text(1200, &big), "é😀"),
        (put("MQSTR", (1200, LITTLE), &little), "é😀"),
        (text(1200, &[b"\xFF\xFE", &little[..]].concat()), "é😀"),
        (put("", (1200, BIG), &big), "é😀"),
        (text(37, b"\xBA\xC1\x51\x5A\xBB\x15\x9F"), "[Aé!]\n¤"),
        (text(500, b"\x4A\xC1\x51\x4F\x5A"), "[Aé!]"),
        (text(1047, b"\xAD\xC1\x51\x5A\xBD"), "[Aé!]"),
        (text(273, b"\x4A\xC0\xA1"), "Ääß"),
        (text(1140, b"\xBA\x9F"), "[€"),
        (text(1142, b"\x7B\x5A"), "Æ€"),
        // The character set of data that is not marked as text is only a default.
        (put("", (819, BIG), "é€"), "é€"),
    ]
    .into_iter()
    .unzip();
    assert_eq!(
        values(messages, MessageFormat::Text, "body", "v").await,
        texts
    );
}

#[tokio::test(flavor = "multi_thread")]
async fn json_is_converted_and_bytes_are_not() {
    let ebcdic = put("MQSTR", (37, BIG), b"\xC0\x7F\x81\x7F\x7A\xF7\xD0");
    let messages = vec![ebcdic.clone(), rfh2(BIG, &[], false, ebcdic)];
    assert_eq!(
        values(messages.clone(), MessageFormat::Json, "a", "v").await,
        ["7"; 2]
    );
    assert_eq!(
        values(messages, MessageFormat::Bytes, "body", "hex(v)").await,
        ["C07F817F7AF7D0"; 2]
    );
}

#[tokio::test(flavor = "multi_thread")]
async fn chained_headers_of_either_byte_order_come_off_and_give_their_usr_properties() {
    let first = "<usr><a>x &lt;&amp;&#233; </a><n dt='i4'>-7</n><ok dt=\"boolean\">1</ok>\
        <none xsi:nil='true'></none><r dt='r8'>1.5E2</r><b dt='bin.hex'>0AFF</b> <empty/></usr>";
    let second = "<usr><to><city>Köln</city></to><tag>1</tag><tag>2</tag></usr>";
    let inner = rfh2(LITTLE, &[second], true, put("MQSTR", (1252, BIG), b"\x80"));
    let chained = rfh2(
        BIG,
        &["<mcd><Msd>jms_text</Msd></mcd>", first],
        false,
        inner,
    );
    // As a mainframe puts it: the header is in EBCDIC, and the body inherits that.
    let body = put("MQSTR", (mq::MQCCSI_INHERIT, BIG), b"\xAD\xBD");
    let mut mainframe = rfh2(BIG, &["<usr><k>v</k></usr>"], false, body);
    mainframe.data[..4].copy_from_slice(b"\xD9\xC6\xC8\x40");
    mainframe.data[20..28].copy_from_slice(b"\xD4\xD8\xE2\xE3\xD9\x40\x40\x40");
    mainframe.ccsid = 1047;

    let of = async |expression| {
        let messages = vec![chained.clone(), mainframe.clone()];
        values(messages, MessageFormat::Text, expression, "v").await
    };
    assert_eq!(of("body").await, ["€", "[]"]);
    assert_eq!(of("message.properties.n").await, ["-7", "NULL"]);
    let properties = of("message.properties").await;
    let expected = json!({
        "a": "x <&é ", "n": -7, "ok": true, "none": null, "r": 150.0, "b": "\\x0aff", "empty": "",
        "to.city": "Köln", "tag": ["1", "2"],
    });
    assert_eq!(
        properties[0].parse::<serde_json::Value>().unwrap(),
        expected
    );
    assert_eq!(properties[1], r#"{"k":"v"}"#);
}

#[tokio::test(flavor = "multi_thread")]
async fn ids_are_hexadecimal_and_the_put_time_is_the_timestamp() {
    let (rig, queue) = (Rig::postgres().await, Queue::double());
    let full = Put {
        correlation_id: "\u{1}".into(),
        date: "20260115".into(),
        time: "23595925".into(),
        ..Put::text("A", "{}")
    };
    queue.manager().put([full, Put::text("", "{}")]);
    let columns = [
        ("id", "message.id"),
        ("reply", "message.correlation_id"),
        ("put", "message.timestamp"),
    ];
    run(picking(reading(&rig, &queue, 1), &columns))
        .await
        .assert_done();
    let zeros = "0".repeat(46);
    assert_eq!(
        rig.select(
            "concat_ws(' ', id, reply, put AT TIME ZONE 'UTC')",
            "t ORDER BY id"
        )
        .await,
        [
            format!("41{zeros} 01{zeros} 2026-01-15 23:59:59.25"),
            String::new()
        ]
    );
}

#[tokio::test(flavor = "multi_thread")]
async fn what_cannot_be_decoded_is_a_reject_with_all_its_data_even_after_a_crash_and_a_resend() {
    let patched = |at: usize, number: i32| {
        let mut message = with_usr("<usr><a>1</a></usr>");
        message.data[at..at + 4].copy_from_slice(&number.to_le_bytes());
        message
    };
    let segment = Put {
        flags: mq::MQMF_SEGMENT,
        ..Put::text("", "the first half")
    };
    let bad = [
        (
            put("MQSTR", (930, BIG), "looks plain"),
            "CCSID 930, is not supported",
        ),
        (
            put("MQSTR", (1208, BIG), b"\xE9"),
            "not text in its character set",
        ),
        (
            put("MQSTR", (1200, BIG), b"\0a\0"),
            "not text in its character set",
        ),
        (
            put("MQDEAD", (819, BIG), b"DLH \0\0\0\x01"),
            "\"MQDEAD\" rather than MQSTR",
        ),
        (put("MQHRF2", (819, BIG), "RFH "), "is cut short"),
        (patched(0, 1), "does not begin with RFH"),
        (patched(4, 3), "version 2"),
        (patched(8, 0), "does not fit"),
        (patched(8, -4), "does not fit"),
        (patched(8, i32::MAX), "does not fit"),
        (patched(36, 24), "does not fit"),
        (patched(32, 37), "not Unicode"),
        (with_usr("<usr><a>1</b></usr>"), "not well formed"),
        (with_usr("<usr><a>&what;</a></usr>"), "not well formed"),
        (with_usr("<usr><a>1</a>"), "not well formed"),
        (
            with_usr(&format!("<usr>{}", "<a>".repeat(3000))),
            "4,095 bytes",
        ),
        (segment, "segments are not joined"),
    ];
    let (rig, queue) = (Rig::postgres().await, Queue::double());
    let messages = bad
        .iter()
        .map(|it| it.0.clone())
        .chain([with_usr("<usr/>")]);
    let with_id = |(id, message): (u32, Put)| Put {
        id: id.to_string(),
        ..message
    };
    queue.manager().put((1..).zip(messages).map(with_id));
    crash_at(
        load_of(&rig, &queue, 1, MessageFormat::Text),
        1,
        CRASH_POINTS[0],
    )
    .await;
    queue.settle().await;
    let load = load_of(&rig, &queue, 2, MessageFormat::Text);
    run(load.clone()).await.assert_done();
    assert_eq!(queue.manager().depth(), 0);

    let rejects = rejects_of(&load).await;
    assert_eq!(rejects.len(), bad.len());
    for (reject, (message, reason)) in rejects.iter().zip(&bad) {
        assert!(reject.reason.contains(reason), "{}", reject.reason);
        let whole = format!("\\x{}", hex::encode(&message.data));
        assert_eq!(reject.values[0].value, Some(whole));
    }
    let mended = [("message.body".into(), Some("mended".into()))].into();
    correct_reject(&load.site, rejects[1].number, mended)
        .await
        .unwrap();
    resend_rejects(&load.site, &RejectChoice::All, "admin")
        .await
        .unwrap();
    assert_eq!(
        rig.select("body", "t ORDER BY body").await,
        ["body", "mended"]
    );
}
