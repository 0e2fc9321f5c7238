//! The events of real servers, damaged behind their checksums, give an error, a drift or whole rows.

use std::io::Write;

use connectors::changes::log::{Event as Change, Gulp};
use connectors::changes::mysql::parsing::{
    Delivery, Kind, Link, Outlet, Reader, Source, Start, Stream,
};
use memchr::memmem::find;
use model::Failure;
use mysql_async::binlog::events::Event;
use testkit::Flavour;
use tokio::sync::mpsc::{Receiver, channel};

use crate::changes_mysql_rig::{Reading, at, own_server, said, subscription_to};
use crate::damaged_pgoutput::count_whole_rows;
use crate::fuzz;

const NAMES: [&str; 4] = ["numbers", "moments", "texts", "docs"];
const TABLES: &str =
    "CREATE TABLE numbers (id int PRIMARY KEY, a tinyint unsigned, b float, c double,
        d decimal(30, 12), e bit(12), f year);
    CREATE TABLE moments (a date, b time(3), c datetime(6), d timestamp(2) NULL);
    CREATE TABLE texts (id char(3), a varchar(300) CHARACTER SET latin1, b text CHARACTER SET utf16,
        c binary(4), d enum('a', 'b'), e set('a', 'b'), f point, PRIMARY KEY (id(2)));
    CREATE TABLE docs (document json)";
const CHANGES: &str = r#"INSERT INTO numbers VALUES (1, 200, 0.1, -1e300, -12345678901.5, 256, 2026);
    INSERT INTO moments VALUES ('2026-01-15', '-10:00:00.5', now(6), now(2));
    INSERT INTO texts VALUES ('k', 'é', '😀', 'x', 'b', 'a,b', point(1, 2));
    INSERT INTO docs VALUES (json_object('a', json_array(1, 70000, 1e-7, 1.5e20, 2.50, null, 'é'),
        'b', json_object('c', now(), 'd', curtime(), 'e', 18446744073709551615)));
    BEGIN; UPDATE numbers SET a = 1; SAVEPOINT s; DELETE FROM texts; COMMIT"#;
const STATEMENTS: &str = "ALTER TABLE docs COMMENT 'a, (b)', ALGORITHM = DEFAULT;
    TRUNCATE /* it */ TABLE `docs`";
/// The indexes of the transactions that insert into those tables.
const MOMENTS: usize = 1;
const DOCS: usize = 3;

const TABLE_MAP: u8 = 19;
const HEADER_BYTES: usize = 19;
const UNDECODED: &str = "stop: the log has rows of it that cannot be decoded";

/// A reader that is given its events by hand, and the transactions that the server logged.
struct Bench {
    reader: Reader<'static>,
    transactions: Vec<Vec<Event>>,
    order: u64,
    gulps: Receiver<Result<Gulp, Failure>>,
}

impl Bench {
    async fn run(flavour: Flavour, script: &str, test: impl AsyncFnOnce(Self)) {
        let server = own_server(flavour).await;
        let reading = Reading::on(&server, TABLES, &NAMES).await;
        let script = format!("{script}; CREATE TABLE the_end (a int)");
        reading.source.execute(&script).await;
        let subscription = subscription_to(at(&reading.source.url()), &NAMES);
        let source: &Source = Box::leak(Box::new(Source::new(subscription).unwrap()));
        let mut session = source.connect().await.unwrap();
        let traits = source.traits(&mut session).await.unwrap();
        let start = Start::of(&reading.place).unwrap();
        let stream = Stream::open(source, source.reader_id, &start.file.name, start.offset).await;
        let transactions = transactions_of(stream.unwrap()).await;
        let (sender, gulps) = channel(64);
        let outlet = Outlet {
            gulp: Gulp::default(),
            sender,
            is_behind: Default::default(),
        };
        let delivery = Delivery::new(source, traits, Link::default(), outlet);
        test(Self {
            reader: Reader::new(source, traits, delivery, start, 0..0).unwrap(),
            transactions,
            order: 0,
            gulps,
        })
        .await;
    }

    /// What it gave, up to any failure.
    async fn read(&mut self, events: &[Event]) -> (Vec<Gulp>, Option<Failure>) {
        (self.reader.open, self.order) = (None, self.order + 1);
        let mut failure = None;
        for event in events {
            let kind = Kind::of(event.header().event_type_raw());
            failure = self.reader.interpret(kind, event, self.order).await.err();
            if failure.is_some() {
                break;
            }
        }
        self.reader.delivery.outlet.send(false).await.unwrap();
        let gulps = std::iter::from_fn(|| self.gulps.try_recv().ok());
        (gulps.map(Result::unwrap).collect(), failure)
    }

