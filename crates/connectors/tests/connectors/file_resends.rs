//! A file target's rejects, and the files beside it that take the resent rows.

use std::collections::BTreeMap;
use std::fs;

use connectors::{Load, Site, correct_reject, rejects, resend_rejects};
use model::{RejectChoice, RejectCounts, RejectFilter, Resent};

use crate::file_rig::{
    IntoFile, TARGETS, assert_numbered, fail_commits, ledger, listing, mend_ledger,
};
use crate::rig::{Edit, Rig, numbered, run, stop_after};

/// Its filter cannot read an id such as `7?`, so such rows are rejects.
fn load(rig: &Rig, target: &str) -> Load {
    rig.attempt(1).into_file(target).ruled(|rules| {
        (rules.filter, rules.max_rejects) = (Some("id > 0".into()), 100_000);
    })
}

fn with_rejects_2_and_4() -> Rig {
    let rig = Rig::sqlite();
    rig.write(numbered(5).replace("2,", "2?,").replace("4,", "4?,"));
    rig
}

/// A field is found in any spelling that would match a column.
async fn correct(site: &Site, number: u64) {
    let values = BTreeMap::from([("ID".to_owned(), Some(number.to_string()))]);
    correct_reject(site, number, values).await.unwrap();
}

async fn resend(site: &Site) -> Resent {
    resend_rejects(site, &RejectChoice::All, "admin")
        .await
        .unwrap()
}

async fn counts(site: &Site) -> RejectCounts {
    rejects(site, &RejectFilter::default())
        .await
        .unwrap()
        .counts
}

#[tokio::test]
async fn each_resend_writes_a_new_file_and_leaves_the_finished_one_alone() {
    for target in TARGETS {
        let rig = with_rejects_2_and_4();
        let site = load(&rig, target).site;
        run(load(&rig, target)).await.assert_done();
        let resent = resend(&site).await;
        assert_eq!((resent.written, resent.rejected_again), (0, 2));
        assert_eq!(
            (resent.files, listing(&rig)),
            (vec![], vec![target.to_owned()])
        );

        for (file, id) in [(1, 2), (2, 4)] {
            correct(&site, id).await;
            let name = target.replace("t.", &format!("t.resent-{file}."));
            assert_eq!(
                resend(&site).await.files,
                [rig.path(&name).display().to_string()]
            );
            assert_numbered(&rig, &name, [id]).await;
            // A number is not used again once a reader has taken its file.
            fs::remove_file(rig.path(&name)).unwrap();
        }
        assert_eq!(resend(&site).await.written, 0);
        assert_eq!(listing(&rig), [target]);
        assert_numbered(&rig, target, [1, 3, 5]).await;
    }
}

#[tokio::test]
async fn a_resend_replaces_no_file_of_another_load() {
    let rig = with_rejects_2_and_4();
    for (scope, id) in [("monday", 2), ("tuesday", 4)] {
        let mut load = load(&rig, "out/t.csv");
        load.site.checkpoint.scope = scope.into();
        run(load.clone()).await.assert_done();
        correct(&load.site, id).await;
        resend(&load.site).await;
    }
    assert_numbered(&rig, "out/t.resent-1.csv", [2]).await;
    assert_numbered(&rig, "out/t.resent-2.csv", [4]).await;
}

#[tokio::test]
async fn a_resend_happens_once_across_a_crash_on_either_side_of_its_commit() {
    for target in ["out/t.csv", "out/t.parquet"] {
        let rig = with_rejects_2_and_4();
        let (site, name) = (load(&rig, target).site, target.replace("t.", "t.resent-1."));
        run(load(&rig, target)).await.assert_done();
        correct(&site, 2).await;

        fail_commits(&rig, "UPDATE ON reprise_rejects WHEN new.state = 'resent'");
        resend_rejects(&site, &RejectChoice::All, "admin")
            .await
            .unwrap_err();
        mend_ledger(&rig);
        let waiting = listing(&rig).into_iter().find(|it| it.ends_with(".whole"));
        assert_eq!(counts(&site).await.open, 2);
        assert_eq!(listing(&rig), [target]);

        assert_eq!(resend(&site).await.written, 1);
        // Undoing the rename gives what a crash just after the commit leaves.
        fs::rename(rig.path(&name), rig.path(&waiting.unwrap())).unwrap();
        assert_eq!(counts(&site).await.resent, 1);
        assert_eq!(resend(&site).await.written, 0);
        assert_eq!(listing(&rig).len(), 2);
        assert_numbered(&rig, &name, [2]).await;
    }
}

#[tokio::test]
async fn two_resends_at_once_write_each_row_once() {
    let rig = with_rejects_2_and_4();
    let site = load(&rig, "out/t.csv").site;
    run(load(&rig, "out/t.csv")).await.assert_done();
    correct(&site, 2).await;
    let send = || resend_rejects(&site, &RejectChoice::All, "admin");
    let (one, other) = tokio::join!(send(), send());
    assert_eq!(
        one.iter().chain(&other).map(|it| it.written).sum::<u64>(),
        1
    );
    assert_eq!(listing(&rig), ["out/t.csv", "out/t.resent-1.csv"]);
    assert_numbered(&rig, "out/t.resent-1.csv", [2]).await;
}

#[tokio::test]
async fn a_resend_waits_for_the_load_to_be_done() {
    let rig = with_rejects_2_and_4();
    let site = load(&rig, "out/t.csv").site;
    stop_after(1, load(&rig, "out/t.csv").every(Some(3))).await;
    correct(&site, 2).await;
    let failure = resend_rejects(&site, &RejectChoice::All, "admin")
        .await
        .unwrap_err();
    assert!(
        failure.message.contains("out/t.csv is not finished"),
        "{failure}"
    );
    assert_eq!(counts(&site).await.open, 1);
}

#[tokio::test]
async fn more_rejects_in_one_commit_than_memory_should_hold_are_all_kept() {
    let rig = Rig::sqlite();
    let bad_row = format!("?,{}\n", "x".repeat(100_000));
    rig.write(numbered(2) + &bad_row.repeat(100));
    run(load(&rig, "out/t.csv")).await.assert_done();
    let sql = "SELECT count(*), sum(number), min(length(record)) > 100000 FROM reprise_rejects";
    let kept: (i64, i64, bool) = ledger(&rig).query_row(sql, [], |it| it.try_into()).unwrap();
    assert_eq!(kept, (100, (3..=102).sum(), true));
    assert_eq!(listing(&rig), ["out/t.csv"]);
}
