//! Sends a file as it is made, for the console and the API alike.

use std::sync::Arc;

use axum::{
    body::Body,
    http::header,
    response::{IntoResponse, Response},
};
use futures_util::{StreamExt, stream};
use model::{Caller, Error, FileInParts, Result, Service};

pub async fn stream_file(
    service: Arc<dyn Service>,
    caller: Caller,
    mut file: Box<dyn FileInParts>,
) -> Result<Response> {
    // The first part comes before the headers, so that a failure is an error and not a short file.
    let first = file.next_part(&*service, &caller).await?;
    let disposition = format!("attachment; filename=\"{}\"", file.name());
    let headers = [
        (header::CONTENT_TYPE, file.content_type().to_owned()),
        (header::CONTENT_DISPOSITION, disposition),
    ];
    let rest = stream::try_unfold(
        (file, service, caller),
        |(mut file, service, caller)| async {
            let part = file.next_part(&*service, &caller).await?;
            Ok::<_, Error>(part.map(|part| (part, (file, service, caller))))
        },
    );
    let body = Body::from_stream(stream::iter(first.map(Ok)).chain(rest));
    Ok((headers, body).into_response())
}
