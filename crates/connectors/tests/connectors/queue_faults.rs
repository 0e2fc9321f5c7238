//! Recovery files that are torn or damaged, and brokers that take their messages back.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use connectors::{Load, Report, Stop};
use model::{FailureClass, QueueOptions, Secret, Source};
use testkit::{Proxy, Queue, QueueKind, RabbitMq, eventually, free_port};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};

use crate::queue_rig::with_options;
use crate::rig::{Edit, Rig, run, start};

fn filled(kind: QueueKind, messages: u64) -> Queue {
    let queue = RabbitMq::shared().queue(kind);
    queue.publish((1..=messages).map(|id| (Some(format!("m{id}")), format!("{{\"id\":{id}}}"))));
    queue
}

pub fn through(rig: &Rig, queue: &Queue, port: u16, attempt: u32) -> Load {
    let mut load = rig.attempt(attempt);
    load.mapping().source = Source::Queue {
        broker: connectors::Database {
            url: queue.url_via(port),
            password: Some(Secret::new("guest")),
            ..Default::default()
        },
        queue: queue.name.clone(),
        options: QueueOptions {
            idle_time: Some(Duration::from_secs(2)),
            ..QueueOptions::default()
        },
    };
    load
}

pub fn direct(rig: &Rig, queue: &Queue, attempt: u32) -> Load {
    through(rig, queue, RabbitMq::shared().port(), attempt)
}

/// The name and the bytes of a file of three messages, left by a load whose table refused them.
async fn recovery_file(queue: &Queue) -> (String, Vec<u8>) {
    let rig = Rig::sqlite();
    rig.execute("CREATE TABLE t (id bigint CHECK (id < 0))")
        .await;
    run(direct(&rig, queue, 1))
        .await
        .assert_refused(&["message 1"]);
    let file = std::fs::read_dir(rig.path("recovery"))
        .unwrap()
        .next()
        .unwrap()
        .unwrap();
    (
        file.file_name().into_string().unwrap(),
        std::fs::read(file.path()).unwrap(),
    )
}

/// No broker answers, so that only the file can give rows.
async fn replay(queue: &Queue, name: &str, bytes: &[u8]) -> (Rig, crate::rig::Outcome) {
    let rig = Rig::sqlite();
    rig.prepare(0).await;
    std::fs::create_dir(rig.path("recovery")).unwrap();
    std::fs::write(rig.path("recovery").join(name), bytes).unwrap();
    let outcome = run(through(&rig, queue, free_port(), 1)).await;
    (rig, outcome)
}

/// Where the record of this message ends.
fn end_of(bytes: &[u8], id: u64) -> usize {
    let body = format!("{{\"id\":{id}}}");
    memchr::memmem::find(bytes, body.as_bytes()).unwrap() + body.len()
}

