//! The event log, the audit trail, an instance's bundle, and how long they are kept.

pub mod audit;
pub mod events;
pub mod retention;
mod search;

use axum::{extract::Path, response::Response};
use leptos::prelude::*;
use model::InstanceId;

use super::instance::parse_id;
use crate::web::{
    context::{caller, service},
    failure::Failed,
    file_in_parts::stream_file,
    link::Link,
};

pub async fn bundle(Path(id): Path<String>) -> Result<Response, Failed> {
    let bundle = service().bundle(&caller(), parse_id(&id)?).await?;
    Ok(stream_file(service(), caller(), bundle).await?)
}

pub fn links_of_instance(id: InstanceId) -> AnyView {
    view! {
        <div id="instance-links" class="padded actions">
            <a class="button" href=Link::instance(id).below("bundle").href() download>
                "Download everything"
            </a>
            <a class="button" href=Link::logs().with("instance", id).href()>"Show in Logs"</a>
        </div>
    }
    .into_any()
}