    /// The drift of an insert whose table map and rows are edited.
    async fn drift_of(
        &mut self,
        index: usize,
        edit: impl Fn(&mut Vec<u8>, &mut Vec<u8>),
    ) -> String {
        let mut events = self.transactions[index].clone();
        let at = events.iter().position(|it| code_of(it) == TABLE_MAP);
        let at = at.unwrap();
        let (mut map, mut rows) = (events[at].data().to_vec(), events[at + 1].data().to_vec());
        edit(&mut map, &mut rows);
        for (event, data) in events[at..].iter_mut().zip([&map, &rows]) {
            *event = remade(event, code_of(event), 0, data);
        }
        let (_, case) = fuzz::each([()]).next().unwrap();
        let (gulps, failure) = self.read(&events).await;
        case.assert_memory_fits(&rows);
        assert_eq!(failure, None);
        let mut changes = gulps.iter().flat_map(|it| &it.events);
        let drift = changes.find_map(|event| match event {
            Change::Drift { drift, .. } => Some(said(drift)),
            _ => None,
        });
        drift.unwrap_or_default()
    }
}

async fn transactions_of(mut stream: Stream) -> Vec<Vec<Event>> {
    let mut transactions = Vec::<Vec<Event>>::new();
    loop {
        let event = stream.next().await.ok().expect("the stream goes on");
        if find(event.data(), b"the_end").is_some() {
            transactions.pop();
            return transactions;
        }
        if matches!(Kind::of(code_of(&event)), Kind::Gtid | Kind::MariaDbGtid) {
            transactions.push(Vec::new());
        }
        if let Some(open) = transactions.last_mut() {
            open.push(event);
        }
    }
}

fn code_of(event: &Event) -> u8 {
    event.header().event_type_raw()
}

fn remade(like: &Event, code: u8, flags: u16, data: &[u8]) -> Event {
    let checksum = like.checksum().map_or(Vec::new(), Vec::from);
    let size = ((HEADER_BYTES + data.len() + checksum.len()) as u32).to_le_bytes();
    let (start, flags) = ([0, 0, 0, 0, code, 0, 0, 0, 0], flags.to_le_bytes());
    let bytes = [&start[..], &size, &[0; 4], &flags, data, &checksum].concat();
    Event::read(like.fde(), &bytes[..]).unwrap()
}

async fn fuzz_events(mut bench: Bench, rows: usize) {
    let (transactions, mut widths, mut count) = (bench.transactions.clone(), [0; 4], 0);
    for events in &transactions {
        let (gulps, failure) = bench.read(events).await;
        assert_eq!(failure, None);
        count += count_whole_rows(&gulps, &mut widths);
    }
    assert_eq!(count, rows);
    // Statements are looked up at the server, so they have a small share.
    let mut targets = Vec::new();
    for events in &transactions {
        for (at, event) in events.iter().enumerate() {
            let share = match Kind::of(code_of(event)) {
                Kind::Rows(_) => 40,
                Kind::TableMap => 20,
                _ => 1,
            };
            targets.extend(std::iter::repeat_n((events, at), share));
        }
    }
    for mut case in fuzz::cases(1_500) {
        let (events, at) = *case.random.choice(&targets).unwrap();
        let (mut events, data) = (events.clone(), case.damaged(events[at].data()));
        events[at] = remade(&events[at], code_of(&events[at]), 0, &data);
        count_whole_rows(&bench.read(&events).await.0, &mut widths);
        case.assert_memory_fits(&data);
    }
}

#[tokio::test]
async fn damaged_events_of_mysql_take_bounded_time_and_memory() {
    let script = format!("{CHANGES}; {STATEMENTS}");
    Bench::run(Flavour::MySql, &script, async |it| fuzz_events(it, 6).await).await;
}

fn compressed(script: &str) -> String {
    format!(
        "SET GLOBAL log_bin_compress = ON, GLOBAL log_bin_compress_min_len = 10; {script};
         SET GLOBAL log_bin_compress = DEFAULT, GLOBAL log_bin_compress_min_len = DEFAULT"
    )
}

