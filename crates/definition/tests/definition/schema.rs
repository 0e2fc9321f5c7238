//! The JSON Schema against the parser, which lists a map's keys when it is given something else.

use std::collections::BTreeSet;

use definition::Value;
use serde_json::json;

use crate::problems;

/// Each map of the schema that has fixed keys, with the path of keys and `[]` that leads to it.
fn maps<'a>(
    root: &'a Value,
    node: &'a Value,
    path: &[&'a str],
    found: &mut Vec<(Vec<&'a str>, &'a Value)>,
) {
    if let Some(reference) = node["$ref"].as_str() {
        return maps(root, root.pointer(&reference[1..]).unwrap(), path, found);
    }
    let mut visit = |node: &'a Value, step: &[&'a str]| {
        if node.is_object() {
            maps(root, node, &[path, step].concat(), found);
        }
    };
    let choices = ["allOf", "anyOf"]
        .iter()
        .filter_map(|key| node[key].as_array());
    choices.flatten().for_each(|choice| visit(choice, &[]));
    visit(&node["items"], &["[]"]);
    visit(&node["additionalProperties"], &["ANY"]);
    for (key, value) in node["properties"].as_object().into_iter().flatten() {
        visit(value, &[key]);
    }
    if node["properties"].is_object() {
        found.push((path.to_vec(), node));
    }
}

/// A document that has a list at `path`, and what the parser needs to get that far.
fn with_list_at(path: &[&str]) -> Value {
    let wrap = |inner: Value, step: &&str| match *step {
        "[]" => json!([inner]),
        "env" => json!({ "env": inner, "command": "x" }),
        "changes" => json!({ "changes": inner, "connection": "c" }),
        key => json!({ key: inner }),
    };
    path.iter().rev().fold(json!(["no map"]), wrap)
}

#[test]
fn schema_has_exactly_the_keys_that_the_parser_has_and_describes_each() {
    let schema: Value = serde_json::from_str(definition::SCHEMA).unwrap();
    let mut found = Vec::new();
    maps(&schema, &schema, &[], &mut found);
    assert!(found.len() > 20);
    for (path, map) in found {
        let problems = problems(&with_list_at(&path).to_string());
        let lists = problems
            .iter()
            .filter_map(|it| it.message.strip_prefix("Expected the keys of "));
        let lists: Vec<_> = lists.map(|it| it.rsplit_once(": ").unwrap().1).collect();
        assert_eq!(lists.len(), 1, "{path:?}: {problems:?}");
        let known: BTreeSet<_> = lists[0].split('`').skip(1).step_by(2).collect();
        let properties = map["properties"].as_object().unwrap();
        assert_eq!(
            known,
            properties.keys().map(String::as_str).collect(),
            "{path:?}"
        );
        assert_eq!(map["additionalProperties"], false, "{path:?}");
        for (key, value) in properties {
            let target = value["$ref"]
                .as_str()
                .and_then(|it| schema.pointer(&it[1..]));
            assert!(
                target.unwrap_or(value)["description"].is_string(),
                "{path:?} {key}"
            );
        }
    }
}
