use super::{Browser, dialog_in};
use crate::site::Site;

#[tokio::test]
async fn import_runs_only_with_the_file_and_the_choices_of_its_preview() {
    let site = Site::serving().await;
    let browser = Browser::at(&site).await;
    site.connect("dwh", "sqlite:theirs.db").await;
    let file = site.reprise(&["export"]).ok();
    site.connect("dwh", "sqlite:ours.db").await;
    let blank = browser.dialog("/manage/transfer?dialog=import").await;
    let preview = async |choice| {
        let typed = [("file", file.as_str()), ("on_conflict", choice)];
        dialog_in(&browser.send(&blank, &typed).await.1)
    };
    let (skip, replace) = (preview("skip").await, preview("replace").await);
    let other_file = file.replace("theirs.db", "other.db");
    for (form, change) in [
        (&skip, ("on_conflict", "replace")),
        (&replace, ("file", other_file.as_str())),
        (&replace, ("run_schedules", "on")),
    ] {
        let page = browser.send(form, &[change]).await.1;
        assert!(page.contains("Preview: 1 replaced"), "{page}");
        assert_eq!(site.get("/connections/dwh").await["url"], "sqlite:ours.db");
    }
    browser.send(&replace, &[]).await;
    assert_eq!(
        site.get("/connections/dwh").await["url"],
        "sqlite:theirs.db"
    );
}
