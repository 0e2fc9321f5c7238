//! A value is the same whether a snapshot or the binary log gives it.

use testkit::Flavour;

use crate::changes_mysql_rig::{FLAVOURS, Reading, line};

/// A type, and its values. Each is SQL, and then after ` => ` its text if that is not the same.
type Case<'a> = (&'a str, &'a [&'a str]);

#[rustfmt::skip]
const OF_BOTH: &[Case] = &[
    ("year", &["0", "1901", "2155"]),
    ("bit(1)", &["0 => false", "1 => true"]),
    ("tinyint", &["-128", "127"]),
    ("tinyint unsigned", &["200", "255"]),
    ("bit(12)", &["4095", "256"]),
    ("boolean", &["0", "1", "-7"]),
    ("tinyint(1) unsigned", &["200"]),
    ("smallint", &["-32768", "32767"]),
    ("decimal(5,2) unsigned zerofill", &["0.50", "999.99"]),
    ("smallint unsigned", &["65535"]),
    ("float", &["0.1", "-1.5", "16777216 => 16777216.0", "3.4e38 => 3.4e+38"]),
    ("mediumint", &["-8388608", "8388607", "-1"]),
    ("mediumint unsigned", &["16777215"]),
    ("double", &["0.1", "-2.2250738585072014e-308"]),
    ("int", &["-2147483648"]),
    ("int(8) unsigned zerofill", &["4294967295", "7"]),
    ("bigint", &["-9223372036854775808", "9223372036854775807"]),
    ("bigint unsigned", &["18446744073709551615"]),
    ("bit(64)", &["18446744073709551615", "1"]),
    ("float(7,3)", &["1234.567"]),
    ("decimal(65,30)", &[
        "-99999999999999999999999999999999999.999999999999999999999999999999",
        "0.000000000000000000000000000001", "1000000000.000000001000000000000000000000",
    ]),
    ("decimal(9,9)", &["-0.000000001", "0.999999999"]),
    ("decimal(18,0)", &["0", "-1000000000", "999999999999999999"]),
    ("date", &["'2020-05-01'", "'0000-00-00'", "'2020-00-10'", "'0007-03-02'", "'9999-12-31'"]),
    ("time", &["'-838:59:59'", "'838:59:59'", "'00:00:00'", "'-00:00:01'"]),
    ("time(1)", &["'-00:00:00.1'", "'-01:02:03.9'", "'10:00:00.5'"]),
    ("time(4)", &["'-00:00:00.0001'", "'-12:00:01.5'"]),
    ("time(6)", &["'-00:00:00.000001'", "'-838:59:58.999999'", "'25:00:00.25'"]),
    ("datetime", &["'2026-01-15 10:00:00'", "'0000-00-00 00:00:00'", "'2020-02-31 23:59:59'"]),
    ("datetime(3)", &["'0007-03-02 00:00:00.001'"]),
    ("datetime(6)", &["'9999-12-31 23:59:59.999999'"]),
    ("timestamp NULL", &[
        "'2026-01-15 10:00:00' => 2026-01-15 04:30:00+00:00",
        "'0000-00-00 00:00:00' => 0000-00-00 00:00:00+00:00",
    ]),
    ("timestamp(2) NULL", &["'1970-01-01 05:30:01.25' => 1970-01-01 00:00:01.25+00:00"]),
    ("timestamp(6) NULL", &["'2038-01-19 08:44:07.999999' => 2038-01-19 03:14:07.999999+00:00"]),
    ("point", &["point(1, 2) => 000000000101000000000000000000f03f0000000000000040"]),
    ("char(5)", &["'a  ' => a", "''", "' 😀'"]),
    ("char(255)", &["'long'"]),
    ("char(4) CHARACTER SET latin1", &["'é€'", "x'81' => \u{81}"]),
    ("binary(4)", &["x'6100' => 61000000", "'' => 00000000", "'a   ' => 61202020"]),
    ("binary(16)", &["x'01' => 01000000000000000000000000000000"]),
    ("geometry", &["point(0, 0) => 00000000010100000000000000000000000000000000000000"]),
    ("varchar(10) COLLATE utf8mb4_bin", &["'a  '", "''", "'NULL' => NULL"]),
    ("varchar(300) CHARACTER SET cp1251", &["'Привет'"]),
    ("varchar(9) CHARACTER SET utf8mb3", &["'ж'"]),
    ("varchar(9) CHARACTER SET ascii", &["'plain'"]),
    ("char(9) CHARACTER SET ucs2", &["'ж†'", "'a ' => a"]),
    ("varchar(9) CHARACTER SET utf16", &["'😀ж'"]),
    ("text CHARACTER SET utf16le", &["'😀ж '"]),
    ("char(9) CHARACTER SET utf32", &["'😀ж'"]),
    ("varbinary(300)", &["x'00ff00' => 00ff00", "'' => "]),
    ("tinytext", &["'é'"]),
    ("mediumtext CHARACTER SET latin2", &["'Łódź'"]),
    ("longblob", &["x'fffe' => fffe"]),
    ("enum('a','it''s','😀','')", &["'😀'", "2 => it's", "'none' => ", "''"]),
    ("enum('é','b') CHARACTER SET latin1", &["'é'"]),
    ("set('a','b','c','d','e','f','g','h','ж') CHARACTER SET koi8r", &["'a,c,ж'", "''"]),
];

