//! A value arrives in MySQL and MariaDB as it left, or its row is a reject that names the column.

use fastrand::Rng;
use model::Reject;

use crate::rig::{Edit, Kind, Rig, on_mariadb_and_mysql, run};
use crate::saved::{assert_rejects, rejects_of};

on_mariadb_and_mysql!(
    values_of_any_type_arrive_exactly,
    a_value_that_the_server_would_change_is_a_reject,
    a_warning_is_seen_in_every_statement_of_a_large_script,
    the_server_makes_up_no_value_for_an_empty_field,
    a_float_that_is_taken_reads_back_as_it_was_written,
);

/// Values as they are given, and as they are then read.
type Pairs<'a> = &'a [(&'a str, &'a str)];

const ENUM: &str = r"enum('a', 'it''s', '7', 'b,\\c', 'why?')";
const EMOJI: &str = "enum('😀') COLLATE utf8mb4_general_ci";

/// Loads each value in quotes into the column `v`, and gives the rejects.
async fn load_values(rig: &Rig, declared: &str, values: &[impl AsRef<str>]) -> Vec<Reject> {
    rig.execute(&format!(
        "DROP TABLE IF EXISTS t; CREATE TABLE t (id int, v {declared})"
    ))
    .await;
    let lines = values.iter().enumerate();
    let lines = lines.map(|(id, it)| format!("{id},\"{}\"\n", it.as_ref().replace('"', "\"\"")));
    rig.write(format!("id,v\n{}", String::from_iter(lines)));
    let mut load = rig.attempt(1);
    load.site.checkpoint.scope = fastrand::u128(..).to_string();
    rejects_of(load).await
}

async fn values_of_any_type_arrive_exactly(rig: Rig) {
    let digits = format!("{}.{}", "9".repeat(35), "8".repeat(30));
    let padded = format!("{digits}{}", "0".repeat(50));
    let same = |value| (value, value);
    let cases: &[(&str, Pairs)] = &[
        ("tinyint(1)", &[("true", "1"), ("No", "0"), same("-128")]),
        ("tinyint unsigned", &[same("255"), ("2e2", "200")]),
        ("mediumint", &[same("-8388608"), same("8388607")]),
        ("bigint", &[same("-9223372036854775808")]),
        (
            "bigint unsigned",
            &[
                same("18446744073709551615"),
                ("1.8000000000000000001e19", "18000000000000000001"),
            ],
        ),
        ("year", &[same("1901"), same("2155"), same("0000")]),
        ("decimal(65,30)", &[same(&digits), (&padded, &digits)]),
        (
            "decimal(25,3)",
            &[
                ("1.2345678901234567891e19", "12345678901234567891.000"),
                ("-.5", "-0.500"),
            ],
        ),
        ("double", &[same("0.30000000000000004"), same("5e-324")]),
        ("float(7,2)", &[same("99999.99"), ("-0.1", "-0.10")]),
        ("char(3)", &[same(" é😀"), same("")]),
        ("varchar(3)", &[same("é😀 ")]),
        ("text", &[same("\\'); -- \0\x1a\r\n\\"), same("''\\N$1?")]),
        ("tinytext CHARACTER SET latin1", &[same("€é")]),
        (
            ENUM,
            &[same("it's"), same("7"), same("b,\\c"), same("why?")],
        ),
        ("enum('😀', '😁') COLLATE utf8mb4_bin", &[same("😁")]),
        ("set('x', 'y', 'z')", &[same("x,z"), same("")]),
        (
            "json",
            &[same(
                r#"{"a": [1.5, 18446744073709551615], "b": {"a": "\":"}}"#,
            )],
        ),
        ("date", &[same("0007-03-02"), same("9999-12-31")]),
        (
            "datetime",
            &[same("2026-01-15 10:00:00"), same("0007-03-02 00:00:00")],
        ),
        (
            "timestamp(1) NULL",
            &[
                ("2026-01-15 10:00:00+05:30", "2026-01-15 04:30:00.0"),
                ("2025-12-31 23:00:00.5-02", "2026-01-01 01:00:00.5"),
                ("2026-01-15 10:00:00", "2026-01-15 10:00:00.0"),
            ],
        ),
        (
            "time(1)",
            &[
                ("1:02:03.5 PM", "13:02:03.5"),
                same("-838:59:58.5"),
                ("24:00", "24:00:00.0"),
            ],
        ),
    ];
    let read_otherwise: &[(&str, &str, Pairs)] = &[
        ("bit(1)", "v + 0", &[("true", "1"), same("0")]),
        ("bit(64)", "v + 0", &[same("18446744073709551615")]),
        (
            "float",
            "v + 0e0",
            &[("3.4028235e38", "3.4028234663852886e38")],
        ),
        ("binary(2)", "hex(v)", &[("\\x00ff", "00FF"), ("é", "C3A9")]),
        ("blob", "hex(v)", &[("\\x275c", "275C"), same("")]),
    ];
    let cases = cases
        .iter()
        .map(|&(declared, values)| (declared, "v", values));
    for (declared, read, values) in cases.chain(read_otherwise.iter().copied()) {
        let (given, stored): (Vec<_>, Vec<_>) = values.iter().copied().unzip();
        assert_eq!(load_values(&rig, declared, &given).await, [], "{declared}");
        assert_eq!(
            rig.select(read, "t ORDER BY id").await,
            stored,
            "{declared}"
        );
    }
}

