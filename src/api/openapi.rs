//! The OpenAPI document, made from the route table.

use axum::http::header;
use serde_json::{Map, Value, json};

use super::{
    ProblemDetails,
    operation::{JSON, Operation},
    reply::{Download, JsonFile, JsonSchema},
    schemas::{Schemas, reference, without_null},
    table::{Route, Routes, routes},
};

pub fn routes() -> Routes {
    routes! { "Descriptions":
        GET "/openapi.json" Anyone document "Get this document";
        GET "/workflow.schema.json" Anyone workflow_schema "Get the JSON Schema of workflow files";
    }
}

async fn document() -> Download<JsonFile> {
    // Made on first use, so that it costs the server's start nothing.
    static TEXT: std::sync::LazyLock<String> =
        std::sync::LazyLock::new(|| document_of(&super::all()).to_string());
    Download::new(([(header::CONTENT_TYPE, JSON)], TEXT.as_str()))
}

async fn workflow_schema() -> Download<JsonSchema> {
    Download::new((
        [(header::CONTENT_TYPE, "application/schema+json")],
        definition::SCHEMA,
    ))
}

/// A status, its name among the document's responses, and what it means.
const PROBLEMS: [(u16, &str, &str); 8] = [
    (
        400,
        "Invalid",
        "The body, the query or a workflow file is wrong. `errors` says where.",
    ),
    (
        401,
        "Unauthenticated",
        "The token is missing, unknown, expired or revoked.",
    ),
    (403, "Forbidden", "The caller's role is too low."),
    (404, "NotFound", "There is no such thing."),
    (409, "Refused", "It is not allowed in the present state."),
    (413, "TooLarge", "The body is over the limit."),
    (
        503,
        "Unavailable",
        "The store cannot be reached, or the server is shutting down.",
    ),
    (
        0,
        "Problem",
        "Another problem, such as 502 when a source, a target or the mail server fails.",
    ),
];

fn document_of(table: &Routes) -> Value {
    let mut schemas = Schemas::default();
    let problem = schemas.named::<ProblemDetails>();
    // A schema must be known before any copy of it can become a reference.
    for route in &table.0 {
        described(route, &mut schemas);
    }
    let (mut paths, mut tags) = (json!({}), Vec::new());
    for route in &table.0 {
        let entry = &route.entry;
        paths[entry.path][entry.method.as_str().to_lowercase()] = operation_of(route, &mut schemas);
        let tag = json!({"name": entry.tag});
        if !tags.contains(&tag) {
            tags.push(tag);
        }
    }
    let response = |(_, name, meaning): (u16, &str, &str)| {
        let content = json!({"application/problem+json": {"schema": problem}});
        (
            name.to_owned(),
            json!({"description": meaning, "content": content}),
        )
    };
    let named = schemas
        .0
        .iter()
        .map(|(name, it)| (name, schemas.tidied(it)));
    json!({
        "openapi": "3.1.0",
        "info": {
            "title": "Reprise",
            "version": env!("CARGO_PKG_VERSION"),
            "description": env!("CARGO_PKG_DESCRIPTION"),
            "license": {"name": "Apache-2.0", "identifier": "Apache-2.0"},
        },
        // The folder that the document is in, so that any host and base path will do.
        "servers": [{"url": "."}],
        "tags": tags,
        "paths": paths,
        "components": {
            "schemas": named.collect::<Value>(),
            "responses": Map::from_iter(PROBLEMS.map(response)),
            "securitySchemes": {"token": {
                "type": "http",
                "scheme": "bearer",
                "description": "From `reprise token create`. Each role may do all that the ones \
                    before it may: viewer, operator, deployer, administrator.",
            }},
        },
    })
}

fn described<'a>(route: &Route, schemas: &'a mut Schemas) -> Operation<'a> {
    let mut operation = Operation {
        schemas,
        segments: "",
        query: None,
        headers: Vec::new(),
        body: None,
        reply: None,
    };
    (route.describe)(&mut operation);
    operation
}

