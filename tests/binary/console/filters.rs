use super::Browser;
use crate::{site::Site, walk::html::links_and_forms};

#[tokio::test]
async fn bare_date_is_midnight_in_the_viewers_zone() {
    let site = Site::serving().await;
    let browser = Browser::at(&site).await;
    let forms = links_and_forms(&browser.read("/security/preferences").await).1;
    let form = forms
        .iter()
        .find(|it| it.posts && it.action == "/security/preferences")
        .unwrap();
    assert_eq!(
        browser.send(form, &[("timezone", "Asia/Tokyo")]).await.0,
        303
    );
    let summary = browser
        .read("/monitor/summary?from=2025-03-01&to=2025-03-02")
        .await;
    assert!(
        summary.contains("From 2025-03-01 00:00:00 JST"),
        "{summary}"
    );
}

#[tokio::test]
async fn monitor_trims_a_search_and_refuses_a_reversed_range() {
    let site = Site::serving().await;
    let browser = Browser::at(&site).await;
    site.deploy("workflow: boom\ntasks: [{ name: a, command: 'true' }]");
    let id = site.start("boom").to_string();
    assert!(browser.read("/monitor?search=++boom+").await.contains(&id));
    let reversed = browser.read("/monitor?from=2025-03-02&to=2025-03-01").await;
    assert!(reversed.contains("To is before From"), "{reversed}");
}
