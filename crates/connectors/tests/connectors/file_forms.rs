//! Files as people save them give the rows of a clean file, or an error that names the cause.

use model::{FileFormat, FileOptions};

use crate::rig::{Outcome, Rig, options, run};

const CLEAN: &str = "id,name,amount,day\n1,Zoë,1234.5,2026-01-02\n2,Al,0.125,2026-03-25\n";
const ROWS: [&str; 2] = ["1|Zoë|1234.5|2026-01-02", "2|Al|0.125|2026-03-25"];

async fn load(content: impl AsRef<[u8]>, options: FileOptions) -> (Rig, Outcome) {
    let rig = Rig::sqlite();
    rig.execute("CREATE TABLE t (id INTEGER, name TEXT, amount REAL, day DATE)")
        .await;
    let outcome = rig.load(content, options).await;
    (rig, outcome)
}

async fn assert_clean(content: impl AsRef<[u8]>, options: FileOptions) {
    let text = String::from_utf8_lossy(content.as_ref()).into_owned();
    let (rig, outcome) = load(content, options).await;
    assert!(outcome.ended.is_ok(), "{text:?}: {:?}", outcome.ended);
    let rows = rig
        .select("id || '|' || name || '|' || amount || '|' || day", "t")
        .await;
    assert_eq!(rows, ROWS, "{text:?}");
}

fn with_dates(first: &str, second: &str) -> String {
    CLEAN
        .replace("2026-01-02", first)
        .replace("2026-03-25", second)
}

#[tokio::test]
async fn common_forms_give_the_same_rows() {
    let semicolons = CLEAN.replace(',', ";");
    for form in [
        CLEAN.into(),
        CLEAN.trim_end().into(),
        format!("\u{feff}{CLEAN}"),
        CLEAN.replace('\n', "\r\n"),
        CLEAN.replace('\n', "\r"),
        CLEAN.replace(',', "\t"),
        CLEAN.replace(',', "|"),
        CLEAN.replace('\n', ",,\n"),
        format!("\n\n{}  \n", CLEAN.replace('\n', "\n\n,,,\n")),
        CLEAN.replace(',', ", "),
        CLEAN.replace(',', ",  ").replace("Al", "\"Al\""),
        format!("Orders\n\n{}", CLEAN.replace(',', "; ")),
        format!("Orders\n{CLEAN}"),
        format!("Orders,,,\n,,,\n{CLEAN}"),
        format!("Orders, by day\nMade on 2026-04-01\n\n{semicolons}"),
        format!("sep=;\r\n{semicolons}"),
        semicolons.replace('.', ","),
        semicolons.replace('.', ",").replace("1234", "1.234"),
        semicolons.replace("1234", "1\u{202f}234"),
        CLEAN.replace("1234.5", "\"1,234.50\""),
        with_dates("02/01/2026", "25/03/2026"),
        with_dates("1/2/2026", "3/25/2026"),
        with_dates("02.01.2026", "25.03.2026"),
        with_dates("2026/01/02", "2026/3/25"),
        with_dates("2 January 2026", "25-Mar-2026"),
        with_dates("\"Jan 2, 2026\"", "\"March 25, 2026\""),
    ] {
        assert_clean(form, FileOptions::default()).await;
    }
    for bytes in [u16::to_le_bytes, u16::to_be_bytes] {
        let utf16: Vec<_> = format!("\u{feff}{CLEAN}")
            .encode_utf16()
            .flat_map(bytes)
            .collect();
        assert_clean(utf16, FileOptions::default()).await;
    }
}

#[tokio::test]
async fn an_unclear_form_names_the_key_that_settles_it() {
    let latin: Vec<u8> = CLEAN.chars().map(|it| it as u8).collect();
    let utf16: Vec<u8> = CLEAN
        .replace('ë', "e")
        .encode_utf16()
        .flat_map(u16::to_le_bytes)
        .collect();
    load(utf16, FileOptions::default())
        .await
        .1
        .assert_refused(&["encoding: utf-16le"]);
    for (form, parts, settled) in [
        (
            latin,
            ["line 2", "encoding"],
            options(|it| it.encoding = Some("windows-1252".into())),
        ),
        (
            with_dates("02/01/26", "25/03/26").into(),
            ["line 2, column day", "date_format"],
            options(|it| it.date_format = Some("%d/%m/%y".into())),
        ),
        (
            with_dates("46024", "46106").into(),
            ["line 2, column day", "date_format: excel"],
            options(|it| it.date_format = Some("excel".into())),
        ),
        (
            format!("Made by,Al\n{CLEAN}").into(),
            ["Made by", "header_row"],
            options(|it| it.header_row = Some(2)),
        ),
        (
            CLEAN.replace(',', "~").into(),
            ["has no column", "delimiter"],
            options(|it| it.delimiter = Some(b'~')),
        ),
    ] {
        load(&form, FileOptions::default())
            .await
            .1
            .assert_refused(&parts);
        assert_clean(form, settled).await;
    }
}

