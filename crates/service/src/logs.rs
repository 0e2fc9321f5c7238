//! Reads attempts' logs in bounded pieces.

use engine::{LogBytes, left_out_line};
use model::{Error, LogChunk, LogRequest, Result};

use crate::Reprise;

const MAX_CHUNK_BYTES: u64 = 1024 * 1024;
/// Room for the longest character, so that every read moves on.
const MIN_CHUNK_BYTES: u64 = 4;

impl Reprise {
    pub(crate) async fn read_log(&self, request: LogRequest) -> Result<LogChunk> {
        let LogRequest {
            instance,
            task,
            attempt: number,
            ..
        } = &request;
        let attempt = self.engine.store.attempt(*instance, task, *number).await?;
        let attempt = attempt.ok_or_else(|| {
            Error::not_found(format!(
                "Instance {instance} has no attempt {number} of task {task}."
            ))
        })?;
        let max_bytes = request.max_bytes.clamp(MIN_CHUNK_BYTES, MAX_CHUNK_BYTES);
        let found = self
            .engine
            .log_bytes(*instance, &attempt, request.from, max_bytes);
        let is_live = attempt.state.is_live();
        let mut chunk = as_text(found.await?, request.from, is_live);
        if chunk.size == 0 && !is_live {
            chunk.is_cleaned = self.engine.store.has_cleaned_logs(*instance).await?;
        }
        Ok(chunk)
    }
}

fn as_text(found: LogBytes, from: Option<u64>, growing: bool) -> LogChunk {
    let (mut start, size, left_out) = (found.start, found.size, found.left_out);
    let mut bytes = found.bytes.as_slice();
    let is_last = left_out > 0 || (!growing && start + bytes.len() as u64 == size);
    if from.is_none() && start > 0 {
        // A tail starts on a whole line where there is one, and else on a whole character.
        let first_end = bytes
            .iter()
            .position(|byte| *byte == b'\n')
            .filter(|end| end + 1 < bytes.len());
        let inside_character = bytes
            .iter()
            .take(3)
            .take_while(|byte| *byte & 0xC0 == 0x80)
            .count();
        let skipped = first_end.map_or(inside_character, |end| end + 1);
        bytes = &bytes[skipped..];
        start += skipped as u64;
    }
    if !is_last {
        // A character that the end cuts in two is left for the next read.
        let cut = bytes
            .utf8_chunks()
            .last()
            .map_or(0, |chunk| chunk.invalid().len());
        bytes = &bytes[..bytes.len() - cut];
    }
    let mut text = String::from_utf8_lossy(bytes).into_owned();
    if left_out > 0 {
        text += &left_out_line(left_out);
    }
    LogChunk {
        text,
        start,
        end: start + bytes.len() as u64 + left_out,
        size,
        is_cleaned: false,
    }
}
