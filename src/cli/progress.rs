//! Shows on stderr what an instance is doing, with a bar for each load on a terminal.

use std::{
    collections::{HashMap, HashSet},
    pin::pin,
    time::{Duration, Instant},
};

use ::console::style;
use indicatif::{MultiProgress, ProgressBar, ProgressStyle};
use model::{
    AttemptState, AttemptView, InstanceId, InstanceState, InstanceView, LogChunk, LogRequest,
    Result, TaskKind, counted,
};

use super::{
    logs::LogReader,
    print::{plain, took},
};

const REFRESH: Duration = Duration::from_millis(100);
const SLOWEST_REFRESH: Duration = Duration::from_secs(2);
/// A command that never ends its line is shown in pieces of this size.
const MAX_LINE_BYTES: usize = 64 * 1024;

/// A server, or the engine in this process.
pub trait Watched {
    async fn instance(&self, id: InstanceId) -> Result<InstanceView>;
    /// Returns once the instance is no longer live.
    async fn end_of(&self, id: InstanceId) -> Result<InstanceView>;
    async fn log(&self, request: LogRequest) -> Result<LogChunk>;
}

/// Returns the instance as it ended.
pub async fn follow(source: &impl Watched, begun: &InstanceView) -> Result<InstanceView> {
    let mut screen = Screen::new(begun);
    let mut end = pin!(source.end_of(begun.id));
    let (mut instance, mut pause) = (begun.clone(), REFRESH);
    loop {
        screen.show(source, &instance).await;
        if !instance.state.is_live() {
            return Ok(instance);
        }
        let refreshed = async {
            tokio::time::sleep(pause).await;
            let asked_at = Instant::now();
            let instance = source.instance(begun.id).await;
            // Watching a large instance must not take the time that its tasks need.
            pause = (asked_at.elapsed() * 20).clamp(REFRESH, SLOWEST_REFRESH);
            instance
        };
        tokio::select! {
            ended = &mut end => instance = ended?,
            // A failure here is one that the wait for the end will meet too.
            refreshed = refreshed => instance = refreshed.unwrap_or(instance),
        }
    }
}

#[derive(Default)]
struct Screen {
    bars: MultiProgress,
    logs: LogReader,
    has_looked: bool,
    /// By position among the instance's attempts.
    attempts: HashMap<usize, Shown>,
    /// The attempts whose wait for a connection has been shown.
    waits: HashSet<usize>,
    cause: Option<String>,
    /// The last that was shown of each capture's attempt.
    phases: HashMap<usize, String>,
}

enum Shown {
    Running {
        bar: Option<ProgressBar>,
        open_line: String,
    },
    Ended,
}

impl Screen {
    fn new(instance: &InstanceView) -> Self {
        let mut screen = Self::default();
        let verb = if instance.recoveries > 0 {
            "Recovering"
        } else {
            "Started"
        };
        line(
            &screen.bars,
            &format!(
                "{verb} {} {} for {}",
                instance.workflow, instance.id, instance.date
            ),
        );
        if instance.recoveries > 0 {
            let past = instance
                .attempts
                .iter()
                .enumerate()
                .filter(|(_, attempt)| !attempt.state.is_live());
            screen
                .attempts
                .extend(past.map(|(position, _)| (position, Shown::Ended)));
        }
        screen
    }