async fn a_value_that_the_server_would_change_is_a_reject(rig: Rig) {
    let (many_bytes, many_spaces) = ("é".repeat(128), format!("a{}", " ".repeat(255)));
    let cut_with_a_warning = "あ".repeat(127) + "  ";
    let mut cases: Vec<(&str, Vec<&str>, &str)> = vec![
        ("tinyint(1)", vec!["128"], "out of range"),
        ("tinyint(1)", vec!["maybe"], "not a number"),
        ("int", vec!["1.5", "1e-1"], "not a whole number"),
        ("int unsigned", vec!["-1", "4294967296"], "out of range"),
        (
            "bigint unsigned",
            vec!["18446744073709551616"],
            "out of range",
        ),
        ("bit(3)", vec!["8", "101", "-1"], "out of range"),
        ("year", vec!["26", "1900", "2156"], "out of range"),
        ("decimal(5,2)", vec!["1.005", "1e-3"], "rounded"),
        ("decimal(5,2) unsigned", vec!["-1"], "Out of range"),
        ("float", vec!["16777217", "0.123456789"], "rounded"),
        ("double", vec!["NaN", "Infinity"], "not a number"),
        ("float(10,2)", vec!["1.005", "1234567.1"], "rounded"),
        ("char(3)", vec!["a ", " "], "ends in a space"),
        ("varchar(3)", vec!["abcd", "abc "], "too long"),
        ("tinytext", vec![&many_bytes, &many_spaces], "too long"),
        (
            "tinytext CHARACTER SET sjis",
            vec![&cut_with_a_warning],
            "truncated",
        ),
        ("text CHARACTER SET latin1", vec!["ж"], "character set"),
        ("text CHARACTER SET utf8mb3", vec!["😀"], "character set"),
        (
            "text CHARACTER SET cp932",
            vec!["\u{6661}"],
            "character set",
        ),
        ("binary(2)", vec!["a", ""], "would pad it"),
        ("varbinary(2)", vec!["abc"], "too long"),
        (ENUM, vec!["A", "á", "a ", "2"], "not spelled as"),
        (
            "enum('why?') COLLATE utf8mb4_bin",
            vec!["why😀"],
            "truncated",
        ),
        (EMOJI, vec!["😁"], "not spelled as"),
        (
            "set('x', 'y')",
            vec!["y,x", "x,x", "X", "3", "x,"],
            "not spelled as",
        ),
        ("date", vec!["0000-00-00", "2020-00-10"], "not a valid date"),
        ("date", vec!["2026-01-15 10:00:00"], "time of day"),
        ("datetime(3)", vec!["2026-01-15 10:00:00.0005"], "rounded"),
        ("datetime", vec!["2026-01-15 10:00:00Z"], "time zone"),
        (
            "timestamp NULL",
            vec![
                "1970-01-01 00:00:00",
                "0007-03-02",
                "9999-12-31 23:00:00-05",
            ],
            "Incorrect datetime",
        ),
        ("time", vec!["10:00:00.5", "100:00:00.5"], "rounded"),
        ("time", vec!["839:00:00"], "out of range"),
        ("time", vec!["1030", "1 10:00:00"], "not a time"),
    ];
    cases.extend(match rig.kind() {
        Kind::MySql => vec![
            ("json", vec!["{"], "not a JSON document"),
            ("json", vec![r#"{"a": 1, "\u0061": 2}"#], "same key twice"),
            (
                "json",
                vec!["[18446744073709551617]", "0.9999999999999999", "1e-400"],
                "would round",
            ),
        ],
        _ => vec![("json", vec!["{"], "json_valid")],
    });
    for (declared, values, reason) in cases {
        let rejects = load_values(&rig, declared, &values).await;
        assert_eq!(rig.select("v", "t").await, [""; 0], "{declared}");
        assert_eq!(rejects.len(), values.len(), "{declared}");
        for reject in rejects {
            assert_eq!(reject.column.as_deref(), Some("v"), "{reject:?}");
            assert!(reject.reason.contains(reason), "{reject:?}");
        }
    }
}

async fn a_warning_is_seen_in_every_statement_of_a_large_script(rig: Rig) {
    rig.execute("CREATE TABLE t (id int, note tinytext CHARACTER SET sjis)")
        .await;
    let (whole, cut_with_a_warning) = ("あ".repeat(100), "あ".repeat(127) + "  ");
    for odd in [1, 500, 1000] {
        let line = |id| match id == odd {
            true => format!("{id},\"{cut_with_a_warning}\"\n"),
            false => format!("{id},{whole}\n"),
        };
        let file = "id,note\n".to_owned() + &String::from_iter((1..=1000).map(line));
        let rejects = rejects_of(rig.saving("in.csv", file)).await;
        assert_rejects(&rejects, &[(&format!("line {}", odd + 1), "truncated")]);
        let summary = "concat(count(*), ' ', sum(id))";
        let others = format!("999 {}", 500_500 - odd);
        assert_eq!(rig.select(summary, "t").await, [others]);
        rig.execute("DELETE FROM t").await;
    }
}

async fn the_server_makes_up_no_value_for_an_empty_field(rig: Rig) {
    rig.execute(
        "CREATE TABLE t (id int AUTO_INCREMENT PRIMARY KEY, n int NOT NULL DEFAULT 5,
                         seen timestamp NOT NULL DEFAULT current_timestamp)",
    )
    .await;
    rig.write("id,n,seen\n0,1,2026-01-15\n,1,2026-01-15\n2,1,\n3,,2026-01-15\n");
    let rejects = rejects_of(rig.attempt(1)).await;
    let columns = Vec::from_iter(rejects.iter().filter_map(|it| it.column.as_deref()));
    assert_eq!(columns, ["id", "seen", "n"]);
    assert_eq!(rig.select("id", "t").await, ["0"]);
}

/// With few digits or many, and near 1 or far from it.
fn random_number(random: &mut Rng, max_power: i32) -> String {
    let float = (random.f64() - 0.5) * 10_f64.powi(random.i32(-max_power..=max_power));
    match random.u8(..3) {
        0 => format!("{float}"),
        1 => format!("{float:e}"),
        _ => format!("{float:.0$}", random.usize(..8)),
    }
}

/// The rules for these types follow the server's own arithmetic, so they are held against it.
async fn a_float_that_is_taken_reads_back_as_it_was_written(rig: Rig) {
    const COUNT: usize = 3000;
    for (declared, max_power) in [
        ("json", 40),
        ("double", 300),
        ("float(12,4)", 6),
        ("double(30,18)", 6),
    ] {
        let mut random = Rng::with_seed(11);
        let numbers = Vec::from_iter((0..COUNT).map(|_| random_number(&mut random, max_power)));
        rig.execute(&format!(
            "DROP TABLE IF EXISTS t; CREATE TABLE t (id int, v {declared})"
        ))
        .await;
        let lines = numbers
            .iter()
            .enumerate()
            .map(|(id, it)| format!("{id},{it}\n"));
        rig.write(format!("id,v\n{}", String::from_iter(lines)));
        let mut load = rig.attempt(1).ruled(|it| it.max_rejects = COUNT as u64);
        load.site.checkpoint.scope = declared.into();
        run(load).await.assert_done();
        let stored = rig.select("id || ' ' || v", "t").await;
        assert!(stored.len() > COUNT / 10, "{declared}: {}", stored.len());
        for (id, value) in stored.iter().filter_map(|it| it.split_once(' ')) {
            let given = &numbers[id.parse::<usize>().unwrap()];
            assert_eq!(value.parse::<f64>(), given.parse(), "{declared}: {given}");
        }
    }
}
