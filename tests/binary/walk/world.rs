//! A server that has one of everything, and a caller of each role.

use std::collections::BTreeMap;

use model::{InstanceState, Role};
use reqwest::{Method, RequestBuilder, header, redirect::Policy};
use rusqlite::types::Value as Cell;
use serde::Deserialize;
use serde_json::{Value, json};
use testkit::{Database, Mailpit, eventually};

use super::{Door, Probe, data};
use crate::site::Site;

/// In its texts, `$name` stands for something that is known only once the server runs.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Samples {
    /// Calls of the API that fill the store.
    setup: Vec<Step>,
    /// Whole paths, by the beginning of a route.
    pub paths: BTreeMap<String, String>,
    /// For fields, by name, or by a dialog's id, a dot and the name.
    pub fields: BTreeMap<String, Value>,
    /// By operation, where the required fields alone will not do.
    pub bodies: BTreeMap<String, Value>,
    /// Operations whose role depends on the body.
    pub variants: Vec<(String, Value, Role)>,
    /// Pages that nothing links to.
    pub unlinked: Vec<String>,
    /// Readings that need what the walk does not set up, and so end in an error.
    pub failing: Vec<String>,
    /// In MiB, by the beginning of a probe's name, where it is not the usual one. Null if no body is read.
    limits: BTreeMap<String, Option<usize>>,
    /// Tables and columns that change by themselves, or that record refusals.
    restless: Vec<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Step {
    call: String,
    #[serde(default)]
    body: Value,
    /// Names for parts of the reply, each with its JSON pointer.
    #[serde(default)]
    keep: BTreeMap<String, String>,
}

pub struct World {
    pub site: Site,
    pub samples: Samples,
    http: reqwest::Client,
    /// Each role's token and cookie.
    callers: BTreeMap<Role, (String, String)>,
    _servers: (Mailpit, [Database; 2]),
}

const WORKFLOWS: [&str; 5] = [
    "workflow: flow\ntasks: [{ name: work, command: 'echo working; exit 1' }]",
    "workflow: asks\ntasks: [{ name: ask, human: { message: Go on? } }]",
    "workflow: tells\ntasks: [{ name: tell, notification: { to: a@example.com, subject: Hello } }]",
    "workflow: loads\ntasks: [{ name: load, mapping: { source: { file: orders.csv }, target: { connection: local, table: orders }, max_rejects: 9 } }]",
    "workflow: copies\ntasks: [{ name: copy, mapping: { source: { connection: shop, changes: [orders] }, target: { connection: copy } } }]",
];

impl World {
    pub async fn create() -> Self {
        let (site, mailpit) = (Site::serving().await, Mailpit::start());
        let (shop, copy) = (Database::create_captured().await, Database::create().await);
        shop.execute("CREATE TABLE orders (id int PRIMARY KEY); INSERT INTO orders VALUES (1)")
            .await;
        let local = rusqlite::Connection::open(site.path("local.db")).unwrap();
        local
            .execute_batch("CREATE TABLE orders (id INTEGER)")
            .unwrap();
        site.write("orders.csv", "id\n1\ntwo\nthree\nfour\n");
        let local = format!("sqlite:{}", site.path("local.db").display());
        for (name, url) in [
            ("shop", &shop.url()),
            ("copy", &copy.url()),
            ("local", &local),
        ] {
            site.connect(name, url).await;
        }
        WORKFLOWS.iter().for_each(|workflow| site.deploy(workflow));

        let mut known = BTreeMap::from([
            ("site".to_owned(), site.url()),
            ("smtp_port".to_owned(), mailpit.smtp_port().to_string()),
            ("sqlite".to_owned(), local),
        ]);
        use InstanceState::{Canceled, Completed, Failed, Waiting};
        for (workflow, state) in [
            ("flow", Failed),
            ("asks", Waiting),
            ("tells", Completed),
            ("loads", Completed),
        ] {
            let instance = site.until_state(site.start(workflow), state).await;
            known.insert(workflow.to_owned(), instance.id.to_string());
        }
        let capturing = site.start("copies");
        site.until_streaming(capturing).await;
        site.order("cancel", capturing, &[]).ok();
        site.until_state(capturing, Canceled).await;

        let mut callers = BTreeMap::new();
        for &role in Role::ALL {
            callers.insert(role, caller(&site, role).await);
        }
        let samples = |known: &BTreeMap<String, String>| -> Samples {
            let fill = |text: String, (name, value): (&String, &String)| {
                text.replace(&format!("${name}"), value)
            };
            serde_json::from_str(&known.iter().rev().fold(data("samples.json"), fill)).unwrap()
        };
        for index in 0..samples(&known).setup.len() {
            let Step { call, body, keep } = samples(&known).setup.remove(index);
            let (method, path) = call.split_once(' ').unwrap();
            let reply = eventually(&call, async || {
                let reply = site.call(method.parse().unwrap(), path, body.clone()).await;
                let has = |pointer: &String| reply.pointer(pointer).is_some_and(|it| !it.is_null());
                (method != "GET" || keep.values().all(has)).then_some(reply)
            });
            let reply = reply.await;
            for (name, pointer) in keep {
                known.insert(name, text_of(reply.pointer(&pointer).expect(&call)));
            }
        }
        Self {
            samples: samples(&known),
            // A server closes a connection whose body it has not read.
            http: reqwest::Client::builder()
                .tls_certs_only([])
                .redirect(Policy::none())
                .pool_max_idle_per_host(0)
                .build()
                .unwrap(),
            site,
            callers,
            _servers: (mailpit, [shop, copy]),
        }
    }

