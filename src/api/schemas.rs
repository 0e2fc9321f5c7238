//! The document's named schemas.

use std::{any::type_name, collections::BTreeMap};

use serde_json::{Map, Value, json};
use utoipa::{
    ToSchema,
    openapi::{RefOr, Schema},
};

const FOLDER: &str = "#/components/schemas/";

#[derive(Default)]
pub struct Schemas(pub BTreeMap<String, Value>);

pub fn reference(name: &str) -> Value {
    json!({"$ref": format!("{FOLDER}{name}")})
}

impl Schemas {
    /// The type's own schema. Those that it refers to are kept by name.
    pub fn in_place<T: ToSchema>(&mut self) -> Value {
        self.collect(T::schemas, T::schema())
    }

    /// A reference to the type's schema, unless it is generic and so has no one name.
    pub fn named<T: ToSchema>(&mut self) -> Value {
        let schema = self.in_place::<T>();
        if type_name::<T>().contains('<') {
            return schema;
        }
        self.keep(T::name().into_owned(), schema);
        reference(&T::name())
    }

    fn collect(
        &mut self,
        parts: fn(&mut Vec<(String, RefOr<Schema>)>),
        own: RefOr<Schema>,
    ) -> Value {
        let mut found = Vec::new();
        parts(&mut found);
        for (name, schema) in found {
            self.keep(name, json!(schema));
        }
        json!(own)
    }

    fn keep(&mut self, name: String, schema: Value) {
        let kept = self.0.entry(name.clone()).or_insert(schema.clone());
        debug_assert!(*kept == schema, "two types in the API are named {name}");
    }

    /// Refers to named schemas where a generic type has copied them, and merges flattened fields.
    pub fn tidied(&self, schema: &Value) -> Value {
        let inner = |part: &Value| {
            let is_copy = |it: &(_, &Value)| {
                (part["type"] == "object" || part["allOf"].is_array()) && it.1 == part
            };
            match self.0.iter().find(is_copy) {
                Some((name, _)) => reference(name),
                None => self.tidied(part),
            }
        };
        match schema {
            Value::Array(parts) => parts.iter().map(inner).collect(),
            // Utoipa calls an unsigned number `int32`, which has half of its range.
            Value::Object(_) if schema["format"] == "int32" && schema["minimum"].is_number() => {
                let mut unsigned = schema.clone();
                unsigned["format"] = "uint32".into();
                unsigned
            }
            Value::Object(keywords) => match self.merged(keywords) {
                Some(merged) => self.tidied(&merged),
                None => keywords.iter().map(|(key, it)| (key, inner(it))).collect(),
            },
            other => other.clone(),
        }
    }

    /// A flattened field comes as `allOf`, whose parts would refuse each other's fields.
    fn merged(&self, keywords: &Map<String, Value>) -> Option<Value> {
        let (mut properties, mut required) = (Map::new(), Vec::new());
        let mut whole = keywords.clone();
        for part in whole.remove("allOf")?.as_array()? {
            let optional = without_null(part);
            let fields = self.resolved(optional.unwrap_or(part));
            let fields = self.merged(fields.as_object()?).unwrap_or(fields.clone());
            if fields["type"] != "object" {
                return None;
            }
            properties.extend(
                fields["properties"]
                    .as_object()
                    .cloned()
                    .unwrap_or_default(),
            );
            if let (None, Some(names)) = (optional, fields["required"].as_array()) {
                required.extend(names.iter().cloned());
            }
        }
        whole.insert("type".into(), "object".into());
        whole.insert("properties".into(), properties.into());
        if !required.is_empty() {
            whole.insert("required".into(), required.into());
        }
        Some(whole.into())
    }

    fn resolved<'a>(&'a self, schema: &'a Value) -> &'a Value {
        let name = schema["$ref"]
            .as_str()
            .and_then(|it| it.strip_prefix(FOLDER));
        name.and_then(|name| self.0.get(name)).unwrap_or(schema)
    }
}

/// The `T` of an `Option<T>` that is written as `oneOf`.
pub fn without_null(schema: &Value) -> Option<&Value> {
    match schema["oneOf"].as_array()?.as_slice() {
        [null, other] | [other, null] if null["type"] == "null" => Some(other),
        _ => None,
    }
}