fn operation_of(route: &Route, schemas: &mut Schemas) -> Value {
    let Operation {
        schemas,
        segments,
        query,
        headers,
        body,
        reply,
    } = described(route, schemas);
    let entry = &route.entry;
    let mut parameters = in_path(entry.path, segments, schemas);
    parameters.extend(query.iter().flat_map(|it| in_query(&schemas.tidied(it))));
    parameters.extend(headers);
    let content = |(media_type, schema): &(&str, Value)| json!({*media_type: {"schema": schemas.tidied(schema)}});

    let mut responses = match &reply {
        Some(reply) => json!({"200": {"description": "Done.", "content": content(reply)}}),
        None => json!({"204": {"description": "Done."}}),
    };
    let can_occur = |status| match status {
        400 => query.is_some() || body.is_some(),
        401 | 503 => entry.role.is_some(),
        403 => entry.role > Some(model::Role::Viewer),
        404 => !segments.is_empty(),
        409 => !entry.method.is_safe(),
        413 => body.is_some(),
        _ => true,
    };
    for (status, name, _) in PROBLEMS.into_iter().filter(|it| can_occur(it.0)) {
        let key = if status == 0 {
            "default".to_owned()
        } else {
            status.to_string()
        };
        responses[key] = json!({"$ref": format!("#/components/responses/{name}")});
    }

    let needs = match entry.role {
        Some(role) => format!("It needs the role {role}."),
        None => "It needs no token.".to_owned(),
    };
    let mut operation = json!({
        "operationId": route.name.trim_start_matches("reprise::api::").replace("::", "_"),
        "tags": [entry.tag],
        "summary": entry.summary,
        "description": format!("{needs} {}", entry.description).trim_end(),
        "security": Vec::from_iter(entry.role.map(|role| json!({"token": [role]}))),
        "parameters": parameters,
        "responses": responses,
    });
    if let Some(body @ (media_type, schema)) = &body {
        // An empty body stands for an empty object.
        let required = *media_type != JSON || schemas.tidied(schema)["required"].is_array();
        operation["requestBody"] = json!({"required": required, "content": content(body)});
    }
    operation
}

fn in_path(path: &str, segments: &str, schemas: &Schemas) -> Vec<Value> {
    let names = path
        .split('/')
        .filter_map(|it| it.strip_prefix('{')?.strip_suffix('}'));
    let mut types = segments.trim_matches(['(', ')']).split(", ");
    let parameter = |name| {
        let schema = match types.next().and_then(|it| it.rsplit("::").next()) {
            Some("u32" | "u64") => json!({"type": "integer", "minimum": 0}),
            Some("i64") => json!({"type": "integer"}),
            Some(named) if schemas.0.contains_key(named) => reference(named),
            _ => json!({"type": "string"}),
        };
        json!({"name": name, "in": "path", "required": true, "schema": schema})
    };
    names.map(parameter).collect()
}

fn in_query(query: &Value) -> Vec<Value> {
    let parameter = |(name, field): (&String, &Value)| {
        // A query has no null: the key is left out.
        let mut schema = without_null(field).unwrap_or(field).clone();
        if let Some(first) = schema["type"].get(0) {
            schema["type"] = first.clone();
        }
        if name == "limit" {
            (schema["minimum"], schema["maximum"]) = (1.into(), model::MAX_PAGE_SIZE.into());
        }
        let required = query["required"]
            .as_array()
            .is_some_and(|it| it.contains(&json!(name)));
        let mut parameter = json!({"name": name, "in": "query", "required": required});
        if let Some(keywords) = schema.as_object_mut() {
            keywords.retain(|_, value| !value.is_null());
            if let Some(description) = keywords.remove("description") {
                parameter["description"] = description;
            }
        }
        parameter["schema"] = schema;
        parameter
    };
    query["properties"]
        .as_object()
        .into_iter()
        .flatten()
        .map(parameter)
        .collect()
}
