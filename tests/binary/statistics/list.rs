//! Searching, sorting and exporting the list of instances.

use std::cmp::Reverse;

use futures_util::{StreamExt, stream};
use model::{InstanceList, InstanceState, InstanceView, LIST_WINDOW, between};
use reqwest::Method;
use serde_json::{Value, json};

use super::{ids, listed};
use crate::site::Site;

async fn run(site: &Site, workflow: &str, note: &str) -> InstanceView {
    let path = format!("/workflows/{workflow}/instances?wait=true");
    let body = json!({ "params": { "note": note } });
    serde_json::from_value(site.call(Method::POST, &path, body).await).unwrap()
}

async fn deploy(site: &mut Site) {
    site.serve().await;
    site.deploy("workflow: quick\nparameters: { note: '' }\ntasks: [{ name: sum, assignment: { total: '1' } }]");
    site.deploy(
        "workflow: fragile\nparameters: { note: '' }\ntasks: [{ name: work, command: exit 7 }]",
    );
}

async fn pages_hold_each_match_once_and_a_bulk_order_takes_the_same(mut site: Site) {
    deploy(&mut site).await;
    let mut all = Vec::new();
    for note in ["north", "100% \"Été\"", "=1+1", "south"] {
        for workflow in ["quick", "fragile"] {
            all.insert(0, run(&site, workflow, note).await);
        }
    }
    let took = |it: &InstanceView| between(it.started_at.unwrap(), it.ended_at.unwrap());
    let sorted = |order: &dyn Fn(&mut Vec<InstanceView>)| {
        let mut all = all.clone();
        order(&mut all);
        ids(&all)
    };
    let fragile = ids(all.iter().filter(|it| it.workflow == "fragile"));
    let (third, sixth) = (all[2].id.created_at(), all[5].id.created_at());
    let in_range = |it: &&InstanceView| (sixth..third).contains(&it.id.created_at());
    for (query, expected) in [
        ("sort=started", sorted(&|all| all.reverse())),
        ("sort=duration", sorted(&|all| all.sort_by_key(took))),
        (
            "sort=-duration",
            sorted(&|all| all.sort_by_key(|it| Reverse(took(it)))),
        ),
        (
            "sort=workflow",
            sorted(&|all| all.sort_by_key(|it| it.workflow.clone())),
        ),
        (
            "sort=-state",
            sorted(&|all| all.sort_by_key(|it| Reverse(it.state.as_str()))),
        ),
        ("search=STATUS+7", fragile.clone()),
        ("search=ragil&sort=state", fragile.clone()),
        ("search=note%3Dnorth", ids(&all[6..])),
        ("search=%25+%22%C3%A9t%C3%A9", ids(&all[4..6])),
        ("search=created_at", vec![]),
        (&format!("search={}", all[3].id), vec![all[3].id]),
        (
            &format!("from={sixth}&to={third}"),
            ids(all.iter().filter(in_range)),
        ),
    ] {
        assert_eq!(
            ids(&listed(&site, &format!("limit=3&{query}")).await),
            expected,
            "{query}"
        );
    }

    // Neither a new instance nor a change to the last row moves the next page.
    let first = site.get("/instances?sort=-state&limit=2").await;
    let first: InstanceList = serde_json::from_value(first).unwrap();
    run(&site, "quick", "").await;
    site.order("abort", fragile[1], &[]).ok();
    let next = format!(
        "/instances?sort=-state&limit=3&cursor={}",
        first.next.unwrap()
    );
    let second: InstanceList = serde_json::from_value(site.get(&next).await).unwrap();
    assert_eq!(ids(&second.items), [fragile[2], fragile[3], all[1].id]);
    let in_another_order = next.replace("-state", "started");
    assert_eq!(
        site.api(Method::GET, &in_another_order, Value::Null)
            .await
            .0,
        400
    );

    site.reprise(&["abort", "--search", "NORTH", "--yes"]).ok();
    let aborted = listed(&site, "state=aborted").await;
    assert_eq!(ids(&aborted), [fragile[1], fragile[3]]);

    let file = site
        .reprise(&["instances", "--csv", "--state", "aborted"])
        .ok();
    let lines: Vec<_> = file.lines().collect();
    assert_eq!(lines.len(), 3, "{file}");
    assert!(lines[1].starts_with(&format!("\"{}\",\"fragile\",\"1\",\"aborted\"", fragile[1])));
    run(&site, "quick", "a;=1+1").await;
    let file = site.reprise(&["instances", "--csv", "--search", "a;"]).ok();
    assert!(file.contains("a;'=1+1"), "{file}");
}

#[tokio::test]
async fn pages_hold_each_match_once_on_sqlite() {
    pages_hold_each_match_once_and_a_bulk_order_takes_the_same(Site::new()).await;
}

#[tokio::test]
async fn pages_hold_each_match_once_on_postgres() {
    pages_hold_each_match_once_and_a_bulk_order_takes_the_same(Site::on_postgres().await).await;
}

#[tokio::test]
async fn bounded_search_says_so_and_goes_on_and_the_export_has_everything() {
    let mut site = Site::new();
    deploy(&mut site).await;
    let needle = run(&site, "fragile", "needle").await;
    assert_eq!(needle.state, InstanceState::Failed);
    let hay = stream::iter(0..LIST_WINDOW).map(|_| run(&site, "quick", "hay"));
    hay.buffer_unordered(64).count().await;

    for query in ["search=needle", "sort=-state"] {
        let page = site.get(&format!("/instances?{query}")).await;
        let page: InstanceList = serde_json::from_value(page).unwrap();
        assert!(page.looked_until.is_some() && !ids(&page.items).contains(&needle.id));
    }
    assert_eq!(ids(&listed(&site, "search=needle").await), [needle.id]);
    site.reprise(&["instances", "--csv", "--sort", "state"])
        .refused("cannot be used with");
    let sorted = site.request(reqwest::Method::GET, "/instances.csv?sort=state");
    let sorted = sorted.send().await.unwrap().text().await.unwrap();
    assert_eq!(sorted.lines().count(), LIST_WINDOW as usize + 2);
    let file = site.reprise(&["instances", "--csv"]).ok();
    assert_eq!(file.lines().count(), LIST_WINDOW as usize + 2);
}
