//! An IBM MQ message with damaged headers gives its body, or else a flaw and all of its data.

use connectors::queue_parsing::ibmmq_message_of;
use libmqm_default::MQMD2_DEFAULT;
use model::MessageFormat;
use mqi_double::{Put, mq};

use crate::fuzz;
use crate::ibmmq_content::{BIG, LITTLE, rfh2};

const FOLDERS: [&str; 2] = [
    "<mcd><Msd>jms_text</Msd></mcd>",
    "<usr><a dt='i4'>7</a><b xsi:nil='true'/><c><d>x &amp; &#233;</d><d dt=\"r8\">1.5</d></c></usr>",
];

#[test]
fn damaged_headers_give_the_body_or_keep_all_the_data() {
    let descriptor = mq::MQMD2 {
        Format: b"MQHRF2  ".map(|it| it as mq::MQCHAR),
        ..MQMD2_DEFAULT
    };
    let inner = rfh2(BIG, &FOLDERS, true, Put::text("", "body"));
    let valid = rfh2(LITTLE, &FOLDERS, false, inner).data;
    let whole = ibmmq_message_of(&descriptor, &valid, MessageFormat::Text);
    assert_eq!((whole.flaw, &whole.body[..]), (None, &b"body"[..]));
    for mut case in fuzz::cases(3_000) {
        let data = case.damaged(&valid);
        for format in [MessageFormat::Bytes, MessageFormat::Text] {
            let message = ibmmq_message_of(&descriptor, &data, format);
            match (message.flaw, format) {
                (Some(_), _) => assert_eq!(message.body, data),
                (None, MessageFormat::Bytes) => assert!(data.ends_with(&message.body)),
                (None, _) => assert!(str::from_utf8(&message.body).is_ok()),
            }
        }
        case.assert_memory_fits(&data);
    }
}
