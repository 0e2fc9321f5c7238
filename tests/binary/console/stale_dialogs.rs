//! Save undoes nothing that was saved while its dialog was open.

use reqwest::Method;
use serde_json::json;

use super::Browser;
use crate::{security::add_user, site::Site};

#[tokio::test]
async fn stale_user_dialog_neither_enables_nor_promotes() {
    let site = Site::serving().await;
    let browser = Browser::at(&site).await;
    add_user(&site, "ana", "deployer");
    let form = browser.dialog("/security/users?edit=ana").await;
    site.reprise(&["user", "set", "ana", "--disable", "--role=viewer"])
        .ok();
    for (typed, role) in [
        (("password", "another long password"), "viewer"),
        (("role", "operator"), "operator"),
    ] {
        assert_eq!(browser.send(&form, &[typed]).await.0, 303);
        let ana = site.get("/users/ana").await;
        assert!(ana["disabled"] == true && ana["role"] == role, "{ana}");
    }
}

#[tokio::test]
async fn stale_group_dialog_restores_no_role_member_or_group() {
    let site = Site::serving().await;
    let browser = Browser::at(&site).await;
    add_user(&site, "ana", "viewer");
    add_user(&site, "ben", "viewer");
    let set = async |body| site.call(Method::PUT, "/groups/ops", body).await;
    set(json!({ "role": "deployer", "members": ["ana"] })).await;
    let form = browser.dialog("/security/groups?edit=ops").await;
    set(json!({ "role": "viewer", "members": ["root"] })).await;
    assert_eq!(
        browser.send(&form, &[("members", "ana\r\nben")]).await.0,
        303
    );
    let group = site.get("/groups").await["items"][0].take();
    assert_eq!(group["role"], "viewer");
    assert_eq!(group["members"], json!(["ben", "root"]));

    site.reprise(&["group", "delete", "ops"]).ok();
    assert_eq!(browser.send(&form, &[]).await.0, 404);
    assert_eq!(site.get("/groups").await["items"], json!([]));
}

#[tokio::test]
async fn stale_connection_and_recovery_dialogs_save_only_what_was_typed() {
    let site = Site::serving().await;
    let browser = Browser::at(&site).await;
    site.connect("dwh", "sqlite:old.db").await;
    let form = browser.dialog("/manage/connections/dwh?dialog=edit").await;
    site.connect("dwh", "sqlite:new.db").await;
    assert_eq!(browser.send(&form, &[("max_tasks", "3")]).await.0, 303);
    let dwh = site.get("/connections/dwh").await;
    assert!(
        dwh["url"] == "sqlite:new.db" && dwh["max_tasks"] == 3,
        "{dwh}"
    );

    let form = browser
        .dialog("/manage/settings/recovery?dialog=edit")
        .await;
    site.set_recovery(json!({ "retry_interval_seconds": 45 }))
        .await;
    let typed = [("emails_to_alert", "ops@example.com")];
    assert_eq!(browser.send(&form, &typed).await.0, 303);
    let settings = site.get("/settings/recovery").await;
    assert_eq!(settings["retry_interval_seconds"], 45);
    assert_eq!(settings["emails_to_alert"], json!(["ops@example.com"]));
}
