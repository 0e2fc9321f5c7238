//! A busy store, and another process that takes its write lock.

use std::{cell::Cell, time::Duration};

use futures_util::future::join_all;
use model::{AttemptState, InstanceState, SummaryStatistics};
use reqwest::{Method, header};
use serde_json::{Value, json};

use super::{current, listed};
use crate::{api::visitor, site::Site};

const RUNS: usize = 30;
const PAGES: [&str; 5] = [
    "/monitor",
    "/monitor?sort=-duration&search=busy",
    "/monitor/summary",
    "/reports/tasks",
    "/manage/workflows",
];

#[tokio::test]
async fn no_change_is_lost_and_no_page_fails_while_another_process_holds_the_write_lock() {
    let site = Site::serving().await;
    site.deploy(
        "workflow: busy\ntasks:\n  - { name: first, command: 'echo >> began; until [ -e go ]; do sleep 0.1; done' }\n  \
         - { name: second, command: echo >> ended }",
    );
    let browser = visitor();
    let log_in = browser.post(format!("{}/login", site.url()));
    let log_in = log_in.header(header::CONTENT_TYPE, "application/x-www-form-urlencoded");
    let reply = log_in
        .body("user=admin&password=the+admin%27s+password")
        .send()
        .await
        .unwrap();
    let cookie = reply.headers()[header::SET_COOKIE].to_str().unwrap();
    let cookie = cookie.split(';').next().unwrap();

    let (is_over, polls_under_lock, is_locked) = (Cell::new(false), Cell::new(0), Cell::new(false));
    let poll = async |page: &str| {
        while !is_over.get() {
            let request = browser
                .get(site.url() + page)
                .header(header::COOKIE, cookie);
            assert_eq!(request.send().await.unwrap().status(), 200, "{page}");
            polls_under_lock.set(polls_under_lock.get() + u32::from(is_locked.get()));
            tokio::time::sleep(Duration::from_millis(100)).await;
        }
    };
    let run = async |_| -> Value {
        site.call(
            Method::POST,
            "/workflows/busy/instances?wait=true",
            json!({}),
        )
        .await
    };
    // Half of the runs end a task under the lock, and the other half are started under it.
    let lock = async {
        site.until_lines("began", RUNS / 2).await;
        let other = rusqlite::Connection::open(site.path("data/store.db")).unwrap();
        other.execute_batch("BEGIN IMMEDIATE").unwrap();
        is_locked.set(true);
        site.write("go", "");
        let release = async {
            tokio::time::sleep(Duration::from_secs(3)).await;
            assert_eq!(site.lines("ended").len(), 0, "a task began before its save");
            other.execute_batch("COMMIT").unwrap();
            is_locked.set(false);
        };
        tokio::join!(join_all((0..RUNS / 2).map(run)), release);
    };
    let work = async {
        tokio::join!(join_all((0..RUNS / 2).map(run)), lock);
        is_over.set(true);
    };
    tokio::join!(work, join_all(PAGES.map(poll)));

    assert!(polls_under_lock.get() > 0, "the pages waited for the lock");
    let all = listed(&site, "").await;
    assert_eq!(
        (
            all.len(),
            site.lines("began").len(),
            site.lines("ended").len()
        ),
        (RUNS, RUNS, RUNS)
    );
    for instance in all {
        let attempts = Vec::from_iter(instance.attempts.iter().map(|it| it.state));
        assert_eq!(
            (instance.state, attempts),
            (InstanceState::Completed, vec![AttemptState::Completed; 2])
        );
    }
    let summary: SummaryStatistics = current(&site, "/statistics/summary").await;
    let counted: u64 = summary
        .steps
        .iter()
        .flat_map(|it| it.outcomes.values())
        .sum();
    assert_eq!(counted, RUNS as u64);
}