#[tokio::test(flavor = "multi_thread")]
async fn a_file_cut_anywhere_in_its_last_record_replays_the_others_and_says_so() {
    let queue = filled(QueueKind::Classic, 3);
    let (name, bytes) = recovery_file(&queue).await;
    for length in end_of(&bytes, 2) + 1..end_of(&bytes, 3) {
        let (rig, outcome) = replay(&queue, &name, &bytes[..length]).await;
        outcome.assert_fails(FailureClass::AgentConnection, &["cannot be reached"]);
        rig.assert_holds_once(2).await;
        assert!(
            outcome.has_note("a write was cut short"),
            "cut to {length} bytes"
        );
        assert!(!rig.path("recovery").join(&name).exists());
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_flipped_byte_within_a_file_is_an_error_and_the_file_is_kept() {
    let queue = filled(QueueKind::Classic, 3);
    let (name, bytes) = recovery_file(&queue).await;
    for at in end_of(&bytes, 1)..end_of(&bytes, 2) {
        let mut damaged = bytes.clone();
        damaged[at] ^= 0x40;
        let (rig, outcome) = replay(&queue, &name, &damaged).await;
        outcome.assert_refused(&[&name, "is damaged"]);
        rig.assert_holds_once(1).await;
        assert_eq!(
            std::fs::read(rig.path("recovery").join(&name)).unwrap(),
            damaged
        );
    }
}

/// Stands in for a broker that ends a link and keeps the connection: it passes a real broker's
/// frames on, and puts a detach in the place of all the transfers after the first `transfers`.
async fn detaching_after(mut transfers: i32) -> u16 {
    const DETACH: [u8; 16] = [
        0, 0, 0, 16, 2, 0, 0, 0, 0, 0x53, 0x16, 0xC0, 3, 2, 0x43, 0x41,
    ];
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let port = listener.local_addr().unwrap().port();
    tokio::spawn(async move {
        let (mut from_client, mut to_client) = listener.accept().await?.0.into_split();
        let broker = TcpStream::connect(("127.0.0.1", RabbitMq::shared().port())).await?;
        let (mut from_broker, mut to_broker) = broker.into_split();
        tokio::spawn(async move { tokio::io::copy(&mut from_client, &mut to_broker).await });
        let mut frame = vec![0; 8];
        while from_broker.read_exact(&mut frame[..8]).await.is_ok() {
            let size = u32::from_be_bytes(*frame.first_chunk().unwrap()) as usize;
            frame.resize(if frame.starts_with(b"AMQP") { 8 } else { size }, 0);
            from_broker.read_exact(&mut frame[8..]).await?;
            let is_transfer = frame[8..].starts_with(&[0, 0x53, 0x14]);
            transfers -= i32::from(is_transfer);
            match transfers {
                -1 if is_transfer => to_client.write_all(&DETACH).await?,
                ..0 if is_transfer => {}
                _ => to_client.write_all(&frame).await?,
            }
        }
        Ok::<_, std::io::Error>(())
    });
    port
}

#[tokio::test(flavor = "multi_thread")]
async fn a_link_that_ends_in_the_middle_of_a_batch_fails_visibly_and_loses_nothing() {
    let (rig, queue) = (Rig::sqlite(), filled(QueueKind::Classic, 400));
    rig.prepare(0).await;
    let outcome = run(through(&rig, &queue, detaching_after(150).await, 1)).await;
    outcome.assert_fails(FailureClass::AgentConnection, &["dropped the link"]);
    run(direct(&rig, &queue, 2)).await.assert_done();
    rig.assert_holds_once(400).await;
    assert_eq!(queue.depth(), 0);
}

#[tokio::test(flavor = "multi_thread")]
async fn messages_that_the_broker_takes_back_while_the_target_is_locked_land_once() {
    let (rig, queue) = (Rig::postgres().await, filled(QueueKind::Quorum, 50));
    rig.prepare(0).await;
    let mut lock = rig.database().connect().await;
    sqlx::raw_sql("BEGIN; LOCK t IN SHARE MODE")
        .execute(&mut lock)
        .await
        .unwrap();
    let proxy = Proxy::to(RabbitMq::shared().port());
    let (_stop, first) = start(through(&rig, &queue, proxy.port(), 1), |_, _| {});
    eventually("the delivery of all", async || {
        (queue.depth() == 0).then_some(())
    })
    .await;
    proxy.cut();
    eventually("their return", async || (queue.depth() == 50).then_some(())).await;
    drop(lock);
    first
        .await
        .unwrap()
        .assert_fails(FailureClass::AgentConnection, &[]);
    let second = run(direct(&rig, &queue, 2)).await;
    second.assert_done();
    assert!(second.rows().duplicates > 0);
    rig.assert_holds_once(50).await;
    assert_eq!(queue.depth(), 0);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_message_past_max_rejects_outlives_the_brokers_delivery_limit() {
    let (rig, queue) = (Rig::sqlite(), filled(QueueKind::Quorum, 3));
    rig.execute("CREATE TABLE t (id bigint CHECK (id <> 2))")
        .await;
    // A quorum queue drops a message after 20 deliveries.
    for attempt in 1..=25 {
        run(direct(&rig, &queue, attempt))
            .await
            .assert_refused(&["max_rejects"]);
    }
    eventually("their return", async || (queue.depth() == 3).then_some(())).await;
    rig.execute("DROP TABLE t; CREATE TABLE t (id bigint)")
        .await;
    run(direct(&rig, &queue, 26)).await.assert_done();
    rig.assert_holds_once(3).await;
}

#[tokio::test(flavor = "multi_thread")]
async fn a_message_that_the_broker_cannot_deliver_uses_up_no_other_messages_deliveries() {
    let (rig, queue) = (Rig::sqlite(), filled(QueueKind::Quorum, 9));
    rig.execute("CREATE TABLE t (id bigint)").await;
    let message = |id: u32| (Some(format!("m{id}")), format!("{{\"id\":{id}}}"));
    // RabbitMQ ends the connection at a header that is a decimal, here 1.25.
    queue.publish_with(b"\x01pD\x02\0\0\0\x7D", [message(0)]);
    queue.publish((10..=50).map(message));
    let mut attempt = 1;
    while let outcome = run(direct(&rig, &queue, attempt)).await
        && outcome.ended.is_err()
    {
        outcome.assert_refused(&["cannot convert a message", "delivery limit"]);
        attempt += 1;
        assert!(attempt < 40, "the broker never dropped it");
    }
    assert!(attempt > 20);
    rig.assert_holds_once(50).await;
}

#[tokio::test(flavor = "multi_thread")]
async fn a_later_instance_shuts_out_one_that_still_reads() {
    let (rig, queue) = (Rig::postgres().await, filled(QueueKind::Classic, 10));
    rig.prepare(0).await;
    let mut endless = direct(&rig, &queue, 1);
    if let Source::Queue { options, .. } = &mut endless.mapping().source {
        options.idle_time = None;
    }
    let (_stop, stopped) = tokio::sync::watch::channel(Stop::No);
    let committed = Arc::new(Mutex::new(0));
    let seen = committed.clone();
    let older = tokio::spawn(connectors::load(endless, stopped, move |report| {
        if let Report::Committed { rows, .. } = report {
            *seen.lock().unwrap() = rows.written;
        }
    }));
    eventually("its commits", async || {
        (*committed.lock().unwrap() == 10).then_some(())
    })
    .await;
    let later = |attempt| {
        let mut load = direct(&rig, &queue, attempt);
        load.site.checkpoint.scope = format!("later {attempt}");
        load
    };
    run(later(1)).await.assert_done();
    queue.publish([(Some("m11".into()), "{\"id\":11}")]);
    assert!(
        older
            .await
            .unwrap()
            .unwrap_err()
            .message
            .contains("no longer holds")
    );
    run(later(2)).await.assert_done();
    rig.assert_holds_once(11).await;
}

#[tokio::test(flavor = "multi_thread")]
async fn message_key_stands_in_for_the_id_and_its_lack_is_noted_once() {
    let (rig, queue) = (Rig::sqlite(), RabbitMq::shared().queue(QueueKind::Classic));
    rig.execute("CREATE TABLE t (id bigint, event text)").await;
    let bodies = [r#"{"id":1,"event":"a"}"#, r#"{"id":2,"event":null}"#];
    let twice = bodies.into_iter().chain(bodies).zip(1..);
    queue.publish(twice.map(|(body, id)| (Some(format!("m{id}")), body)));
    let load = with_options(direct(&rig, &queue, 1), |it| {
        it.message_key = Some("event".into())
    });
    let outcome = run(load).await;
    outcome.assert_done();
    assert_eq!(rig.select("id", "t ORDER BY id").await, ["1", "2", "2"]);
    let is_about_it =
        |it: &&Report| matches!(it, Report::Note(note) if note.contains("has no event"));
    assert_eq!(outcome.reports.iter().filter(is_about_it).count(), 1);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_queue_that_is_deleted_during_the_read_is_named() {
    let (rig, queue) = (Rig::sqlite(), filled(QueueKind::Classic, 1));
    rig.prepare(0).await;
    let load = with_options(direct(&rig, &queue, 1), |it| {
        it.idle_time = Some(Duration::from_secs(90))
    });
    let deleting = async {
        let has_row = async || rig.select("id", "t").await.pop();
        testkit::eventually("the first row", has_row).await;
        queue.delete();
    };
    let (outcome, ()) = tokio::join!(run(load), deleting);
    outcome.assert_fails(FailureClass::AgentConnection, &[&queue.name, "was deleted"]);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_virtual_host_that_does_not_exist_is_named_in_plain_words() {
    let (rig, queue) = (Rig::sqlite(), filled(QueueKind::Classic, 1));
    let mut load = direct(&rig, &queue, 1);
    if let Source::Queue { broker, .. } = &mut load.mapping().source {
        broker.url += "/absent";
    }
    let message = run(load).await.ended.unwrap_err().message;
    assert!(
        message.contains("virtual host absent") && !message.contains('{'),
        "{message}"
    );
}
