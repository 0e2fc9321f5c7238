//! The summary and the reports, against a plain recount of the instances.

mod contention;
mod list;

use std::collections::{BTreeMap, BTreeSet};

use model::{
    DurationBand, InstanceId, InstanceList, InstanceState::*, InstanceView, ReportTable,
    SummaryStatistics, between,
};
use reqwest::Method;
use serde_json::{Value, json};
use testkit::{Mailpit, eventually, free_port};

use crate::{
    orders_file::{Target, orders, run_until},
    site::Site,
};

/// Follows the cursors to the end.
async fn listed(site: &Site, query: &str) -> Vec<InstanceView> {
    let (mut all, mut cursor) = (Vec::new(), String::new());
    loop {
        let page = site
            .get(&format!("/instances?{query}&cursor={cursor}"))
            .await;
        let page: InstanceList = serde_json::from_value(page).unwrap();
        all.extend(page.items);
        match page.next {
            Some(next) => cursor = next.to_string(),
            None => return all,
        }
    }
}

fn ids<'a>(instances: impl IntoIterator<Item = &'a InstanceView>) -> Vec<InstanceId> {
    instances.into_iter().map(|it| it.id).collect()
}

async fn current<T: serde::de::DeserializeOwned>(site: &Site, path: &str) -> T {
    let is_current = async || Some(site.get(path).await).filter(|it| it["is_current"] == true);
    serde_json::from_value(eventually("current figures", is_current).await).unwrap()
}

/// Each row's values in these columns, with the instances that it leads to.
async fn report(site: &Site, name: &str, columns: &[&str]) -> BTreeMap<String, Vec<InstanceId>> {
    let table: ReportTable = current(site, &format!("/reports/{name}")).await;
    let mut rows = BTreeMap::new();
    for row in table.rows {
        let values = Value::from_iter(columns.iter().map(|it| row.values[*it].clone()));
        let query = serde_urlencoded::to_string(row.instances.unwrap()).unwrap();
        let words = values.to_string().replace(['"', '[', ']'], "");
        rows.insert(words, ids(&listed(site, &query).await));
    }
    rows
}

fn rows<const N: usize>(rows: [(&str, &[InstanceId]); N]) -> BTreeMap<String, Vec<InstanceId>> {
    rows.map(|(words, ids)| (words.to_owned(), ids.to_vec()))
        .into()
}

async fn assert_summary_is_a_recount(site: &Site, query: &str) {
    let summary: SummaryStatistics = current(site, &format!("/statistics/summary?{query}")).await;
    let all = listed(site, query).await;
    for step in &summary.steps {
        let (times, mut outcomes, mut failures) =
            (step.from..step.to, BTreeMap::new(), BTreeMap::new());
        for it in &all {
            if times.contains(&it.id.created_at()) && !it.state.is_live() {
                outcomes.entry(it.state).or_insert(Vec::new()).push(it.id);
            }
            let ended = it
                .attempts
                .iter()
                .filter_map(|it| it.failure_class.zip(it.ended_at));
            for (class, _) in ended.filter(|(_, at)| times.contains(at)) {
                failures.entry(class).or_insert(Vec::new()).push(it.id);
            }
        }
        assert!(
            outcomes
                .iter()
                .map(|(it, ids)| (*it, ids.len() as u64))
                .eq(step.outcomes.clone()),
            "{step:?}"
        );
        assert!(
            failures
                .iter()
                .map(|(it, ids)| (*it, ids.len() as u64))
                .eq(step.failures.clone()),
            "{step:?}"
        );
        let of_states = outcomes
            .into_iter()
            .map(|(state, ids)| (format!("state={state}"), ids));
        let of_classes = failures
            .into_iter()
            .map(|(class, ids)| (format!("had=failure:{class}"), ids));
        for (bar, mut expected) in of_states.chain(of_classes) {
            expected.dedup();
            let query = query.replace("from=30d", "");
            let query = format!("{bar}&from={}&to={}&{query}", step.from, step.to);
            assert_eq!(ids(&listed(site, &query).await), expected, "{query}");
        }
    }
    for band in summary.durations {
        let took = |it: &InstanceView| {
            between(it.started_at.unwrap(), it.ended_at.unwrap()).as_millis() as i64
        };
        let completed = all.iter().filter(|it| it.state == Completed);
        let these: Vec<_> = completed
            .filter(|it| DurationBand::of(took(it)) == band.took)
            .collect();
        let time: i64 = these.iter().map(|it| took(it)).sum();
        assert_eq!(
            (band.instances, band.milliseconds),
            (these.len() as u64, time as u64)
        );
        let bar = format!("state=completed&took={}&{query}", band.took);
        assert_eq!(ids(&listed(site, &bar).await), ids(these));
    }
}

