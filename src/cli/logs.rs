//! Prints attempts' logs, each byte once.

use std::{collections::HashMap, io::Write, time::Duration};

use model::{AttemptView, ErrorKind, InstanceId, InstanceView, LogChunk, LogRequest};

use super::{
    Exit,
    client::Client,
    print::{Output, say},
    progress::Watched,
};

const CHUNK_BYTES: u64 = 1024 * 1024;
const POLL: Duration = Duration::from_millis(200);

/// How far each attempt's log has been read.
#[derive(Default)]
pub struct LogReader {
    /// By position among the instance's attempts. `None` once all of an ended attempt's is read.
    offsets: HashMap<usize, Option<u64>>,
}

impl LogReader {
    /// Hands what is new in one attempt's log to `take`.
    pub async fn read(
        &mut self,
        source: &impl Watched,
        instance: &InstanceView,
        position: usize,
        mut take: impl FnMut(LogChunk) -> anyhow::Result<()>,
    ) -> anyhow::Result<()> {
        let attempt = &instance.attempts[position];
        let offset = self.offsets.entry(position).or_insert(Some(0));
        let mut size_at_first = None;
        while let Some(from) = *offset {
            let request = LogRequest {
                instance: instance.id,
                task: attempt.task.clone(),
                attempt: attempt.attempt,
                from: Some(from),
                max_bytes: CHUNK_BYTES,
            };
            let chunk = source.log(request).await?;
            // A log that grows as fast as it is read must not keep the others waiting.
            let caught_up =
                chunk.end >= *size_at_first.get_or_insert(chunk.size) || chunk.end == chunk.start;
            *offset = (!caught_up || attempt.state.is_live()).then_some(chunk.end);
            if !chunk.text.is_empty() || chunk.is_cleaned {
                take(chunk)?;
            }
            if caught_up {
                break;
            }
        }
        Ok(())
    }
}

pub async fn logs(
    client: &Client,
    id: InstanceId,
    task: Option<&str>,
    follow: bool,
    out: Output,
) -> anyhow::Result<Exit> {
    let mut instance = client.instance(id).await?;
    if let Some(name) = task {
        let is_known = instance.tasks.iter().any(|task| task.name == name)
            || instance.attempts.iter().any(|a| a.task == name);
        anyhow::ensure!(is_known, "Instance {id} has no task \"{name}\".");
    }
    let mut printer = Printer {
        out,
        last: None,
        at_line_start: true,
    };
    let (mut reader, mut is_cleaned) = (LogReader::default(), false);
    loop {
        let round = async {
            for (position, attempt) in instance.attempts.iter().enumerate() {
                if attempt.kind.takes_time() && task.is_none_or(|name| name == attempt.task) {
                    reader
                        .read(client, &instance, position, |chunk| {
                            is_cleaned |= chunk.is_cleaned;
                            match chunk.is_cleaned {
                                true => Ok(()),
                                false => printer.print(position, attempt, &chunk),
                            }
                        })
                        .await?;
                }
            }
            if !follow || !instance.state.is_live() {
                return anyhow::Ok(None);
            }
            tokio::time::sleep(POLL).await;
            Ok(Some(client.instance(id).await?))
        };
        match round.await {
            Ok(None) => {
                if is_cleaned {
                    eprintln!("{}", LogChunk::CLEANED);
                }
                return Ok(Exit::Done);
            }
            Ok(Some(next)) => instance = next,
            // The instance outlives the server, so following does too.
            Err(error)
                if follow
                    && error
                        .downcast_ref::<model::Error>()
                        .is_some_and(|e| e.kind == ErrorKind::Unavailable) =>
            {
                tokio::time::sleep(POLL).await;
            }
            Err(error) => return Err(error),
        }
    }
}

struct Printer {
    out: Output,
    /// The attempt whose log was printed last.
    last: Option<usize>,
    at_line_start: bool,
}

impl Printer {
    fn print(
        &mut self,
        position: usize,
        attempt: &AttemptView,
        chunk: &LogChunk,
    ) -> anyhow::Result<()> {
        if self.out.json {
            let mut object = serde_json::json!(chunk);
            object["task"] = attempt.task.clone().into();
            object["attempt"] = attempt.attempt.into();
            return Ok(say(&object.to_string())?);
        }
        if self.last.replace(position) != Some(position) {
            let gap = if self.at_line_start { "" } else { "\n" };
            say(&format!(
                "{gap}==> {}, attempt {} <==",
                attempt.task, attempt.attempt
            ))?;
        }
        self.at_line_start = chunk.text.ends_with('\n');
        let mut stdout = std::io::stdout();
        stdout.write_all(chunk.text.as_bytes())?;
        Ok(stdout.flush()?)
    }
}
