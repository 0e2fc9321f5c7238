//! A request for each page, dialog and button that an administrator can reach in the console.

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use model::Role;
use reqwest::{Method, StatusCode, header};
use url::form_urlencoded;

use super::{
    Body, Door, Probe, data, header_of,
    html::{Form, links_and_forms},
    world::{World, text_of},
};

/// Axum lists a router's paths nowhere but in its `Debug` text.
fn routes() -> BTreeSet<String> {
    let mount = app::Mount {
        base_path: String::new(),
        assets_path: String::new(),
        secure: false,
    };
    let table = format!("{:?}", app::pages(&mount));
    let paths = table
        .split('"')
        .filter(|it| it.starts_with('/') && !it.contains("__private__"));
    paths.map(str::to_owned).collect()
}

/// By the names of probes. A page's line stands for its dialogs too, unless they have their own.
fn roles() -> BTreeMap<String, Option<Role>> {
    let entry = |line: &str| {
        let (role, name) = line.split_once(' ').unwrap();
        (
            name.trim().to_owned(),
            (role != "anyone").then(|| role.parse().unwrap()),
        )
    };
    data("console.txt")
        .lines()
        .filter(|it| !it.is_empty() && !it.starts_with('#'))
        .map(entry)
        .collect()
}

struct Crawl<'a> {
    world: &'a World,
    routes: BTreeSet<String>,
    roles: BTreeMap<String, Option<Role>>,
    /// Each path, alone and with each key of a query.
    seen: BTreeSet<(String, String)>,
    ahead: VecDeque<Probe>,
    found: BTreeMap<String, Probe>,
    unlisted: BTreeSet<String>,
}