#[rustfmt::skip]
const OF_MARIADB: &[Case] = &[
    ("json", &[r#"'{"b":1,  "a":[]}'"#]),
    ("uuid", &[
        "'123e4567-e89b-12d3-a456-426655440000'", "'00000000-0000-0000-0000-000000000000'",
        "'018f4e9a-7b2c-7def-8123-456789abcd00'", "'f47ac10b-58cc-4372-a567-0e02b2c3d479'",
    ]),
    ("inet6", &[
        "'::'", "'::1'", "'2001:db8::'", "'::ffff:192.0.2.0'", "'::192.0.2.1'",
        "'1::2:3:4:5:6:7'", "'1::2:0:0:3:4'", "'1:2:3:4:5:6:7:8'", "'1:0:2::3'",
    ]),
    ("inet4", &["'192.0.2.0'", "'0.0.0.0'"]),
    ("varchar(5) COLLATE utf8mb4_uca1400_ai_ci", &["'ж'"]),
];

#[rustfmt::skip]
const OF_MYSQL: &[Case] = &[
    ("json", &[
        r#"'{"bb":[1,-40000,70000,true,null],"a":{}}' => {"a": {}, "bb": [1, -40000, 70000, true, null]}"#,
        "'null'", "'[]'", "'18446744073709551615'", "'-9223372036854775808'",
        "json_array(cast('1.50' AS decimal(4,2)), date '2020-05-01', time '-10:00:00.5') \
         => [1.50, \"2020-05-01\", \"-10:00:00.500000\"]",
        "json_array(timestamp '2026-01-15 10:00:00', x'cafe') \
         => [\"2026-01-15 10:00:00.000000\", \"base64:type15:yv4=\"]",
    ]),
];

/// Inserts them all in one table, so that each kind of metadata has to be counted past the others.
async fn assert_same_by_both_paths(flavour: Flavour, cases: &[Case<'_>]) {
    let columns = cases
        .iter()
        .enumerate()
        .map(|(at, case)| format!("c{at} {}", case.0));
    let columns = Vec::from_iter(columns).join(", ");
    let create = format!("CREATE TABLE t (id int PRIMARY KEY, {columns})");
    let mut reading = Reading::new(flavour, &create, &["t"]).await;
    let mut script = "SET time_zone = '+05:30', sql_mode = 'ALLOW_INVALID_DATES'".to_owned();
    let mut expected = Vec::new();
    for row in 0..=cases.iter().map(|it| it.1.len()).max().unwrap() {
        let values = cases.iter().map(|it| *it.1.get(row).unwrap_or(&"NULL"));
        let pairs = values.map(|it| it.split_once(" => ").unwrap_or((it, it.trim_matches('\''))));
        let (given, texts): (Vec<_>, Vec<_>) = pairs.unzip();
        script += &format!("; INSERT INTO t VALUES ({row}, {})", given.join(", "));
        expected.push(texts);
    }
    reading.after(&script).await;
    let (_, shape, copied) = reading.snapshot(0).await;
    assert_eq!(reading.shapes, [(0, shape)], "{flavour:?}");
    assert_eq!(
        (copied.len(), reading.inserted.len()),
        (expected.len(), expected.len())
    );
    let mut wrong = Vec::new();
    for ((copied, (_, logged)), texts) in copied.iter().zip(&reading.inserted).zip(expected) {
        for (at, text) in texts.into_iter().enumerate() {
            let (copied, logged) = (&copied[at + 1], &logged[at + 1]);
            if copied != logged || copied.1 != text {
                wrong.push(format!(
                    "{}: {text} is {copied:?} and {logged:?}",
                    cases[at].0
                ));
            }
        }
    }
    assert!(wrong.is_empty(), "{flavour:?}: {wrong:#?}");
}

#[tokio::test]
async fn mariadb_gives_each_type_the_same_by_snapshot_and_by_log() {
    assert_same_by_both_paths(Flavour::MariaDb, &[OF_MARIADB, OF_BOTH].concat()).await;
}

#[tokio::test]
async fn mysql_gives_each_type_the_same_by_snapshot_and_by_log() {
    assert_same_by_both_paths(Flavour::MySql, &[OF_MYSQL, OF_BOTH].concat()).await;
}

async fn assert_paths_agree(reading: &mut Reading, inserts: &str) -> Vec<String> {
    let lines = reading.after(inserts).await;
    let (_, shape, copied) = reading.snapshot(0).await;
    assert_eq!(reading.shapes, [(0, shape)], "{lines:?}");
    assert_eq!(copied.len(), reading.inserted.len());
    for (copied, (_, logged)) in copied.iter().zip(&reading.inserted) {
        assert_eq!(copied, logged);
    }
    copied.iter().map(line).collect()
}

#[tokio::test]
async fn json_is_spelled_as_the_server_spells_it() {
    let create = "CREATE TABLE t (id serial PRIMARY KEY, doc json)";
    let mut reading = Reading::new(Flavour::MySql, create, &["t"]).await;
    let mut random = fastrand::Rng::with_seed(5);
    let doubles = (-25..25).flat_map(|power| {
        let any = f64::from_bits(random.u64(..0x7fe0 << 48));
        [
            format!("1e{power}"),
            format!("-{}e{power}", 1.0 + random.f64()),
            format!("{any:e}"),
        ]
    });
    let mut documents = Vec::from_iter(doubles.map(|it| format!("'{it}'")));
    let controls = Vec::from_iter((0..=0x7f_u8).map(|it| format!("{it:02x}"))).concat();
    documents.extend([
        "'[0.0, -0.0, 1.5, 100.0, 123456789012345680.0]'".to_owned(),
        format!("json_object('é\"', convert(x'{controls}' USING utf8mb4))"),
        "json_object('big', repeat('x', 70000), 'a', json_array(1, 70000, -70000, false))".into(),
        "json_array(cast(repeat('b', 57) AS binary), cast(repeat('b', 200) AS binary))".into(),
        "json_array(cast('' AS binary), b'101', -0.001)".into(),
        format!("'{}{}'", "[".repeat(99), "]".repeat(99)),
    ]);
    let insert = format!("INSERT INTO t (doc) VALUES ({})", documents.join("), ("));
    assert_eq!(
        assert_paths_agree(&mut reading, &insert).await.len(),
        documents.len()
    );
}

#[tokio::test]
async fn values_at_the_edges_of_their_encodings_are_the_same_by_both_paths() {
    let members = |count: u32| Vec::from_iter((0..count).map(|it| format!("'m{it}'"))).join(",");
    let (wide_enum, wide_set) = (
        format!("enum({})", members(300)),
        format!("set({})", members(64)),
    );
    let cases = [
        (wide_enum.as_str(), "300"),
        (wide_set.as_str(), "'m0,m63'"),
        ("set('','a','b')", "7"),
        ("enum('a','b') CHARACTER SET binary", "'b'"),
        ("set('a','é') CHARACTER SET utf16", "3"),
        ("enum('a','é') CHARACTER SET utf32", "2"),
        ("char(0)", "''"),
        ("binary(0)", "''"),
        ("binary(255)", "'a'"),
        ("char(64)", "repeat('😀', 64)"),
        ("varchar(255) CHARACTER SET latin1", "repeat('é', 255)"),
        ("varchar(256) CHARACTER SET latin1", "'é'"),
        ("char(3) CHARACTER SET swe7", "'Å'"),
        ("bit(8)", "255"),
        ("bit(9)", "256"),
        ("double(10,2)", "-0.1"),
        ("double", "-0e0"),
        ("decimal(1,0)", "-9"),
        ("decimal(10,1)", "-0.01"),
        ("time(2)", "'-00:00:01.01'"),
        ("time(3)", "'-00:00:00.999'"),
        ("time(5)", "'-838:59:58.99999'"),
        ("datetime(1)", "'1000-01-01 00:00:00.9'"),
        ("timestamp(5) NULL", "'2026-01-15 10:00:00.00001'"),
    ];
    let columns = (0..).zip(cases).map(|(at, it)| format!("c{at} {}", it.0));
    let create = format!("CREATE TABLE t ({})", Vec::from_iter(columns).join(", "));
    let insert = format!("INSERT INTO t VALUES ({})", cases.map(|it| it.1).join(", "));
    for flavour in FLAVOURS {
        let mut reading = Reading::new(flavour, &create, &["t"]).await;
        assert_eq!(assert_paths_agree(&mut reading, &insert).await.len(), 1);
    }
}

#[tokio::test]
async fn generated_and_invisible_columns_arrive_and_excluded_ones_do_not() {
    for flavour in FLAVOURS {
        let indexed = match flavour {
            Flavour::MariaDb => "UNIQUE (body)",
            Flavour::MySql => "INDEX ((id + 7))",
        };
        let create = format!(
            "CREATE TABLE t (hidden int DEFAULT 9 INVISIBLE, secret varchar(5) CHARACTER SET gbk,
                id int PRIMARY KEY, twice int AS (id * 2) VIRTUAL, next int AS (id + 1) STORED,
                body text, {indexed})"
        );
        let mut reading = Reading::new(flavour, &create, &["t SECRET"]).await;
        let insert = "INSERT INTO t (secret, id, body) VALUES ('中', 4, 'b')";
        assert_eq!(
            assert_paths_agree(&mut reading, insert).await,
            ["4|8|5|b|9"]
        );
        let changes = reading.after("UPDATE t SET body = 'c'").await;
        assert_eq!(changes, ["0 4|NULL|NULL|NULL|NULL > 4|8|5|c|9"]);
    }
}

#[tokio::test]
async fn rows_are_named_by_the_key_or_else_by_all_their_values() {
    for flavour in FLAVOURS {
        let create = "CREATE TABLE pair (a int, b varchar(9), c int, PRIMARY KEY (b(3), a));
            CREATE TABLE coded (note text, code int NOT NULL UNIQUE);
            CREATE TABLE loose (a int UNIQUE, b int, twice int AS (b * 2) VIRTUAL)";
        let mut reading = Reading::new(flavour, create, &["pair", "coded", "loose"]).await;
        let script = "INSERT INTO pair VALUES (1, 'long', 3); UPDATE pair SET a = 2;
            INSERT INTO coded VALUES ('x', 5); DELETE FROM coded;
            INSERT INTO loose (b) VALUES (7); UPDATE loose SET a = 1; DELETE FROM loose";
        let expected = [
            "0 + 1|long|3",
            "0 1|long|NULL > 2|long|3",
            "1 + x|5",
            "1 - NULL|5",
            "2 + NULL|7|14",
            "2 NULL|7|14 > 1|7|14",
            "2 - 1|7|14",
        ];
        assert_eq!(reading.after(script).await, expected, "{flavour:?}");
        let keys = Vec::from_iter(reading.shapes.iter().map(|it| &it.1.key[..]));
        assert_eq!(keys, [&[1, 0][..], &[1], &[]]);
    }
}
