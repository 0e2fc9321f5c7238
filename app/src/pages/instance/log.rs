//! An attempt's log. Pages show its end, and the whole is a download of any size.

use axum::{
    body::Body,
    extract::{Path, Query},
    http::header::CONTENT_TYPE,
    response::{IntoResponse, Response},
};
use futures_util::{StreamExt, stream};
use leptos::prelude::*;
use model::{
    AttemptState, AttemptView, InstanceId, InstanceState, InstanceView, LogChunk, LogRequest,
    Result, counted,
};
use serde::Deserialize;

use super::{Selection, parse_id};
use crate::web::{
    context::{caller, service},
    failure::Failed,
    link::Link,
};

const SUMMARY_BYTES: u64 = 4 << 10;
const OPEN_BYTES: u64 = 64 << 10;
const DOWNLOAD_CHUNK_BYTES: u64 = 1 << 20;

/// The end of one attempt's log.
pub struct Log {
    request: LogRequest,
    tail: LogChunk,
}

impl Log {
    async fn read(instance: InstanceId, attempt: &AttemptView, max_bytes: u64) -> Result<Self> {
        let request = LogRequest {
            instance,
            task: attempt.task.clone(),
            attempt: attempt.attempt,
            from: None,
            max_bytes,
        };
        let tail = service().log(&caller(), request.clone()).await?;
        Ok(Self { request, tail })
    }

    pub fn is_of(&self, attempt: &AttemptView) -> bool {
        self.request.task == attempt.task && self.request.attempt == attempt.attempt
    }

    pub fn view(&self, class: &'static str) -> AnyView {
        let LogRequest {
            instance,
            task,
            attempt,
            ..
        } = &self.request;
        if self.tail.is_cleaned {
            return view! { <p class="muted">{LogChunk::CLEANED}</p> }.into_any();
        }
        if self.tail.size == 0 {
            return view! { <p class="muted">"This attempt has logged nothing."</p> }.into_any();
        }
        let extent = if self.tail.start > 0 {
            "End of the log"
        } else {
            "Log"
        };
        let whole = Link::whole_log(*instance)
            .with("task", task)
            .with("attempt", attempt);
        view! {
            <figure id=format!("{class}-{task}-{attempt}") class=format!("log {class}")>
                <figcaption>
                    <span>{format!("{extent} of {task} #{attempt}")}</span>
                    <a href=whole.href() title=counted(self.tail.size, "byte")>"Whole log"</a>
                </figcaption>
                <div data-log tabindex="0"><pre>{self.tail.text.trim_end().to_owned()}</pre></div>
            </figure>
        }
        .into_any()
    }
}

/// The log of the attempt that the instance's state is about, if it logged anything.
pub async fn tail_in_summary(instance: &InstanceView) -> Result<Option<Log>> {
    let is_handler = |attempt: &AttemptView| {
        let mut handlers = instance.tasks.iter().filter(|task| task.on_failure);
        handlers.any(|task| task.name == attempt.task)
    };
    let telling_state = match instance.state {
        InstanceState::Queued | InstanceState::Completed => return Ok(None),
        InstanceState::Running => Some(AttemptState::Running),
        InstanceState::Failed => Some(AttemptState::Failed),
        _ => None,
    };
    let telling = instance.attempts.iter().rfind(|attempt| {
        let tells = telling_state.map_or(!attempt.state.is_finished(), |it| it == attempt.state);
        tells && !is_handler(attempt)
    });
    let Some(attempt) = telling else {
        return Ok(None);
    };
    let log = Log::read(instance.id, attempt, SUMMARY_BYTES).await?;
    Ok(Some(log).filter(|log| log.tail.size > 0 || log.tail.is_cleaned))
}

pub async fn selected(instance: &InstanceView, selection: &Selection) -> Result<Option<Log>> {
    let is_selected = |attempt: &&AttemptView| {
        selection.log.as_ref() == Some(&attempt.task) && selection.attempt == Some(attempt.attempt)
    };
    match instance.attempts.iter().find(is_selected) {
        Some(attempt) => Log::read(instance.id, attempt, OPEN_BYTES).await.map(Some),
        None => Ok(None),
    }
}

#[derive(Deserialize)]
pub struct WhichLog {
    task: String,
    attempt: u32,
}

/// Streams the log as plain text, as far as it had come when it was asked for.
pub async fn whole_log(
    Path(id): Path<String>,
    Query(which): Query<WhichLog>,
) -> Result<Response, Failed> {
    let (service, caller, instance) = (service(), caller(), parse_id(&id)?);
    let read = move |from: u64| {
        let (service, caller) = (service.clone(), caller.clone());
        let request = LogRequest {
            instance,
            task: which.task.clone(),
            attempt: which.attempt,
            from: Some(from),
            max_bytes: DOWNLOAD_CHUNK_BYTES,
        };
        async move { service.log(&caller, request).await }
    };
    let LogChunk {
        text, end, size, ..
    } = read(0).await?;
    let rest = stream::try_unfold(end, move |from| {
        let next = read(from);
        async move {
            let chunk = next.await?;
            Ok((from < size && chunk.end > from).then_some((chunk.text, chunk.end)))
        }
    });
    let chunks = stream::iter([Result::<String>::Ok(text)]).chain(rest);
    Ok((
        [(CONTENT_TYPE, "text/plain; charset=utf-8")],
        Body::from_stream(chunks),
    )
        .into_response())
}
