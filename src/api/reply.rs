//! What handlers give back.

use std::marker::PhantomData;

use axum::response::{IntoResponse, NoContent, Response};
use serde::{Deserialize, Serialize};
use utoipa::{
    PartialSchema, ToSchema,
    openapi::{RefOr, Schema, schema::AnyOfBuilder},
};

use super::ProblemDetails;

pub type Answer<T> = Result<axum::Json<T>, ProblemDetails>;
pub type Done = Result<NoContent, ProblemDetails>;

pub fn answer<T>(outcome: model::Result<T>) -> Answer<T> {
    Ok(axum::Json(outcome?))
}

/// A list that has no pages.
#[derive(Serialize, Deserialize, ToSchema)]
pub struct Items<T> {
    // Utoipa would refer to a generic argument, and not add its schema.
    #[schema(inline)]
    pub items: Vec<T>,
}

pub fn list<T>(outcome: model::Result<Vec<T>>) -> Answer<Items<T>> {
    answer(outcome.map(|items| Items { items }))
}

#[derive(Serialize)]
#[serde(untagged)]
pub enum Either<A, B> {
    Left(A),
    Right(B),
}

/// The derived `oneOf` would refuse a reply that fits both.
impl<A: ToSchema, B: ToSchema> PartialSchema for Either<A, B> {
    fn schema() -> RefOr<Schema> {
        let either = AnyOfBuilder::new().item(A::schema()).item(B::schema());
        RefOr::T(Schema::AnyOf(either.build()))
    }
}

impl<A: ToSchema, B: ToSchema> ToSchema for Either<A, B> {
    fn schemas(schemas: &mut Vec<(String, RefOr<Schema>)>) {
        A::schemas(schemas);
        B::schemas(schemas);
    }
}

/// A reply that is a file or a stream. The response sets its own headers.
pub struct Download<M>(Response, PhantomData<M>);

impl<M> Download<M> {
    pub fn new(response: impl IntoResponse) -> Self {
        Self(response.into_response(), PhantomData)
    }
}

impl<M> IntoResponse for Download<M> {
    fn into_response(self) -> Response {
        self.0
    }
}

pub trait Media {
    const TYPE: &str;
}

macro_rules! media {
    ($($name:ident = $media_type:literal),+ $(,)?) => {$(
        pub enum $name {}

        impl Media for $name {
            const TYPE: &str = $media_type;
        }
    )+};
}

media! {
    Csv = "text/csv",
    JsonFile = "application/json",
    JsonSchema = "application/schema+json",
    Zip = "application/zip",
}
