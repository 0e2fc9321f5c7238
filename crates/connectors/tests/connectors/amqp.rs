//! What only AMQP 1.0 can say: the outcomes of a log-in, and bodies of its own types.

use connectors::test_connection;
use fe2o3_amqp::sasl_profile::SaslProfile;
use fe2o3_amqp::types::messaging::Message;
use fe2o3_amqp::types::primitives::LazyValue;
use fe2o3_amqp::{Connection, Sender, Session};
use model::FailureClass;
use testkit::{QueueKind, RabbitMq};
use tokio::io::AsyncWriteExt;
use tokio::net::{TcpListener, TcpStream};

use crate::changes_mysql_rig::at;
use crate::queue_faults::direct;
use crate::queue_rig::rejects_of;
use crate::rig::{Edit, Rig, run};

/// Stands in for a broker whose log-in ends with this code.
async fn ending_log_in_with(code: u8) -> u16 {
    const MECHANISMS: &[u8] = b"\0\0\0\x19\x02\x01\0\0\0\x53\x40\xC0\x0C\x01\xA3\x09ANONYMOUS";
    const OUTCOME: &[u8] = b"\0\0\0\x10\x02\x01\0\0\0\x53\x44\xC0\x03\x01\x50";
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let port = listener.local_addr().unwrap().port();
    tokio::spawn(async move {
        let mut client = listener.accept().await?.0;
        let said = [b"AMQP\x03\x01\0\0", MECHANISMS, OUTCOME, &[code]].concat();
        client.write_all(&said).await?;
        tokio::io::copy(&mut client, &mut tokio::io::sink()).await
    });
    port
}

#[tokio::test]
async fn a_log_in_that_fails_for_the_brokers_own_trouble_is_not_put_down_to_the_password() {
    for (code, class, part) in [
        (1, FailureClass::Other, "the password"),
        (2, FailureClass::AgentConnection, "an error of its own"),
        (3, FailureClass::Other, "an error of its own"),
        (4, FailureClass::AgentConnection, "an error of its own"),
    ] {
        let url = format!("amqp://127.0.0.1:{}", ending_log_in_with(code).await);
        let failure = test_connection(&at(&url)).await.unwrap_err();
        assert_eq!(failure.class, class, "{code}: {failure}");
        assert!(failure.message.contains(part), "{code}: {failure}");
    }
}

/// `code` is that of a list or a map with four bytes for its size and its count.
fn compound(code: u8, count: u32, items: &[u8]) -> Vec<u8> {
    let head = [items.len() as u32 + 4, count].map(u32::to_be_bytes);
    [&[code], head.as_flattened(), items].concat()
}

fn with_note(id: u8, note: &[u8]) -> Vec<u8> {
    let members = [b"\xA1\x02id\x50", &[id][..], b"\xA1\x04note", note].concat();
    compound(0xD1, 4, &members)
}

fn nested_lists(depth: usize) -> Vec<u8> {
    (0..depth).fold(vec![0x40], |inner, _| compound(0xD0, 1, &inner))
}

async fn publish(queue: &str, bodies: &[Vec<u8>]) {
    let socket = TcpStream::connect(("127.0.0.1", RabbitMq::shared().port())).await;
    let opening = Connection::builder()
        .container_id("publisher")
        .hostname("localhost")
        .sasl_profile(SaslProfile::Plain {
            username: "guest".into(),
            password: "guest".into(),
        })
        .open_with_stream(socket.unwrap());
    let mut connection = opening.await.unwrap();
    let mut session = Session::begin(&mut connection).await.unwrap();
    let address = format!("/queues/{}", queue.replace(' ', "%20"));
    let sender = Sender::attach(&mut session, "publisher", address).await;
    let mut sender = sender.unwrap();
    for body in bodies {
        let value: LazyValue = serde_amqp::from_slice(body).unwrap();
        let sent = sender.send(Message::builder().value(value).build()).await;
        assert!(sent.unwrap().is_accepted());
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_body_of_maps_and_lists_is_json_unless_it_is_too_deep_to_decode() {
    let (rig, queue) = (Rig::sqlite(), RabbitMq::shared().queue(QueueKind::Classic));
    rig.execute("CREATE TABLE t (id bigint, note text)").await;
    let (array, described) = (b"\xE0\x04\x02\x50\x07\x08", b"\x00\x53\x01\xA1\x01a");
    let mixed = compound(0xD0, 4, &[&array[..], described, b"\x41\x45"].concat());
    let bodies = [
        with_note(1, &nested_lists(20_000)),
        with_note(2, &[b"\x00\x44".repeat(20_000), vec![0x40]].concat()),
        with_note(3, &mixed),
        with_note(4, &nested_lists(63)),
    ];
    publish(&queue.name, &bodies).await;
    let load = || direct(&rig, &queue, 1).ruled(|rules| rules.max_rejects = 2);
    run(load()).await.assert_done();
    let deepest = format!("{}null{}", "[".repeat(63), "]".repeat(63));
    assert_eq!(
        rig.select("note", "t ORDER BY id").await,
        [r#"[[7,8],"a",true,[]]"#, &deepest]
    );
    let rejects = rejects_of(&load()).await;
    assert_eq!(rejects.len(), 2);
    assert!((rejects.iter()).all(|it| it.reason.contains("more than 64 levels")));
    assert_eq!(queue.depth(), 0);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_body_with_keys_within_keys_is_a_reject_and_does_not_fill_the_memory() {
    let (rig, queue) = (Rig::sqlite(), RabbitMq::shared().queue(QueueKind::Classic));
    rig.execute("CREATE TABLE t (id bigint, note text)").await;
    let null_under = |key: Vec<u8>| compound(0xD1, 2, &[key, vec![0x40]].concat());
    // As JSON it would take terabytes.
    let doubling = (0..40).fold(b"\xA1\x01a".to_vec(), |key, _| null_under(key));
    let bodies = [
        with_note(1, &doubling),
        with_note(2, &null_under(nested_lists(2))),
    ];
    publish(&queue.name, &bodies).await;
    let load = || direct(&rig, &queue, 1).ruled(|rules| rules.max_rejects = 1);
    run(load()).await.assert_done();
    assert_eq!(rig.select("note", "t").await, [r#"{"[[null]]":null}"#]);
    let rejects = rejects_of(&load()).await;
    assert_eq!(rejects.len(), 1);
    assert!(rejects[0].reason.contains("key of more than 2 levels"));
    assert_eq!(queue.depth(), 0);
}
