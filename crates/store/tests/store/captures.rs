use model::{
    DatabaseTarget, EventView, InstanceId, Mapping, Mode, Secret, Severity, Source, Target,
};
use store::{KnownDatabase, RegisteredCapture};

use crate::{NOW, open, raw};

fn capture(stamp: i64) -> RegisteredCapture {
    let database = KnownDatabase {
        connection: None,
        url: "postgres://reader@127.0.0.1/shop".into(),
        password: Some(Secret::new("marker")),
        tls: Default::default(),
        client_key: None,
    };
    let source = Source::Changes {
        database: database.clone(),
        tables: Vec::new(),
        options: Default::default(),
    };
    let target = Target::Database(DatabaseTarget {
        database,
        schema: None,
        mode: Mode::Append,
    });
    RegisteredCapture {
        id: "one".into(),
        stamp,
        workflow: "flow".into(),
        task: "copy".into(),
        instance: InstanceId(1),
        params: Default::default(),
        scope: "1/1".into(),
        dir: "/".into(),
        mapping: Mapping {
            source,
            target,
            rules: Default::default(),
            with: Default::default(),
        },
        footholds: Vec::new(),
        is_over_limit: false,
    }
}

pub async fn capture_is_sealed_alerts_once_and_outlives_a_late_reset(url: &str) {
    let store = open(url).await;
    store.register_capture(&capture(1)).await.unwrap();
    assert_eq!(store.captures().await.unwrap(), [capture(1)]);
    assert!(!raw(url, "SELECT sealed FROM captures").await[0].contains("marker"));

    let event = EventView {
        at: NOW,
        severity: Severity::Warning,
        task: None,
        message: "too much".into(),
    };
    for (key, is_first) in [(1, true), (2, false)] {
        let crossed = store.cross_log_limit(&capture(1), key, &event, &[]).await;
        assert_eq!(crossed.unwrap(), is_first);
    }
    assert_eq!(store.events(InstanceId(1)).await.unwrap(), [event]);

    store.register_capture(&capture(2)).await.unwrap();
    store.forget_capture(&capture(1)).await.unwrap();
    assert!(store.captures().await.unwrap()[0].is_over_limit);
    store.forget_capture(&capture(2)).await.unwrap();
    assert_eq!(store.captures().await.unwrap(), []);
}