async fn figures_equal_a_recount_after_failures_kills_and_recoveries(mut site: Site) {
    let target = Target::sqlite(&site);
    site.write("orders.csv", orders(1_000));
    let load = format!(
        "workflow: flow\ntasks:\n  - {{ name: load, mapping: {} }}\n",
        target.mapping(100)
    );
    site.write("flow.yaml", load);
    run_until(&site, "load_committed:3");
    let saved_rows = target.count().await;
    let loaded = site
        .reprise(&["run", "flow.yaml", "--recover", "--json"])
        .instance(0)
        .id;

    site.serve().await;
    site.deploy("workflow: quick\ntasks: [{ name: sum, assignment: { total: '1' } }]");
    site.deploy(
        "workflow: fragile\ntasks:\n  - { name: prepare, command: 'true' }\n  - { name: convert, command: test -e mended }",
    );
    site.deploy(
        "workflow: patient\nrecovery: automatic\ntasks:\n  - { name: prepare, command: 'true' }\n  \
         - { name: hold, command: 'echo >> began; until [ -e go ]; do sleep 0.05; done' }",
    );
    let url = format!("postgres://nobody@127.0.0.1:{}/none", free_port());
    site.piped(&url, &["connection", "set", "dwh"]).ok();
    site.deploy(
        "workflow: cut-off\ntasks: [{ name: merge, sql: { connection: dwh, run: SELECT 1 } }]",
    );
    site.until_state(site.start("quick"), Completed).await;
    let [mended, aborted, left] = [(); 3].map(|()| site.start("fragile"));
    let cut_off = site.start("cut-off");
    for id in [mended, aborted, left, cut_off] {
        site.until_state(id, Failed).await;
    }
    assert_summary_is_a_recount(&site, "").await;

    site.order("abort", aborted, &[]).ok();
    let recover = format!("/instances/{mended}/recover?wait=true");
    site.call(Method::POST, &recover, json!({ "out_of_order": true }))
        .await;
    let killed = site.start("patient");
    site.until_lines("began", 1).await;
    site.restart().await;
    site.write("go", "");
    site.write("mended", "");
    site.until_state(killed, Completed).await;
    site.call(Method::POST, &recover, json!({ "out_of_order": true }))
        .await;

    for query in ["", "workflow=fragile", "from=30d"] {
        assert_summary_is_a_recount(&site, query).await;
    }
    assert_eq!(
        report(
            &site,
            "recoveries",
            &["class", "way", "succeeded", "failed_again"]
        )
        .await,
        rows([
            ("other,by_hand,1,1", &[mended]),
            ("runtime_process,automatic,1,0", &[killed]),
            ("runtime_process,by_hand,1,0", &[loaded]),
        ])
    );
    let attempts = site.instance(mended).await.attempts;
    let down = between(attempts[1].ended_at.unwrap(), attempts[3].started_at).as_millis();
    let times = report(
        &site,
        "time-to-recover",
        &["class", "recovered", "mean_milliseconds"],
    )
    .await;
    assert_eq!(times[&format!("other,1,{down}")], [mended]);
    assert_eq!(
        report(&site, "work-saved", &["workflow", "rows", "tasks"]).await,
        rows([
            (&format!("flow,{saved_rows},0"), &[loaded]),
            ("fragile,0,1", &[mended]),
            ("patient,0,1", &[killed]),
        ])
    );
    let tasks = report(&site, "tasks", &["task", "failures", "instances"]).await;
    assert_eq!(
        (tasks.len(), &tasks["convert,4,3"]),
        (4, &vec![left, aborted, mended])
    );
    assert_eq!(
        report(
            &site,
            "connections",
            &["connection", "failures", "unreachable"]
        )
        .await,
        rows([("dwh,1,1", &[cut_off])])
    );
    let attention = site.get("/statistics/attention").await;
    let mut stopped = BTreeSet::new();
    for item in attention["items"].as_array().unwrap() {
        let query = serde_urlencoded::to_string(&item["instances"]).unwrap();
        let instances = listed(&site, &query).await;
        let named = format!("In {}. ", instances[0].workflow);
        assert!(
            item["detail"].as_str().unwrap().starts_with(&named),
            "{item}"
        );
        stopped.insert(ids(&instances));
    }
    assert_eq!(stopped, [vec![left], vec![cut_off]].into());
}

#[tokio::test]
async fn figures_equal_a_recount_on_sqlite() {
    figures_equal_a_recount_after_failures_kills_and_recoveries(Site::new()).await;
}

#[tokio::test]
async fn figures_equal_a_recount_on_postgres() {
    figures_equal_a_recount_after_failures_kills_and_recoveries(Site::on_postgres().await).await;
}

#[tokio::test]
async fn alerts_are_reported_as_sent_or_not() {
    let (site, mailpit) = (Site::serving().await, Mailpit::start());
    site.alert_through(&mailpit).await;
    site.deploy("workflow: one\ntasks: [{ name: work, command: exit 1 }]");
    site.deploy("workflow: two\ntasks: [{ name: work, command: exit 2 }]");
    let told = site.until_state(site.start("one"), Failed).await.id;
    site.subjects_at(&mailpit).await;
    site.call(
        Method::PUT,
        "/settings/smtp",
        json!({ "port": free_port() }),
    )
    .await;
    let untold = site.until_state(site.start("two"), Failed).await.id;

    for name in ["alerts", "alert-history"] {
        let expected = rows([("alert,sent", &[told]), ("alert,unsent", &[untold])]);
        assert_eq!(report(&site, name, &["kind", "fate"]).await, expected);
    }
    let file = site
        .request(Method::GET, "/reports/alerts/csv?workflow=one")
        .send();
    assert_eq!(
        file.await
            .unwrap()
            .text()
            .await
            .unwrap()
            .trim_start_matches('\u{feff}'),
        "\"kind\",\"fate\",\"messages\"\r\n\"alert\",\"sent\",\"1\"\r\n"
    );
    for path in [
        "/reports/nothing",
        "/reports/tasks?from=1h&to=2d",
        "/statistics/summary?from=1990-01-01",
    ] {
        assert!(
            site.api(Method::GET, path, Value::Null)
                .await
                .0
                .is_client_error(),
            "{path}"
        );
    }
}
