//! Reads the parts of a request. Every refusal is a problem that names its field.

use std::{marker::PhantomData, sync::Arc};

use axum::{
    body::Bytes,
    extract::{self, DefaultBodyLimit, FromRequest, FromRequestParts, Request},
    http::{StatusCode, header, request::Parts},
};
use model::{Caller, Error, ErrorKind, IfUsed, InstanceId, Secret, Service};
use serde::{Deserialize, de::DeserializeOwned};
use serde_json::{Map, Value};

use super::ProblemDetails;

/// The largest body is a workflow file.
pub const MAX_BODY_BYTES: usize = definition::MAX_FILE_BYTES;
pub const MAX_DEPLOY_BYTES: usize = 64 * 1024 * 1024;

/// The service, and whom the bearer token stands for. Cookies count for nothing here.
pub struct Call {
    pub service: Arc<dyn Service>,
    pub caller: Caller,
}

impl FromRequestParts<Arc<dyn Service>> for Call {
    type Rejection = ProblemDetails;

    async fn from_request_parts(
        parts: &mut Parts,
        service: &Arc<dyn Service>,
    ) -> Result<Self, ProblemDetails> {
        let credentials = parts
            .headers
            .get(header::AUTHORIZATION)
            .and_then(|value| value.to_str().ok()?.split_once(' '));
        let Some((_, token)) =
            credentials.filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer"))
        else {
            let message =
                "Send `Authorization: Bearer TOKEN`. Make a token with `reprise token create`.";
            return Err(Error::new(ErrorKind::Unauthenticated, message).into());
        };
        let caller = service.authenticate(&Secret::new(token.trim())).await?;
        Ok(Self {
            service: service.clone(),
            caller,
        })
    }
}

pub struct Path<T>(pub T);

impl<S: Send + Sync, T: DeserializeOwned + Send> FromRequestParts<S> for Path<T> {
    type Rejection = ProblemDetails;

    async fn from_request_parts(parts: &mut Parts, state: &S) -> Result<Self, ProblemDetails> {
        match extract::Path::from_request_parts(parts, state).await {
            Ok(extract::Path(value)) => Ok(Self(value)),
            Err(rejection) => Err(ProblemDetails::new(
                StatusCode::NOT_FOUND,
                rejection.body_text(),
            )),
        }
    }
}

pub type Id = Path<InstanceId>;

pub struct Query<T>(pub T);

impl<S: Send + Sync, T: DeserializeOwned> FromRequestParts<S> for Query<T> {
    type Rejection = ProblemDetails;

    /// A key with no value is as good as left out.
    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self, ProblemDetails> {
        let pairs = url::form_urlencoded::parse(parts.uri.query().unwrap_or_default().as_bytes());
        let given = pairs.filter(|(_, value)| !value.is_empty());
        let query = url::form_urlencoded::Serializer::new(String::new())
            .extend_pairs(given)
            .finish();
        let fields =
            serde_urlencoded::Deserializer::new(url::form_urlencoded::parse(query.as_bytes()));
        Ok(Self(
            serde_path_to_error::deserialize(fields).map_err(invalid)?,
        ))
    }
}

/// The query of a delete.
#[derive(Deserialize, utoipa::ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Force {
    /// Deletes it even if a deployed workflow uses it.
    #[serde(default)]
    force: bool,
}

impl From<Force> for IfUsed {
    fn from(Force { force }: Force) -> Self {
        if force { Self::Delete } else { Self::Refuse }
    }
}

#[derive(Deserialize, utoipa::ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Nothing {}

pub struct Body(pub Bytes);

impl<S: Send + Sync> FromRequest<S> for Body {
    type Rejection = ProblemDetails;

    async fn from_request(request: Request, state: &S) -> Result<Self, ProblemDetails> {
        let over = || {
            format!(
                "The body is over the limit of {} KiB.",
                MAX_BODY_BYTES >> 10
            )
        };
        bytes_of(request, state, over).await.map(Self)
    }
}

