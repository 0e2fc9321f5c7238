//! Walks every route as each role and as nobody.
//!
//! No list of routes is kept here. The API's come from its document, the console's from its router,
//! and the forms from the pages themselves. What a new one needs goes in the folder `walk`: its role
//! in `console.txt`, and any input that cannot be guessed in `samples.json`.

mod console;
pub mod html;
mod operations;
mod world;

use std::{fs, path::PathBuf};

use model::Role;
use reqwest::{Method, RequestBuilder, Response, StatusCode, header};
use serde_json::{Value, json};

use self::world::World;
use crate::site::Ran;

/// One request, and the least role that may make it.
#[derive(Clone)]
struct Probe {
    name: String,
    door: Door,
    method: Method,
    /// With its query.
    path: String,
    body: Option<Body>,
    /// `None` if anyone may.
    least: Option<Role>,
}

#[derive(Clone, Copy, PartialEq)]
enum Door {
    Api,
    Console,
}

#[derive(Clone)]
struct Body {
    content_type: &'static str,
    text: String,
}

struct Walk {
    world: World,
    faults: Vec<String>,
    /// Those of the API, to be checked against the document.
    replies: Vec<Value>,
}

fn in_repository(path: &str) -> PathBuf {
    PathBuf::from(env!("CARGO_MANIFEST_DIR")).join(path)
}

fn data(name: &str) -> String {
    fs::read_to_string(in_repository("tests/binary/walk").join(name)).unwrap()
}

fn header_of(response: &Response, name: impl header::AsHeaderName) -> &str {
    response
        .headers()
        .get(name)
        .map_or("", |it| it.to_str().unwrap())
}

impl Walk {
    fn request(&self, probe: &Probe, role: Option<Role>) -> RequestBuilder {
        let mut request = self
            .world
            .request(probe.door, probe.method.clone(), &probe.path, role);
        if let Some(Body { content_type, text }) = probe.body.clone() {
            request = request
                .header(header::CONTENT_TYPE, content_type)
                .body(text);
        }
        request
    }

    /// Gives the status, with 401 for being sent to the log-in.
    async fn send(&mut self, probe: &Probe, request: RequestBuilder) -> StatusCode {
        let response = request.send().await.expect(&probe.name);
        let status = response.status();
        for (name, wanted) in [
            ("content-security-policy", "default-src 'none'"),
            ("x-content-type-options", "nosniff"),
            ("x-frame-options", "DENY"),
            ("referrer-policy", "same-origin"),
            ("cache-control", "no-"),
        ] {
            if !header_of(&response, name).contains(wanted) {
                self.faults
                    .push(format!("{}: a {status} lacks {name}", probe.name));
            }
        }
        if header_of(&response, header::LOCATION).starts_with("/login") && probe.least.is_some() {
            return StatusCode::UNAUTHORIZED;
        }
        if probe.path.starts_with("/api/") {
            let media_type = header_of(&response, header::CONTENT_TYPE)
                .split(';')
                .next()
                .unwrap()
                .to_owned();
            // A stream of events has no end to wait for.
            let body: Value = if media_type.ends_with("json") {
                response.json().await.unwrap()
            } else {
                Value::Null
            };
            self.replies.push(json!({ "operation": probe.name, "status": status.as_u16(), "type": media_type, "body": body }));
        }
        status
    }

    async fn expect(
        &mut self,
        probe: &Probe,
        how: &str,
        request: RequestBuilder,
        wanted: StatusCode,
    ) {
        let status = self.send(probe, request).await;
        if status != wanted {
            self.faults
                .push(format!("{} {how}: {status}, and not {wanted}", probe.name));
        }
    }

