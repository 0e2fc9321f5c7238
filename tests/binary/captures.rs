//! Captures of changed data, from real servers.

mod campaign;
mod classes;
mod foreground;
mod formats;
mod operating;
mod pgbench;
mod settings;

use model::{CapturePhase, CaptureView, InstanceId, InstanceState, InstanceView};
use reqwest::Method;
use serde_json::json;
use testkit::{Database, eventually};

use crate::site::Site;

const ORDERS: &str = "CREATE TABLE orders (id int PRIMARY KEY, note text);
                      INSERT INTO orders SELECT n, 'first' FROM generate_series(1, 10) n";

/// From the connection `shop` to the connection `copy`.
fn workflow(source: &str, target: &str) -> String {
    format!(
        "workflow: flow\ntasks:\n  - name: capture\n    mapping:\n      source: {{ connection: shop, {source} }}\n      target: {{ connection: copy, {target} }}\n"
    )
}

impl Site {
    async fn point(&self, connection: &str, url: &str) {
        let path = format!("/connections/{connection}");
        self.call(Method::PUT, &path, json!({ "url": url })).await;
    }

    pub async fn start_capture(&self, source: &str, target: &str, keys: &str) -> InstanceId {
        self.point("shop", source).await;
        self.point("copy", target).await;
        self.deploy(&workflow(keys, ""));
        self.start("flow")
    }

    async fn captures(&self) -> Vec<CaptureView> {
        serde_json::from_value(self.get("/captures").await["items"].take()).unwrap()
    }

    pub async fn until_streaming(&self, id: InstanceId) -> InstanceView {
        self.until(id, "streaming", |instance| {
            let status = instance.attempts.last().and_then(|it| it.capture.as_ref());
            instance.state == InstanceState::Running
                && status.is_some_and(|it| it.phase == CapturePhase::Streaming)
        })
        .await
    }

    async fn stop_capture(&self, id: InstanceId) {
        self.order("cancel", id, &[]).ok();
        self.until_state(id, InstanceState::Canceled).await;
    }

    /// Fails at once if the instance stops.
    async fn until_equal(&self, id: InstanceId, source: &Database, target: &Database, table: &str) {
        eventually(&format!("equal rows in {table}"), async || {
            self.until(id, "equal rows", |it| it.state.is_live()).await;
            (digest(source, table).await == digest(target, table).await).then_some(())
        })
        .await;
    }

    async fn events_of(&self, id: InstanceId) -> String {
        self.get(&format!("/instances/{id}/events"))
            .await
            .to_string()
    }
}

/// Of every row's text, by the server's own reckoning. `None` while there is no such table.
async fn digest(database: &Database, table: &str) -> Option<String> {
    let exists = format!("SELECT to_regclass('{table}') IS NOT NULL");
    let sql = format!(
        "SELECT concat(count(*), ' ', md5(string_agg(t::text, ',' ORDER BY t::text))) FROM {table} t"
    );
    match database.scalar(&exists).await {
        true => Some(database.scalar(&sql).await),
        false => None,
    }
}

/// How many slots and publications the database has.
async fn leftovers(source: &Database) -> i64 {
    let sql =
        "SELECT (SELECT count(*) FROM pg_replication_slots WHERE database = current_database())
                    + (SELECT count(*) FROM pg_publication)";
    source.scalar(sql).await
}

async fn source_with(tables: &str) -> Database {
    let source = Database::create_captured().await;
    source.execute(tables).await;
    source
}
