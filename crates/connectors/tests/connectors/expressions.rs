//! `filter` and `columns` between a real file and a real table.

use connectors::Load;
use model::{CommitType, Rows};
use serde_json::json;

use crate::rig::{Edit, Rig, numbered, run, stop_after};

fn shaped(load: Load, filter: Option<&str>, columns: &[(&str, &str)]) -> Load {
    load.ruled(|rules| {
        rules.filter = filter.map(str::to_owned);
        rules.columns = Vec::from_iter(columns.iter().map(|it| (it.0.into(), it.1.into())));
    })
}

#[tokio::test]
async fn columns_pick_rename_and_derive_with_exact_decimals() {
    let rig = Rig::postgres().await;
    rig.write("Order ID,price,qty,unused\n1,0.10,3,x\n2,,4,y\n3,-1.00,1,z\n4,19.99,100,w\n");
    let columns = [("id", "order_id"), ("total", "price * qty")];
    let filter = "price IS NULL OR price > 0";
    let outcome = run(shaped(rig.attempt(1), Some(filter), &columns)).await;
    outcome.assert_done();
    assert!(outcome.has_note("(\"id\" bigint, \"total\" numeric)"));
    assert_eq!(
        rig.select("total", "t ORDER BY id").await,
        ["0.30", "NULL", "1999.00"]
    );
    let rows = Rows {
        read: 4,
        written: 3,
        filtered: 1,
        ..Rows::default()
    };
    assert_eq!(outcome.rows(), rows);
}

#[tokio::test]
async fn expressions_read_numbers_and_dates_as_the_whole_file_spells_them() {
    let rig = Rig::postgres().await;
    // Only rows that the filter leaves out show the decimal mark and the order of the dates.
    rig.write("id;amount;day\n1;1,250;03/04/2026\n2;1.500;02/04/2026\n3;0,5;25/03/2026\n");
    let columns = [
        ("id", "id"),
        ("twice", "amount * 2"),
        ("amount", "amount"),
        ("day", "day"),
    ];
    let load = shaped(rig.attempt(1), Some("day >= DATE '2026-04-01'"), &columns);
    run(load).await.assert_done();
    assert_eq!(
        rig.select("twice || ' ' || amount || ' ' || day", "t ORDER BY id")
            .await,
        ["2.500 1.250 2026-04-03", "3000 1500 2026-04-02"]
    );
}

#[tokio::test]
async fn an_ambiguous_date_in_a_filter_names_the_key_that_settles_it() {
    let rig = Rig::sqlite();
    rig.write("id,day\n1,03/04/2026\n");
    let outcome = run(shaped(rig.attempt(1), Some("day > DATE '2026-03-15'"), &[])).await;
    outcome.assert_refused(&["line 2, column day", "ambiguous", "date_format"]);
}

#[tokio::test]
async fn a_row_that_an_expression_fails_on_is_a_reject_and_a_filtered_row_is_not_checked() {
    let rig = Rig::sqlite();
    rig.execute("CREATE TABLE t (id integer, each DECIMAL_TEXT)")
        .await;
    rig.write("id,amount,qty\n1,10,4\n2,10,0\n3,1O,1\nnone,-1,1\n");
    let load = shaped(
        rig.attempt(1),
        Some("amount > 0"),
        &[("id", "id"), ("each", "amount / qty")],
    );
    let outcome = run(load.ruled(|it| it.max_rejects = 5)).await;
    outcome.assert_done();
    let rows = Rows {
        read: 4,
        written: 1,
        rejected: 2,
        filtered: 1,
        duplicates: 0,
    };
    assert_eq!(outcome.rows(), rows);
    assert!(outcome.has_note("line 3, column qty: The divisor is 0."));
    assert!(outcome.has_note("line 4, column amount: \"1O\" is not a number"));
    assert_eq!(rig.select("each", "t").await, ["2.5"]);
}

#[tokio::test]
async fn a_bound_value_stays_a_value() {
    let rig = Rig::sqlite();
    rig.write("id,region\n1,north\n2,x' OR '1'='1\n");
    let mut load = shaped(
        rig.attempt(1),
        Some("region = :region AND id >= :least"),
        &[],
    );
    load.mapping().with = [
        ("region".into(), json!("x' OR '1'='1")),
        ("least".into(), json!(1)),
    ]
    .into();
    run(load).await.assert_done();
    assert_eq!(rig.select("id", "t").await, ["2"]);
}

#[tokio::test]
async fn a_name_that_is_no_field_fails_before_a_table_is_created() {
    let rig = Rig::sqlite();
    rig.write("id,amount\n1,2\n");
    let outcome = run(shaped(rig.attempt(1), None, &[("total", "amuont * 2")])).await;
    outcome.assert_refused(&[
        "columns.total",
        "no field \"amuont\"",
        "Did you mean amount?",
    ]);
    assert_eq!(
        rig.select("name", "sqlite_schema WHERE name = 't'").await,
        [""; 0]
    );
}

#[tokio::test]
async fn commit_type_counts_rows_read_or_rows_written() {
    for (commit_type, commits) in [
        (CommitType::Source, vec![25, 50, 75, 100, 112]),
        (CommitType::Target, vec![100, 112]),
    ] {
        let rig = Rig::sqlite();
        rig.prepare(450).await;
        let load = shaped(rig.by_hundreds(1), Some("id % 4 = 0"), &[]);
        let outcome = run(load.ruled(|it| it.commit_type = commit_type)).await;
        assert_eq!(outcome.commits(), commits);
    }
}

#[tokio::test]
async fn a_load_resumes_after_commits_that_wrote_nothing() {
    let rig = Rig::sqlite();
    rig.prepare(0).await;
    rig.write(numbered(500));
    let attempt = |number| shaped(rig.by_hundreds(number), Some("id > 400"), &[]);
    assert_eq!(stop_after(2, attempt(1)).await.rows().filtered, 200);
    let outcome = run(attempt(2)).await;
    let rows = Rows {
        read: 300,
        written: 100,
        filtered: 200,
        ..Rows::default()
    };
    assert_eq!(outcome.rows(), rows);
    assert_eq!(
        rig.select("min(id) || ' ' || count(*)", "t").await,
        ["401 100"]
    );
}

#[tokio::test]
async fn a_row_whose_copies_are_too_large_is_a_reject_and_takes_no_other_with_it() {
    let rig = Rig::sqlite();
    rig.write(format!("id,note\n1,{}\n2,small\n", "x".repeat(8 << 20)));
    let names = Vec::from_iter((0..129).map(|it| format!("copy_{it}")));
    let columns = Vec::from_iter(names.iter().map(|it| (it.as_str(), "note")));
    let load = || shaped(rig.attempt(1), None, &columns).ruled(|it| it.max_rejects = 1);
    run(load()).await.assert_done();
    assert_eq!(rig.select("copy_128", "t").await, ["small"]);
    let rejects = crate::queue_rig::rejects_of(&load()).await;
    assert!(rejects[0].reason.contains("copied values are too large"));
}

#[tokio::test]
async fn a_row_with_the_only_value_of_an_unnamed_field_can_be_filtered() {
    let rig = Rig::sqlite();
    rig.write("a,b,\n1,2,\n3,4,x\n");
    let outcome = run(shaped(rig.attempt(1), Some("a = 1"), &[])).await;
    outcome.assert_done();
    assert_eq!((outcome.rows().written, outcome.rows().filtered), (1, 1));
    assert_eq!(rig.select("column_3", "t").await, ["NULL"]);
}