#[tokio::test]
async fn what_could_be_read_two_ways_is_never_guessed() {
    for (form, parts) in [
        (
            with_dates("02/01/2026", "03/04/2026"),
            ["\"02/01/2026\" is ambiguous", "date_format"],
        ),
        (
            with_dates("13/01/2026", "03/25/2026"),
            ["is ambiguous", "date_format"],
        ),
        (
            with_dates("2 Jan 26", "25 Mar 26"),
            ["not a valid date", "date_format"],
        ),
        (
            "id;amount\n1;1,234\n".into(),
            ["line 2, column amount", "is ambiguous"],
        ),
        (
            "id;name, full\n1;Doe, J\n".into(),
            ["line 1", "Set delimiter"],
        ),
        ("who\nDoe, J\nRoe, R\n".into(), ["line 1", "header_row: 2"]),
        ("name\nDoe, J\nRoe, R\n".into(), ["line 2", "Quote values"]),
    ] {
        load(form, FileOptions::default())
            .await
            .1
            .assert_refused(&parts);
    }
}

#[tokio::test]
async fn a_date_format_never_bends_a_value_to_fit() {
    for (format, value) in [
        ("%d/%m/%Y", "02/01/26"),
        ("%d/%m/%Y %T", "31/12/2016 23:59:60"),
    ] {
        let given = options(|it| it.date_format = Some(format.into()));
        let (_, outcome) = load(format!("id,day\n1,{value}\n"), given).await;
        outcome.assert_refused(&["line 2, column day", "not a valid date"]);
    }
}

#[tokio::test]
async fn other_numbers_of_the_file_settle_a_separator() {
    for (later, first) in [("0,5", "1.234"), ("0.5", "1234.0")] {
        let (rig, outcome) = load(
            format!("id;amount\n1;1,234\n2;{later}\n"),
            FileOptions::default(),
        )
        .await;
        outcome.assert_done();
        assert_eq!(rig.select("amount", "t").await, [first, "0.5"]);
    }
    let (rig, _) = load("id;amount\n1.234;0,5\n", FileOptions::default()).await;
    assert_eq!(rig.select("id", "t").await, ["1234"]);
}

#[tokio::test]
async fn a_damaged_file_is_refused_at_its_line_and_nothing_is_written() {
    for (form, parts) in [
        ("id,name\n1,a\n2,\"open\n3,c\n", ["line 3", "never closed"]),
        ("id,name\n1,\"a\"b\n", ["line 2", "after its closing quote"]),
        ("id,name\n1,\"a\nb\"\n2\n", ["line 4", "1 field,"]),
        ("id,name\n1,a,b\n2,c,d\n", ["line 2", "3 fields"]),
        (
            "id,name\n1,a\n\u{feff}id,name\n2,b\n",
            ["line 3", "header is repeated"],
        ),
        ("id,name,id\n1,a,2\n", ["line 1", "\"id\" twice"]),
        ("id,name,\n1,a,lost\n", ["line 2", "has no name"]),
        ("", ["in.csv", "is empty"]),
        ("PK\x03\x04...", ["read as csv", "format: xlsx"]),
        ("PAR1\x15\0", ["read as csv", "format: parquet"]),
        ("[\n {\"id\": 1}]", ["read as csv", "format: json"]),
        ("{\"id\": 1}\n", ["read as csv", "format: json"]),
        ("<!DOCTYPE html>\n", ["web page", "Convert it"]),
    ] {
        let (rig, outcome) = load(form, FileOptions::default()).await;
        outcome.assert_refused(&parts);
        rig.assert_holds_once(0).await;
    }
}