    async fn be_refused(&mut self, probe: &Probe) {
        if let Some(least) = probe.least {
            let nobody = || self.request(probe, None);
            let unknown = nobody()
                .bearer_auth("rp_unknown")
                .header(header::COOKIE, "reprise_session=rp_unknown");
            for (how, request) in [("as nobody", nobody()), ("with an unknown token", unknown)] {
                self.expect(probe, how, request, StatusCode::UNAUTHORIZED)
                    .await;
            }
            for &role in Role::ALL.iter().filter(|role| **role < least) {
                let request = self.request(probe, Some(role));
                self.expect(probe, &format!("as {role}"), request, StatusCode::FORBIDDEN)
                    .await;
            }
        }
        if probe.door == Door::Console && probe.method == Method::POST {
            for (name, value) in [
                ("sec-fetch-site", "cross-site"),
                ("origin", "https://example.com"),
            ] {
                let request = self
                    .request(probe, Some(Role::Administrator))
                    .header(name, value);
                self.expect(probe, "from another site", request, StatusCode::FORBIDDEN)
                    .await;
            }
        }
        if let Some(limit) = self.world.limit_of(probe) {
            let request = self
                .request(probe, Some(Role::Viewer))
                .body(vec![b' '; limit + 1]);
            self.expect(
                probe,
                "over its limit",
                request,
                StatusCode::PAYLOAD_TOO_LARGE,
            )
            .await;
        }
    }

    /// A change may find that the one before it has left nothing to do, but a reading must succeed.
    async fn be_let_in(&mut self, probe: &Probe) {
        let callers = [None]
            .into_iter()
            .chain(Role::ALL.iter().copied().map(Some));
        for role in callers.filter(|role| *role >= probe.least) {
            let status = self.send(probe, self.request(probe, role)).await;
            let must_succeed =
                probe.method == Method::GET && !self.world.samples.failing.contains(&probe.name);
            let worst = if must_succeed { 399 } else { 502 };
            if [401, 403, 405, 500].contains(&status.as_u16()) || status.as_u16() > worst {
                self.faults.push(format!(
                    "{} as {role:?}: {status} at {}",
                    probe.name, probe.path
                ));
            }
        }
    }

    /// With Ajv, which the browser tests have installed.
    fn check_replies(&mut self, document: &Value) {
        let site = &self.world.site;
        site.write(
            "replies.json",
            json!({ "document": document, "replies": self.replies }).to_string(),
        );
        let mut check = std::process::Command::new("node");
        check
            .arg(in_repository("end2end/support/check-replies.mjs"))
            .arg(site.path("replies.json"));
        self.faults
            .extend(Ran::of(&mut check).ok().lines().map(str::to_owned));
    }
}

#[tokio::test]
async fn every_route_admits_its_role_refuses_lower_ones_and_answers_as_documented() {
    let mut walk = Walk {
        world: World::create().await,
        faults: Vec::new(),
        replies: Vec::new(),
    };
    let document = walk.world.site.get("/openapi.json").await;
    let mut probes = operations::probes(&walk.world, &document);
    probes.extend(console::probes(&walk.world, &mut walk.faults).await);

    let before = walk.world.contents();
    for probe in &probes {
        walk.be_refused(probe).await;
    }
    for (table, rows) in walk.world.contents() {
        let (old, new) = (&before[&table], &rows);
        let only_in_one = |row: &&_| !(old.contains(row) && new.contains(row));
        for row in old.iter().chain(new).filter(only_in_one) {
            walk.faults
                .push(format!("refused requests changed {table}: {row:?}"));
        }
    }

    // What takes things away goes last, so that the rest has something to work on.
    let turn = |probe: &Probe| {
        let name = probe.name.to_lowercase();
        let words = ["cancel", "abort", "discard", "delete", "revoke", "log out"];
        (
            probe.method != Method::GET,
            words.iter().rposition(|word| name.contains(word)),
        )
    };
    probes.sort_by_key(turn);
    for probe in &probes {
        walk.be_let_in(probe).await;
    }
    walk.check_replies(&document);
    println!("{} requests were walked.", probes.len());
    walk.faults.dedup();
    assert!(walk.faults.is_empty(), "\n{}", walk.faults.join("\n"));
}