pub async fn bytes_of<S: Send + Sync>(
    request: Request,
    state: &S,
    over: fn() -> String,
) -> Result<Bytes, ProblemDetails> {
    let bytes = Bytes::from_request(request, state).await;
    bytes.map_err(|rejection| match rejection.status() {
        status @ StatusCode::PAYLOAD_TOO_LARGE => ProblemDetails::new(status, over()),
        status => ProblemDetails::new(status, rejection.body_text()),
    })
}

/// A JSON object, read as `T`. An empty body is an empty object.
pub struct Json<T>(pub T);

impl<S: Send + Sync, T: DeserializeOwned> FromRequest<S> for Json<T> {
    type Rejection = ProblemDetails;

    async fn from_request(request: Request, state: &S) -> Result<Self, ProblemDetails> {
        Ok(Self(
            Fields::<T>::from_request(request, state).await?.read()?,
        ))
    }
}

/// As [`Json`], for a body that holds many workflows.
pub struct Large<T>(pub T);

impl<S: Send + Sync, T: DeserializeOwned> FromRequest<S> for Large<T> {
    type Rejection = ProblemDetails;

    async fn from_request(mut request: Request, state: &S) -> Result<Self, ProblemDetails> {
        DefaultBodyLimit::max(MAX_DEPLOY_BYTES).apply(&mut request);
        let bytes = bytes_of(request, state, over_the_limit).await?;
        Ok(Self(Fields::parse(&bytes)?.read()?))
    }
}

pub fn over_the_limit() -> String {
    let limit = MAX_DEPLOY_BYTES >> 20;
    format!("The deploy is over the limit of {limit} MiB. Deploy its folders one by one.")
}

/// A JSON object that the handler reads in parts. The document shows it as `Shape`.
pub struct Fields<Shape>(pub Map<String, Value>, pub PhantomData<fn() -> Shape>);

impl<S: Send + Sync, Shape> FromRequest<S> for Fields<Shape> {
    type Rejection = ProblemDetails;

    async fn from_request(request: Request, state: &S) -> Result<Self, ProblemDetails> {
        let Body(bytes) = Body::from_request(request, state).await?;
        Ok(Self(Fields::parse(&bytes)?.0, PhantomData))
    }
}

impl Fields<()> {
    pub fn of(fields: Map<String, Value>) -> Self {
        Self(fields, PhantomData)
    }

    fn parse(bytes: &[u8]) -> Result<Self, ProblemDetails> {
        if bytes.trim_ascii().is_empty() {
            return Ok(Self::of(Map::new()));
        }
        let not_json = |detail| ProblemDetails::new(StatusCode::BAD_REQUEST, detail);
        match serde_json::from_slice(bytes) {
            Ok(Value::Object(fields)) => Ok(Self::of(fields)),
            Ok(_) => Err(not_json("The body must be a JSON object.".to_owned())),
            Err(error) => Err(not_json(format!("The body is not JSON: {error}."))),
        }
    }
}

impl<Shape> Fields<Shape> {
    pub fn read<T: DeserializeOwned>(self) -> Result<T, Error> {
        serde_path_to_error::deserialize(Value::Object(self.0)).map_err(invalid)
    }

    /// Takes out one field that the rest's type does not know.
    pub fn take<T: DeserializeOwned + Default>(&mut self, name: &str) -> Result<T, Error> {
        let value = self.0.remove(name).filter(|value| !value.is_null());
        value.map_or(Ok(T::default()), |value| {
            serde_json::from_value(value).map_err(|error| Error::in_field(name, error.to_string()))
        })
    }
}

fn invalid<E: std::fmt::Display>(error: serde_path_to_error::Error<E>) -> Error {
    let message = error.inner().to_string();
    // Serde would quote a secret of the wrong type.
    let message = if message.starts_with("invalid type") && message.ends_with("expected a string") {
        "Give it as text, in quotes.".to_owned()
    } else {
        message
            .replace("u32", "a whole number, 0 or more")
            .replace("u64", "a whole number, 0 or more")
            .replace("a sequence", "a list, in square brackets")
            .replace("u16", "a number up to 65535")
    };
    match error.path().iter().next() {
        Some(_) => Error::in_field(error.path().to_string(), message),
        None => Error::new(ErrorKind::Invalid, message),
    }
}