    async fn show(&mut self, source: &impl Watched, instance: &InstanceView) {
        let Self { bars, logs, .. } = self;
        for (position, attempt) in instance.attempts.iter().enumerate() {
            if attempt.state == AttemptState::Waiting {
                if self.waits.insert(position) {
                    attempt.reason.iter().for_each(|it| line(bars, &plain(it)));
                }
                continue;
            }
            let shown = self
                .attempts
                .entry(position)
                .or_insert_with(|| begin(bars, attempt));
            let Shown::Running { bar, open_line } = shown else {
                continue;
            };
            let print_log = |text: &str| {
                line(
                    bars,
                    &format!(
                        "  {} {}",
                        style(format!("{} |", attempt.task)).for_stderr().dim(),
                        plain(text)
                    ),
                )
            };
            if attempt.kind == TaskKind::Command {
                let take = |chunk: LogChunk| {
                    open_line.push_str(&chunk.text);
                    let whole = open_line.rfind('\n').map(|end| end + 1);
                    let whole = whole.unwrap_or(if open_line.len() > MAX_LINE_BYTES {
                        open_line.len()
                    } else {
                        0
                    });
                    open_line
                        .drain(..whole)
                        .as_str()
                        .lines()
                        .for_each(print_log);
                    Ok(())
                };
                // What cannot be read now is read in a later round.
                let _ = logs.read(source, instance, position, take).await;
            }
            if let Some(bar) = bar {
                draw(bar, attempt);
            } else if let Some(phase) = attempt.capture.as_ref().map(|it| it.phase_in_words())
                && self.phases.insert(position, phase.clone()).as_ref() != Some(&phase)
            {
                print_log(&phase);
            }
            if attempt.state != AttemptState::Running {
                open_line.lines().for_each(print_log);
                bar.iter().for_each(ProgressBar::finish_and_clear);
                line(bars, &ending(attempt));
                *shown = Shown::Ended;
            }
        }
        // Every instance is queued at the first look, whether or not another is before it.
        let has_looked = std::mem::replace(&mut self.has_looked, true);
        let waits = instance.state == InstanceState::Waiting
            || (instance.state == InstanceState::Queued && has_looked);
        let is_shown = instance
            .attempts
            .iter()
            .any(|it| it.reason == instance.cause);
        if self.cause != instance.cause && waits && !is_shown {
            instance
                .cause
                .iter()
                .for_each(|cause| line(bars, &plain(cause)));
            self.cause.clone_from(&instance.cause);
        }
    }
}

fn line(bars: &MultiProgress, text: &str) {
    bars.suspend(|| super::print::to_stderr(text));
}

fn title(attempt: &AttemptView) -> String {
    match attempt.attempt {
        1 => attempt.task.clone(),
        number => format!("{} (attempt {number})", attempt.task),
    }
}

fn begin(bars: &MultiProgress, attempt: &AttemptView) -> Shown {
    let has_bar = attempt.kind == TaskKind::Mapping && !bars.is_hidden();
    if attempt.state == AttemptState::Running && !has_bar {
        line(
            bars,
            &format!("{} {}", style("▸").for_stderr().cyan(), title(attempt)),
        );
    }
    let bar = has_bar.then(|| {
        let look = ProgressStyle::with_template(
            "{spinner:.cyan} {prefix} {bar:20.cyan/dim} {percent:>3}% {wide_msg}",
        );
        let bar = ProgressBar::new(1)
            .with_style(look.expect("the template is valid").progress_chars("━╸─"));
        bars.add(bar.with_prefix(title(attempt)))
    });
    Shown::Running {
        bar,
        open_line: String::new(),
    }
}

fn draw(bar: &ProgressBar, attempt: &AttemptView) {
    if let Some(status) = &attempt.capture {
        // A change log has no end to measure the way to.
        let look = ProgressStyle::with_template("{spinner:.cyan} {prefix} {wide_msg}");
        bar.set_style(look.expect("the template is valid"));
        let copied = counted(status.tables.iter().map(|it| it.copied_rows).sum(), "row");
        let lag = status.lag_in_words().map(|lag| format!(", lag {lag}"));
        let (phase, changes) = (status.phase_in_words(), counted(status.changes, "change"));
        bar.set_message(format!(
            "{phase}: {copied} copied, {changes}{}",
            lag.unwrap_or_default()
        ));
        return bar.tick();
    }
    if let Some(progress) = attempt.progress {
        bar.set_length(progress.total_bytes);
        bar.set_position(progress.done_bytes);
    }
    let rows =
        attempt.rows.unwrap_or_default().read + attempt.resumed_after_rows.unwrap_or_default();
    bar.set_message(match attempt.uncommitted_rows {
        Some(read) => format!("{} read, to be committed as one", counted(read, "row")),
        None => format!("{} committed", counted(rows, "row")),
    });
    bar.tick();
}

fn ending(attempt: &AttemptView) -> String {
    let mark = match attempt.state {
        AttemptState::Completed => style("✓").green(),
        AttemptState::Skipped => style("-").dim(),
        AttemptState::Failed | AttemptState::Interrupted => style("✗").red(),
        _ => style("■").yellow(),
    };
    let mut text = format!("{} {} {}", mark.for_stderr(), title(attempt), attempt.state);
    if attempt.state != AttemptState::Skipped {
        text += &format!(" after {}", took(attempt.started_at, attempt.ended_at));
    }
    if let Some(rows) = attempt.rows {
        text += &format!(", {} written", counted(rows.written, "row"));
    }
    if let Some(rows) = attempt.sql_rows {
        text += &format!(", {}", counted(rows, "row"));
    }
    if let Some(rows) = attempt.resumed_after_rows {
        text += &format!(" (resumed after {})", counted(rows, "row"));
    }
    text
}