impl Crawl<'_> {
    fn route_of(&self, address: &str) -> Option<&String> {
        let parts: Vec<_> = address.split('?').next()?.split('/').collect();
        let fits = |route: &&String| {
            route.split('/').count() == parts.len()
                && route
                    .split('/')
                    .zip(&parts)
                    .all(|(own, given)| own.starts_with('{') || own == *given)
        };
        // A fixed part sorts before a brace, and wins as it does in the router.
        self.routes.iter().find(fits)
    }

    fn probe(&mut self, name: String, path: &str, body: Option<Body>) -> Option<Probe> {
        let page = name.split('?').next().unwrap();
        let least = self.roles.get(&name).or(self.roles.get(page)).copied();
        if least.is_none() {
            self.unlisted.insert(page.to_owned());
        }
        // A page is opened all the same, so that one run lists all that is missing.
        let least = least.or(body.is_none().then_some(Some(Role::Viewer)))?;
        let method = if body.is_some() {
            Method::POST
        } else {
            Method::GET
        };
        let probe = Probe {
            name,
            door: Door::Console,
            method,
            path: path.to_owned(),
            body,
            least,
        };
        self.found
            .entry(probe.name.clone())
            .or_insert(probe.clone());
        Some(probe)
    }

    /// Follows a link only if it has something new, as filters combine without end.
    fn follow(&mut self, address: &str) {
        let address = address.split('#').next().unwrap();
        // The walk must not lock its own callers out.
        let Some(route) = self
            .route_of(address)
            .filter(|_| !address.contains("walker-"))
            .cloned()
        else {
            return;
        };
        let (path, query) = address.split_once('?').unwrap_or((address, ""));
        let keys = form_urlencoded::parse(query.as_bytes()).map(|(key, value)| match &*key {
            "dialog" | "action" | "tab" | "do" => format!("{key}={value}"),
            _ => key.into_owned(),
        });
        for key in [String::new()].into_iter().chain(keys) {
            if self.seen.insert((path.to_owned(), key.clone())) {
                let name = format!("GET {route}?{key}")
                    .trim_end_matches('?')
                    .to_owned();
                let probe = self.probe(name, address, None);
                if self.ahead.back().is_none_or(|last| last.path != address) {
                    self.ahead.extend(probe);
                }
            }
        }
    }

    fn take(&mut self, mut form: Form) {
        let Some(route) = self.route_of(&form.action).cloned() else {
            return;
        };
        for (name, value) in &mut form.fields {
            let samples = &self.world.samples.fields;
            let own = form
                .dialog
                .as_ref()
                .and_then(|dialog| samples.get(&format!("{dialog}.{name}")));
            match own.or(samples.get(name)) {
                Some(sample) if form.posts && value.is_empty() => *value = text_of(sample),
                // The usual port is not this test's to connect to.
                Some(sample) if name == "port" => *value = text_of(sample),
                _ if value.is_empty() && form.required.contains(name) => *value = "spare".into(),
                _ => {}
            }
        }
        for (label, field) in &form.buttons {
            let text = serde_urlencoded::to_string(Vec::from_iter(form.fields.iter().chain(field)))
                .unwrap();
            if !form.posts {
                self.follow(&format!("{}?{text}", form.action));
                continue;
            }
            let words = label
                .split_whitespace()
                .filter(|word| !word.contains(char::is_numeric));
            let label = words.collect::<Vec<_>>().join(" ").replace('?', "");
            let dialog = form
                .dialog
                .as_ref()
                .map_or(String::new(), |id| format!("#{id}"));
            let name = format!("POST {route}{dialog} {label}");
            let is_new = !self.found.contains_key(&name);
            let body = Body {
                content_type: "application/x-www-form-urlencoded",
                text,
            };
            let probe = self.probe(name, &form.action, Some(body));
            // A preview, or what a viewer may press, may lead to more buttons.
            let is_harmless = |it: &Probe| {
                label == "Preview"
                    || (it.least == Some(Role::Viewer) && !route.starts_with("/security"))
            };
            self.ahead
                .extend(probe.filter(|it| is_new && form.dialog.is_some() && is_harmless(it)));
        }
    }

    async fn visit(&mut self, probe: Probe) {
        let mut request = self.world.request(
            Door::Console,
            probe.method,
            &probe.path,
            Some(Role::Administrator),
        );
        if let Some(Body { content_type, text }) = probe.body {
            request = request
                .header(header::CONTENT_TYPE, content_type)
                .body(text);
        }
        let response = request.send().await.unwrap();
        self.follow(header_of(&response, header::LOCATION));
        if header_of(&response, header::CONTENT_TYPE).starts_with("text/html") {
            let (links, forms) = links_and_forms(&response.text().await.unwrap());
            links.iter().for_each(|link| self.follow(link));
            forms.into_iter().for_each(|form| self.take(form));
        }
    }

    /// From the router's own answer to a method that no page takes.
    async fn methods_of(&self, route: &str) -> Vec<String> {
        let path = route.replace(['{', '}'], "");
        let request = self.world.request(
            Door::Console,
            Method::OPTIONS,
            &path,
            Some(Role::Administrator),
        );
        let response = request.send().await.unwrap();
        assert_eq!(response.status(), StatusCode::METHOD_NOT_ALLOWED, "{route}");
        let allowed = header_of(&response, header::ALLOW).split(',');
        allowed
            .filter(|it| *it != "HEAD")
            .map(str::to_owned)
            .collect()
    }
}

pub async fn probes(world: &World, faults: &mut Vec<String>) -> Vec<Probe> {
    let mut crawl = Crawl {
        world,
        routes: routes(),
        roles: roles(),
        seen: BTreeSet::new(),
        ahead: VecDeque::new(),
        found: BTreeMap::new(),
        unlisted: BTreeSet::new(),
    };
    let mut wanted = Vec::new();
    for route in crawl.routes.clone() {
        for method in crawl.methods_of(&route).await {
            if method == "GET" && !route.contains('{') {
                crawl.follow(&route);
            }
            wanted.push(format!("{method} {route}"));
        }
    }
    world
        .samples
        .unlinked
        .iter()
        .for_each(|it| crawl.follow(it));
    while let Some(probe) = crawl.ahead.pop_front() {
        crawl.visit(probe).await;
    }

    let is_reached = |wanted: &String| {
        let rests = crawl
            .found
            .keys()
            .filter_map(|name| name.strip_prefix(wanted));
        rests
            .into_iter()
            .any(|rest| rest.is_empty() || rest.starts_with([' ', '#', '?']))
    };
    for name in wanted
        .iter()
        .chain(crawl.roles.keys())
        .filter(|it| !is_reached(it))
    {
        faults.push(format!(
            "not reached, so add what shows it to samples.json: {name}"
        ));
    }
    faults.extend(
        crawl
            .unlisted
            .iter()
            .map(|name| format!("give its role in console.txt: {name}")),
    );
    crawl.found.into_values().collect()
}
