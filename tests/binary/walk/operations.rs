//! A request for each operation in the OpenAPI document.

use model::Role;
use reqwest::Method;
use serde_json::{Value, json};

use super::{
    Body, Door, Probe,
    world::{World, text_of},
};

pub fn probes(world: &World, document: &Value) -> Vec<Probe> {
    let mut probes = vec![Probe {
        name: "metrics".into(),
        door: Door::Api,
        method: Method::GET,
        path: "/metrics".into(),
        body: None,
        least: Some(Role::Viewer),
    }];
    for (route, methods) in document["paths"].as_object().unwrap() {
        for (method, operation) in methods.as_object().unwrap() {
            probes.push(probe_of(world, route, method, operation));
        }
    }
    for (name, body, role) in &world.samples.variants {
        let usual = probes.iter().find(|it| it.name == *name).expect(name);
        probes.insert(
            0,
            Probe {
                body: Some(body_of(body)),
                least: Some(*role),
                ..usual.clone()
            },
        );
    }
    probes
}

fn probe_of(world: &World, route: &str, method: &str, operation: &Value) -> Probe {
    let samples = &world.samples;
    let name = text_of(&operation["operationId"]);
    let field = |name: &str| samples.fields.get(name).cloned().unwrap_or("spare".into());

    let known = samples
        .paths
        .iter()
        .rfind(|(start, _)| route.starts_with(*start));
    let mut path = known.map_or(route.to_owned(), |(start, path)| {
        route.replacen(start, path, 1)
    });
    let mut query = Vec::new();
    for parameter in operation["parameters"].as_array().unwrap() {
        let name = parameter["name"].as_str().unwrap();
        path = path.replace(&format!("{{{name}}}"), &text_of(&field(name)));
        if parameter["in"] == "query" && parameter["required"] == true {
            query.push((name, text_of(&field(name))));
        }
    }
    let body = operation.get("requestBody").map(|body| {
        let required = body["content"]["application/json"]["schema"]["required"].as_array();
        let required = required.into_iter().flatten().map(text_of);
        let guessed = required.map(|name| (name.clone(), field(&name))).collect();
        body_of(samples.bodies.get(&name).unwrap_or(&guessed))
    });
    let role = &operation["security"][0]["token"][0];
    Probe {
        name,
        door: Door::Api,
        method: method.to_uppercase().parse().unwrap(),
        path: format!(
            "/api/v1{path}?{}",
            serde_urlencoded::to_string(query).unwrap()
        ),
        body,
        least: serde_json::from_value(json!(role)).unwrap(),
    }
}

fn body_of(sample: &Value) -> Body {
    let content_type = if sample.is_string() {
        "text/plain"
    } else {
        "application/json"
    };
    Body {
        content_type,
        text: text_of(sample),
    }
}