    pub fn request(
        &self,
        door: Door,
        method: Method,
        path: &str,
        role: Option<Role>,
    ) -> RequestBuilder {
        let request = self
            .http
            .request(method, format!("{}{path}", self.site.url()));
        match (door, role.map(|role| &self.callers[&role])) {
            (_, None) => request,
            (Door::Api, Some((token, _))) => request.bearer_auth(token),
            (Door::Console, Some((_, cookie))) => request.header(header::COOKIE, cookie),
        }
    }

    /// In bytes.
    pub fn limit_of(&self, probe: &Probe) -> Option<usize> {
        probe.body.as_ref()?;
        let usual = if probe.door == Door::Api { 1 } else { 4 };
        let own = self
            .samples
            .limits
            .iter()
            .rfind(|(name, _)| probe.name.starts_with(*name));
        Some(own.map_or(Some(usual), |(_, limit)| *limit)? << 20)
    }

    /// Every table of the store, so that a new one is watched too.
    pub fn contents(&self) -> BTreeMap<String, Vec<Vec<Cell>>> {
        let store = rusqlite::Connection::open(self.site.path("data/store.db")).unwrap();
        let is_steady = |name: &String| !self.samples.restless.contains(name);
        let mut tables = store
            .prepare("SELECT name FROM sqlite_schema WHERE type = 'table'")
            .unwrap();
        let tables = tables
            .query_map([], |row| row.get(0))
            .unwrap()
            .map(Result::unwrap);
        let read = |table: String| {
            let mut query = store.prepare(&format!("SELECT * FROM {table}")).unwrap();
            let columns = query.column_names().enumerate();
            let steady = columns.filter(|(_, name)| is_steady(&format!("{table}.{name}")));
            let steady: Vec<_> = steady.map(|(index, _)| index).collect();
            let rows = query.query_map([], |row| steady.iter().map(|it| row.get(*it)).collect());
            (table, rows.unwrap().map(Result::unwrap).collect())
        };
        tables.filter(is_steady).map(read).collect()
    }
}

pub fn text_of(value: &Value) -> String {
    value.as_str().map_or(value.to_string(), str::to_owned)
}

async fn caller(site: &Site, role: Role) -> (String, String) {
    let (name, password) = (format!("walker-{role}"), "the walker's password");
    let user = json!({ "name": name, "role": role, "password": password });
    site.call(Method::POST, "/users", user).await;
    let token = json!({ "name": name, "role": role, "owner": name });
    let token = site.call(Method::POST, "/tokens", token).await;
    let cookie = site.log_in_as(&name, password).await.unwrap();
    (text_of(&token["token"]), cookie)
}
