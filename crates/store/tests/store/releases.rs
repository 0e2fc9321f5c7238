use model::{Deleted, FileStamp, VersionId};
use store::{NewVersion, Origin, Release, Saved, Standing, Store, StoredVersion};

use super::{NOW, instance, open, raw, save};

const SCRIPT: &[u8] = b"echo marker\0\xff";

pub fn version(workflow: &str) -> NewVersion {
    NewVersion {
        version: StoredVersion {
            workflow: workflow.into(),
            origin: Origin::Deploy,
            number: 0,
            source: "source".into(),
            dir: "/".into(),
            files: vec![FileStamp {
                path: "fetch.sh".into(),
                sha256: "00ff".into(),
                bytes: SCRIPT.len() as u64,
                executable: true,
            }],
            deployed_by: "admin".into(),
            created_at: NOW,
        },
        contents: vec![SCRIPT.into()],
        passwords: Vec::new(),
        retired_through: None,
    }
}

pub async fn apply<const N: usize>(
    store: &Store,
    versions: Vec<NewVersion>,
    standings: [(String, Standing); N],
) -> Vec<VersionId> {
    let release = Release {
        versions,
        standings: standings.into(),
        paused: false,
        ..Release::default()
    };
    let stored = store.apply_release(&release, || ()).await.unwrap();
    stored.into_iter().map(|(id, _)| id).collect()
}

pub async fn release_is_kept_whole_or_not_at_all(url: &str) {
    let store = open(url).await;
    raw(
        url,
        "CREATE UNIQUE INDEX one_for_each_folder ON versions (dir)",
    )
    .await;
    let release = Release {
        versions: vec![version("first"), version("second")],
        standings: [("first".into(), Standing::default())].into(),
        paused: true,
        ..Release::default()
    };
    store.apply_release(&release, || ()).await.unwrap_err();
    assert_eq!(store.deployed().await.unwrap(), []);
    assert!(store.standings().await.unwrap().is_empty());
    assert!(raw(url, "SELECT id FROM schedules").await.is_empty());
}

pub async fn deleted_workflow_keeps_its_versions_and_files(url: &str) {
    let store = open(url).await;
    let standing = |standing| [("flow".to_owned(), standing)];
    let first = apply(&store, vec![version("flow")], standing(Standing::default())).await[0];
    for id in [1, 2] {
        assert_eq!(
            save(&store, &instance(id, ""), (1, 1, 1)).await,
            Saved::Durable
        );
    }
    let latest = store.latest_instances().await.unwrap();
    assert!(matches!(&latest[..], [only] if only.instance.id.0 == 2));

    let deleted = Standing {
        deleted: Some(Deleted {
            by: "admin".into(),
            at: NOW,
            leftovers: None,
        }),
        retired_through: Some(first),
        ..Standing::default()
    };
    apply(&store, Vec::new(), standing(deleted.clone())).await;
    assert_eq!(store.deployed().await.unwrap(), []);
    assert_eq!(store.standings().await.unwrap()["flow"], deleted);

    let again = NewVersion {
        retired_through: Some(first),
        ..version("flow")
    };
    let second = apply(&store, vec![again], standing(Standing::default())).await[0];
    assert_eq!(store.deployed().await.unwrap(), [("flow".into(), second)]);
    let versions = store.versions("flow", u32::MAX, 10).await.unwrap();
    assert_eq!(
        Vec::from_iter(versions.iter().map(|it| it.1.number)),
        [2, 1]
    );
    let file = &versions[1].1.files[0];
    assert_eq!(store.file_contents(file).await.unwrap(), SCRIPT);
    assert_eq!(raw(url, "SELECT sealed FROM file_contents").await.len(), 1);
}
