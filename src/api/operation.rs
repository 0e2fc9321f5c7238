//! What a handler's own types say about its requests and replies.

use std::any::type_name;

use axum::response::NoContent;
use serde_json::{Value, json};
use utoipa::ToSchema;

use super::{
    ProblemDetails,
    extract::{Body, Call, Fields, Json, Large, Path, Query},
    reply::{Download, Media},
    schemas::Schemas,
};

pub const JSON: &str = "application/json";

pub struct Operation<'a> {
    pub schemas: &'a mut Schemas,
    /// The name of the path's type, such as `(InstanceId, String)` with its modules.
    pub segments: &'static str,
    /// An object, with a property for each key.
    pub query: Option<Value>,
    pub headers: Vec<Value>,
    /// A media type and a schema.
    pub body: Option<(&'static str, Value)>,
    pub reply: Option<(&'static str, Value)>,
}

pub trait Describe {
    fn describe(_: &mut Operation) {}
}

impl Describe for Call {}
impl Describe for NoContent {}

impl<T> Describe for Path<T> {
    fn describe(operation: &mut Operation) {
        operation.segments = type_name::<T>();
    }
}

impl<T: ToSchema> Describe for Query<T> {
    fn describe(operation: &mut Operation) {
        operation.query = Some(operation.schemas.in_place::<T>());
    }
}

impl<T: ToSchema> Describe for Fields<T> {
    fn describe(operation: &mut Operation) {
        operation.body = Some((JSON, operation.schemas.in_place::<T>()));
    }
}

impl<T: ToSchema> Describe for Json<T> {
    fn describe(operation: &mut Operation) {
        Fields::<T>::describe(operation);
    }
}

impl<T: ToSchema> Describe for Large<T> {
    fn describe(operation: &mut Operation) {
        Fields::<T>::describe(operation);
    }
}

impl Describe for Body {
    fn describe(operation: &mut Operation) {
        operation.body = Some(("text/plain", json!({"type": "string"})));
    }
}

impl<T: Describe> Describe for Result<T, ProblemDetails> {
    fn describe(operation: &mut Operation) {
        T::describe(operation);
    }
}

impl<T: ToSchema> Describe for axum::Json<T> {
    fn describe(operation: &mut Operation) {
        operation.reply = Some((JSON, operation.schemas.named::<T>()));
    }
}

impl<M: Media> Describe for Download<M> {
    fn describe(operation: &mut Operation) {
        operation.reply = Some((M::TYPE, json!({})));
    }
}
