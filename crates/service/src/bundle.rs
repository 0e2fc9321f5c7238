//! Everything about one instance as a zip, made a part at a time.

mod archive;
mod summary;

use std::{collections::VecDeque, sync::Arc};

use async_trait::async_trait;
use engine::Engine;
use model::{
    Caller, EventFilter, EventId, FileInParts, InstanceView, LogRequest, MAX_PAGE_SIZE, Result,
    Service,
};

use self::archive::Archive;

const LOG_PART_BYTES: u64 = 256 * 1024;

enum Step {
    Begin,
    /// From this cursor on.
    Events(Option<EventId>),
    Log(LogPart),
    End,
}

#[derive(Default)]
struct LogPart {
    /// Among the instance's attempts.
    position: usize,
    from: u64,
    /// The log's size at the first read. What it gains later is left out.
    size: Option<u64>,
    /// The start of a line, held back so that no secret is cut in two.
    open_line: String,
}

pub(crate) struct Bundle {
    engine: Arc<Engine>,
    instance: InstanceView,
    archive: Archive,
    steps: VecDeque<Step>,
}

impl Bundle {
    pub fn new(engine: Arc<Engine>, instance: InstanceView) -> Self {
        let mut steps = VecDeque::from([Step::Begin, Step::Events(None)]);
        for (position, attempt) in instance.attempts.iter().enumerate() {
            steps.extend(attempt.kind.takes_time().then(|| {
                Step::Log(LogPart {
                    position,
                    ..LogPart::default()
                })
            }));
        }
        steps.push_back(Step::End);
        Self {
            archive: Archive::new(format!("reprise-{}", instance.id), engine.clock.now()),
            engine,
            instance,
            steps,
        }
    }

    fn write_masked(&mut self, mut text: String) -> Result<()> {
        self.engine.hide_secrets(&mut text);
        self.archive.write(&text)
    }

    async fn begin(&mut self) -> Result<()> {
        let id = self.instance.id;
        let version = self.engine.stored(id).await?.instance.version;
        let source = self.engine.version(version).await?.stored.source.clone();
        let mails = self.engine.store.mails_of(id).await?;
        self.archive.begin("summary.txt")?;
        self.archive.write(&summary::of_instance(&self.instance))?;
        self.archive.begin("instance.json")?;
        self.archive
            .write(&format!("{:#}\n", serde_json::json!(self.instance)))?;
        self.archive.begin("workflow.yaml")?;
        self.write_masked(source)?;
        self.archive.begin("mails.txt")?;
        for mail in &mails {
            self.write_masked(summary::of_mail(mail))?;
        }
        self.archive.begin("events.jsonl")
    }

    async fn events(
        &mut self,
        service: &dyn Service,
        caller: &Caller,
        cursor: Option<EventId>,
    ) -> Result<()> {
        let filter = EventFilter {
            instance: Some(self.instance.id),
            limit: Some(MAX_PAGE_SIZE),
            cursor,
            ..EventFilter::default()
        };
        let page = service.event_log(caller, filter).await?;
        if page.next.is_some() {
            self.steps.push_front(Step::Events(page.next));
        }
        let lines = page
            .items
            .iter()
            .map(|it| format!("{}\n", serde_json::json!(it)));
        self.archive.write(&lines.collect::<String>())
    }

    async fn log(
        &mut self,
        service: &dyn Service,
        caller: &Caller,
        mut part: LogPart,
    ) -> Result<()> {
        let attempt = &self.instance.attempts[part.position];
        if part.size.is_none() {
            self.archive
                .begin(&format!("logs/{}.{}.log", attempt.task, attempt.attempt))?;
        }
        let request = LogRequest {
            instance: self.instance.id,
            task: attempt.task.clone(),
            attempt: attempt.attempt,
            from: Some(part.from),
            max_bytes: LOG_PART_BYTES,
        };
        let mut text = std::mem::take(&mut part.open_line);
        match service.log(caller, request).await {
            // The rest is still worth having, most of all when a node is down.
            Err(error) => text += &format!("\n[The rest of this log cannot be read. {error}]\n"),
            Ok(chunk) if chunk.is_cleaned => text += &format!("[{}]\n", model::LogChunk::CLEANED),
            Ok(chunk) => {
                text += &chunk.text;
                if chunk.start < chunk.end && chunk.end < *part.size.get_or_insert(chunk.size) {
                    let whole_lines = text.rfind('\n').map_or(text.len(), |end| end + 1);
                    (part.from, part.open_line) = (chunk.end, text.split_off(whole_lines));
                    self.steps.push_front(Step::Log(part));
                }
            }
        }
        self.write_masked(text)
    }
}

#[async_trait]
impl FileInParts for Bundle {
    fn content_type(&self) -> &'static str {
        "application/zip"
    }

    fn name(&self) -> String {
        format!("reprise-{}.zip", self.instance.id)
    }

    async fn next_part(
        &mut self,
        service: &dyn Service,
        caller: &Caller,
    ) -> Result<Option<Vec<u8>>> {
        match self.steps.pop_front() {
            None => return Ok(None),
            Some(Step::Begin) => self.begin().await?,
            Some(Step::Events(cursor)) => self.events(service, caller, cursor).await?,
            Some(Step::Log(part)) => self.log(service, caller, part).await?,
            Some(Step::End) => self.archive.finish()?,
        }
        Ok(Some(self.archive.take()))
    }
}