#[tokio::test]
async fn format_wins_over_the_name_and_the_name_over_csv() {
    for (name, format, content, held) in [
        ("in.csv", Some(FileFormat::Json), "{\"a\":1}", "1"),
        ("in.json", Some(FileFormat::Csv), "a\n1\n", "1"),
        ("in.NDJSON", None, "{\"a\":1}", "1"),
        ("in.txt", None, "a|b\n1|x\n", "1 'x'"),
        ("in.tsv", None, "a\tb, c\n1\tx, y\n", "1 'x, y'"),
        ("in.tsv", None, "a\nx, y\n", "'x, y'"),
        ("in.tsv", None, "a,b\n1,x\n", "1 'x'"),
    ] {
        let rig = Rig::sqlite();
        rig.save(name, content);
        let load = rig.fresh(name, options(|it| it.format = format));
        run(load).await.assert_done();
        assert_eq!(rig.rows().await, [held]);
    }
}

#[tokio::test]
async fn a_record_past_a_limit_is_refused_and_a_long_one_within_it_loads() {
    let with_name = |bytes: usize| format!("id,name\n1,\"{}\"\n", "x".repeat(bytes));
    load(with_name(65 << 20), FileOptions::default())
        .await
        .1
        .assert_refused(&["line 2", "64 MiB"]);
    let wide = format!("id,name\n1{}\n", ",".repeat(20_000));
    load(wide, FileOptions::default())
        .await
        .1
        .assert_refused(&["line 2", "10,000 fields"]);
    let (rig, outcome) = load(with_name(13 << 20), FileOptions::default()).await;
    outcome.assert_done();
    assert_eq!(
        rig.select("length(name)", "t").await,
        [(13 << 20).to_string()]
    );
}

#[tokio::test]
async fn a_header_alone_loads_no_rows_and_what_is_passed_over_is_noted() {
    let (_, outcome) = load("Orders\n\nid,name\n,\n\n", FileOptions::default()).await;
    assert_eq!(outcome.commits(), [0]);
    assert!(outcome.has_note("header is on line 3") && outcome.has_note("2 empty rows"));
}

#[tokio::test]
async fn spaces_belong_to_the_delimiter_only_if_they_follow_every_one() {
    for (form, names) in [
        ("id, name\n1, \" Al, Jr\"\n2, \n", [" Al, Jr", "NULL"]),
        ("id, name\n1,\"Al, Jr\"\n2, Bo\n", ["Al, Jr", "Bo"]),
        ("\"id\",\"name\"\n1, Al\n2, Bo\n", [" Al", " Bo"]),
        ("id,name\n1, Al\n2, Bo\n", [" Al", " Bo"]),
        ("id, name\n1, Al\n2,Bo\n", [" Al", "Bo"]),
    ] {
        let (rig, _) = load(form, FileOptions::default()).await;
        assert_eq!(rig.select("name", "t").await, names);
    }
}

#[tokio::test]
async fn a_table_that_cannot_be_split_is_never_loaded_as_one_column() {
    let wide = Vec::from_iter((0..=10_000).map(|it| format!("c{it}"))).join(",");
    let many_rows = "1,2,3\n".repeat(500_000);
    for (form, parts) in [
        (format!("{wide}\n{wide}\n"), ["line 1", "10,000 fields"]),
        (
            format!("Orders\n{wide}\n{wide}\n"),
            ["line 2", "10,000 fields"],
        ),
        ("a,\"b\"x,c\n1,2,3\n".into(), ["line 1", "closing quote"]),
        (
            "Orders\na,\"b\"x,c\n1,2,3\n".into(),
            ["line 2", "closing quote"],
        ),
        ("a,\"b,c\n1,2,3\n".into(), ["line 1", "never closed"]),
        (format!("a,\"b,c\n{many_rows}"), ["line 1", "never closed"]),
    ] {
        for delimiter in [",", ";"] {
            let (rig, form) = (Rig::sqlite(), form.replace(',', delimiter));
            rig.load(form, FileOptions::default())
                .await
                .assert_refused(&parts);
        }
    }
    let rig = Rig::sqlite();
    let one_column = "note\nplain\nhe said;\"no\" twice\n";
    rig.load(one_column, FileOptions::default())
        .await
        .assert_done();
    assert_eq!(
        rig.select("note", "t").await,
        ["plain", "he said;\"no\" twice"]
    );
}
