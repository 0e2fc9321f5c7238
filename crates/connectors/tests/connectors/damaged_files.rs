//! A damaged file gives rows, rejects or a plain refusal, and every row that is read is counted.

use model::FailureClass;

use crate::fuzz;
use crate::rig::{Edit, Rig, run};
use crate::saved::{gzip, saved};

async fn load_damaged(name: &str, cases: u64) {
    let notes = ["plain", "a, b; c\td", "two\r\nlines", "é😀", "", "1.5"].map(String::from);
    let (inner, is_packed) = name
        .strip_suffix(".gz")
        .map_or((name, false), |it| (it, true));
    let pack = |file: Vec<u8>| if is_packed { gzip(file) } else { file };
    let valid = saved(inner, &notes);
    let whole = Rig::sqlite().load_as(name, pack(valid.clone())).await;
    assert_eq!(whole.rows().written, 6);
    for mut case in fuzz::cases(cases) {
        // Within the packing, or else its checksum would catch it all.
        let (rig, file) = (Rig::sqlite(), pack(case.damaged(&valid)));
        let outcome = run(rig.saving(name, file).ruled(|it| it.max_rejects = 1000)).await;
        if let Err(failure) = &outcome.ended {
            assert_eq!(failure.class, FailureClass::Other, "{failure}");
            continue;
        }
        let rows = outcome.rows();
        assert_eq!(rows.read, rows.written + rows.rejected);
        if rows.written > 0 {
            assert_eq!(rig.select("1", "t").await.len() as u64, rows.written);
        }
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn delimited_text() {
    load_damaged("in.csv", 100).await;
    load_damaged("in.tsv.gz", 100).await;
}

#[tokio::test(flavor = "multi_thread")]
async fn json() {
    load_damaged("in.jsonl", 100).await;
    load_damaged("wrapped.json", 100).await;
}
