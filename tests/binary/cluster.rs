//! Nodes with a folder each, which share a PostgreSQL store and a key file and nothing else.

use std::fs;

use serde_json::json;
use sqlx::{Connection, Executor, PgConnection};
use tempfile::TempDir;
use testkit::{Database, Postgres, Proxy};

use crate::site::Site;

/// Short enough for quick tests, and long enough for a busy machine.
pub const LEASE: &str = "4s";

pub struct Cluster {
    url: String,
    port: u16,
    key: TempDir,
    /// Stops and starts, if the cluster has a server of its own.
    pub postgres: Option<Postgres>,
    _database: Option<Database>,
}

impl Cluster {
    pub async fn new() -> Self {
        let database = Database::create().await;
        Self::on(database.url(), database.port(), None, Some(database))
    }

    pub fn with_own_postgres() -> Self {
        let postgres = Postgres::start();
        Self::on(postgres.url(), postgres.port(), Some(postgres), None)
    }

    fn on(url: String, port: u16, postgres: Option<Postgres>, database: Option<Database>) -> Self {
        let key = tempfile::tempdir().unwrap();
        fs::write(
            key.path().join("key"),
            "one key that every node of this test has",
        )
        .unwrap();
        Self {
            url,
            port,
            key,
            postgres,
            _database: database,
        }
    }

    /// A session on the store's own tables.
    pub async fn session(&self) -> PgConnection {
        let mut session = PgConnection::connect(&self.url).await.unwrap();
        session.execute("SET search_path = reprise").await.unwrap();
        session
    }

    /// A node that is not yet started. `options` go to each `serve`.
    pub fn site(&self, name: &str, options: &[&str]) -> Site {
        self.site_on(self.url.clone(), name, options)
    }

    pub async fn node(&self, name: &str, options: &[&str]) -> Site {
        let mut site = self.site(name, options);
        site.serve().await;
        site
    }

    /// A node that reaches the store only through a proxy of its own.
    pub async fn node_behind_proxy(&self, name: &str, options: &[&str]) -> (Site, Proxy) {
        let proxy = Proxy::to(self.port);
        let url = self
            .url
            .replace(&format!(":{}/", self.port), &format!(":{}/", proxy.port()));
        let mut site = self.site_on(url, name, options);
        site.serve().await;
        (site, proxy)
    }

    fn site_on(&self, url: String, name: &str, options: &[&str]) -> Site {
        let mut site = Site::new();
        let key = self.key.path().join("key").display().to_string();
        site.env.extend([
            ("REPRISE_STORE", url),
            ("REPRISE_KEY_FILE", key),
            ("NODE", name.to_owned()),
        ]);
        let own = ["--node", name, "--lease", LEASE];
        site.serve_options = own
            .iter()
            .chain(options)
            .map(|it| (*it).to_owned())
            .collect();
        site
    }
}

impl Site {
    /// Starts an instance through the API, which is quicker than the command line.
    pub async fn launch(&self, workflow: &str) -> model::InstanceId {
        let path = format!("/workflows/{workflow}/instances");
        let mut instance = self.call(reqwest::Method::POST, &path, json!({})).await;
        serde_json::from_value(instance["id"].take()).unwrap()
    }
}