#[tokio::test]
async fn damaged_events_of_mariadb_take_bounded_time_and_memory() {
    let more = compressed(&format!("UPDATE moments SET a = NULL; {STATEMENTS}"));
    let script = format!("{CHANGES}; {more}");
    let test = async |it| fuzz_events(it, 7).await;
    Bench::run(Flavour::MariaDb, &script, test).await;
}

#[tokio::test]
async fn compressed_rows_are_unpacked_no_further_than_their_stated_length() {
    let script = compressed("INSERT INTO docs VALUES (json_array(repeat('a', 99)))");
    Bench::run(Flavour::MariaDb, &script, async |mut bench| {
        // Each piece refers only to itself, so it may be repeated.
        let mut zlib = flate2::write::ZlibEncoder::new(Vec::new(), flate2::Compression::best());
        zlib.write_all(&[0; 1 << 20]).unwrap();
        zlib.flush().unwrap();
        let (header, piece) = zlib.get_ref().split_at(2);
        let edit = |_: &mut Vec<u8>, rows: &mut Vec<u8>| {
            rows.splice(10.., [&[0x81, 9], header, &piece.repeat(32)[..]].concat());
        };
        assert_eq!(bench.drift_of(0, edit).await, UNDECODED);
    })
    .await;
}

/// Arrays in arrays, each with `width` entries that all point to the next.
fn nested_json(depth: usize, width: u16) -> Vec<u8> {
    let start = 4 + 3 * width;
    let value = (0..depth).fold(vec![0, 0, 4, 0], |inner, _| {
        let head = [width, start + inner.len() as u16].map(u16::to_le_bytes);
        let entries = [2, start as u8, 0].repeat(width.into());
        [head.as_flattened(), &entries, &inner].concat()
    });
    [&[2], &value[..]].concat()
}

#[tokio::test]
async fn json_that_is_too_deep_or_whose_values_overlap_is_not_decoded() {
    Bench::run(Flavour::MySql, CHANGES, async |mut bench| {
        for (depth, width, drift) in [(99, 1, ""), (5_000, 1, UNDECODED), (99, 2, UNDECODED)] {
            let document = nested_json(depth, width);
            let length = (document.len() as u32).to_le_bytes();
            let edit = |_: &mut Vec<u8>, rows: &mut Vec<u8>| {
                rows.splice(13.., [&length[..], &document].concat());
            };
            assert_eq!(
                bench.drift_of(DOCS, edit).await,
                drift,
                "{depth} by {width}"
            );
        }
    })
    .await;
}

fn replace(bytes: &mut [u8], old: &[u8], new: &[u8]) {
    let at = find(bytes, old).unwrap();
    bytes[at..at + old.len()].copy_from_slice(new);
}

#[tokio::test]
async fn a_time_with_more_than_six_places_is_not_decoded() {
    Bench::run(Flavour::MySql, CHANGES, async |mut bench| {
        let edit = |map: &mut Vec<u8>, rows: &mut Vec<u8>| {
            replace(map, &[3, 3, 6, 2], &[3, 40, 6, 2]);
            rows.extend([0; 40]);
        };
        let drift = bench.drift_of(MOMENTS, edit).await;
        assert!(drift.contains("a type that cannot be read"), "{drift}");
    })
    .await;
}

#[tokio::test]
async fn rows_that_take_no_bytes_are_not_read_for_ever() {
    Bench::run(Flavour::MySql, CHANGES, async |mut bench| {
        let edit = |map: &mut Vec<u8>, rows: &mut Vec<u8>| {
            replace(map, b"document", b"!hidden!");
            rows[11] = 0;
        };
        let drift = bench.drift_of(DOCS, edit).await;
        assert!(drift.starts_with("stop: "), "{drift}");
    })
    .await;
}

#[tokio::test]
async fn an_event_of_an_unknown_type_is_passed_over_only_if_it_says_that_it_may_be() {
    const IGNORABLE: u16 = 0x80;
    Bench::run(Flavour::MySql, CHANGES, async |mut bench| {
        for (flags, rows) in [(IGNORABLE, 1), (0, 0)] {
            let mut events = bench.transactions[DOCS].clone();
            events.insert(2, remade(&events[0], 99, flags, b"new"));
            let (gulps, failure) = bench.read(&events).await;
            assert_eq!(count_whole_rows(&gulps, &mut [0; 4]), rows);
            let is_refused = failure.is_some_and(|it| it.message.contains("unknown type 99"));
            assert_eq!(is_refused, rows == 0);
        }
    })
    .await;
}
