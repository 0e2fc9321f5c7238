//! Keys that make a start happen once. The writer claims one with the instance's first save.

use std::fmt::{Display, Write};

use model::InstanceId;

use crate::{Result, Store};

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct StartKey(pub(crate) String);

impl StartKey {
    /// Keys are equal only if their kinds and all their parts are.
    pub fn new(kind: &str, parts: &[&dyn Display]) -> Self {
        let mut key = kind.to_owned();
        for part in parts {
            // JSON keeps the parts apart, and escapes NUL, which PostgreSQL refuses.
            let part = serde_json::Value::String(part.to_string());
            write!(key, " {part}").expect("a string takes any text");
        }
        Self(key)
    }
}

impl Store {
    pub async fn started_with(&self, key: &StartKey) -> Result<Option<InstanceId>> {
        let id = sqlx::query_scalar("SELECT instance_id FROM start_keys WHERE start_key = $1")
            .bind(&key.0)
            .fetch_optional(&self.reads)
            .await?;
        Ok(id.map(InstanceId))
    }
}
