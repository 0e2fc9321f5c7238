//! What only AMQP 1.0 can say: the outcomes of a log-in, and bodies of its own types.

use connectors::test_connection;
use fe2o3_amqp::sasl_profile::SaslProfile;
use fe2o3_amqp::types::messaging::{
    AmqpValue, Footer, Message, MessageAnnotations, Properties, SerializableBody,
};
use fe2o3_amqp::types::primitives::{LazyValue, Symbol, Value};
use fe2o3_amqp::{Connection, Sender, Session};
use model::{FailureClass, MessageFormat};
use testkit::{QueueKind, RabbitMq};
use tokio::io::AsyncWriteExt;
use tokio::net::{TcpListener, TcpStream};

use crate::changes_mysql_rig::at;
use crate::queue_faults::{direct, through};
use crate::queue_rig::{rejects_of, with_options};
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
pub fn compound(code: u8, count: u32, items: &[u8]) -> Vec<u8> {
    let head = [items.len() as u32 + 4, count].map(u32::to_be_bytes);
    [&[code], head.as_flattened(), items].concat()
}

fn with_note(id: u8, note: &[u8]) -> Vec<u8> {
    let members = [b"\xA1\x02id\x50", &[id][..], b"\xA1\x04note", note].concat();
    compound(0xD1, 4, &members)
}

pub fn nested_lists(depth: usize) -> Vec<u8> {
    (0..depth).fold(vec![0x40], |inner, _| compound(0xD0, 1, &inner))
}

fn message(body: &[u8]) -> Message<AmqpValue<LazyValue>> {
    let value: LazyValue = serde_amqp::from_slice(body).unwrap();
    Message::builder().value(value).build()
}

fn annotated(id: u8, note: &[u8], levels: usize) -> Message<AmqpValue<LazyValue>> {
    let nested = (0..levels).fold(Value::Null, |inner, _| Value::List(vec![inner]));
    let annotations = MessageAnnotations::builder().insert(Symbol::from("x-trail"), nested);
    Message {
        message_annotations: Some(annotations.build()),
        ..message(&with_note(id, note))
    }
}

async fn publish<B: SerializableBody>(
    broker: &RabbitMq,
    queue: &str,
    messages: impl IntoIterator<Item = Message<B>>,
) {
    let socket = TcpStream::connect(("127.0.0.1", broker.port())).await;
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
    for message in messages {
        assert!(sender.send(message).await.unwrap().is_accepted());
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
    publish(
        RabbitMq::shared(),
        &queue.name,
        bodies.map(|it| message(&it)),
    )
    .await;
    let load = || direct(&rig, &queue, 1).ruled(|rules| rules.max_rejects = 1);
    run(load()).await.assert_done();
    let deepest = format!("{}null{}", "[".repeat(63), "]".repeat(63));
    assert_eq!(
        rig.select("note", "t ORDER BY id").await,
        ["NULL", r#"[[7,8],"a",true,[]]"#, &deepest]
    );
    let rejects = rejects_of(&load()).await;
    assert_eq!(rejects.len(), 1);
    assert!(rejects[0].reason.contains("more than 64 levels"));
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
    publish(
        RabbitMq::shared(),
        &queue.name,
        bodies.map(|it| message(&it)),
    )
    .await;
    let load = || direct(&rig, &queue, 1).ruled(|rules| rules.max_rejects = 1);
    run(load()).await.assert_done();
    assert_eq!(rig.select("note", "t").await, [r#"{"[[null]]":null}"#]);
    let rejects = rejects_of(&load()).await;
    assert_eq!(rejects.len(), 1);
    assert!(rejects[0].reason.contains("key of more than 2 levels"));
    assert_eq!(queue.depth(), 0);
}

#[tokio::test(flavor = "multi_thread")]
async fn annotations_of_any_depth_are_passed_over() {
    let (rig, queue) = (Rig::sqlite(), RabbitMq::shared().queue(QueueKind::Classic));
    rig.execute("CREATE TABLE t (id bigint, note text)").await;
    // The longer note takes several frames.
    let notes = ["n".to_owned(), "n".repeat(1 << 20)];
    let sent = (1..)
        .zip(&notes)
        .map(|(id, note)| annotated(id, &serde_amqp::to_vec(note).unwrap(), 70));
    publish(RabbitMq::shared(), &queue.name, sent).await;
    run(direct(&rig, &queue, 1)).await.assert_done();
    assert!(rig.select("note", "t ORDER BY id").await == notes);
    assert_eq!(queue.depth(), 0);
}

#[tokio::test(flavor = "multi_thread")]
async fn text_and_lists_that_take_several_frames_arrive_whole() {
    let (rig, queue) = (Rig::sqlite(), RabbitMq::shared().queue(QueueKind::Classic));
    rig.execute("CREATE TABLE t (body text)").await;
    let long = "é".repeat(1 << 20);
    let footer = Footer::builder().insert(Symbol::from("x-sum"), Value::Binary(vec![7].into()));
    let text = Message::builder()
        .footer(footer.build())
        .value(long.clone());
    publish(RabbitMq::shared(), &queue.name, [text.build()]).await;
    let list = Message::builder().sequence(vec![long.clone(), "end".to_owned()]);
    publish(RabbitMq::shared(), &queue.name, [list.build()]).await;
    let load = with_options(direct(&rig, &queue, 1), |it| {
        it.format = MessageFormat::Text
    });
    run(load).await.assert_done();
    let expected = [format!(r#"["{long}","end"]"#), long];
    assert!(rig.select("body", "t ORDER BY body").await == expected);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_message_over_the_limit_fails_the_task_and_stays_in_the_queue() {
    let broker = RabbitMq::start("max_message_size = 100000000");
    let (rig, queue) = (Rig::sqlite(), broker.queue(QueueKind::Classic));
    rig.execute("CREATE TABLE t (id bigint)").await;
    let id = Properties::builder().message_id(7).build();
    let large = Message::builder().properties(id).data(vec![b' '; 66 << 20]);
    publish(&broker, &queue.name, [large.build()]).await;
    let outcome = run(through(&rig, &queue, broker.port(), 1)).await;
    outcome.assert_refused(&[
        r#"the id "7" has 69,206,"#,
        "limit of 64 MiB",
        "still in the queue",
    ]);
    assert_eq!(queue.depth(), 1);
}
