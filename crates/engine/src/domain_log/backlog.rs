//! The lines that wait to be stored, bounded in number and in rate.

use std::time::{Duration, Instant};

use model::{Severity, counted};

pub(super) const PERIOD: Duration = Duration::from_secs(60);
/// Both are for each severity, so that a flood of warnings drowns no error.
const MAX_PER_PERIOD: usize = 200;
const MAX_WAITING: usize = 500;
const MAX_LINE_BYTES: usize = 16 * 1024;

pub struct Line {
    pub at: Instant,
    pub severity: Severity,
    pub message: String,
    times: u64,
}

#[derive(Default)]
pub struct Backlog {
    lines: Vec<Line>,
    period_began: Option<Instant>,
    /// In this period, by severity.
    accepted: [usize; Severity::ALL.len()],
    /// Since when lines have been left out, and how many.
    left_out: Option<(Instant, u64)>,
}

impl Backlog {
    /// The first lines of a flood name its cause, so it is the later ones that are left out.
    pub fn push(&mut self, severity: Severity, mut message: String, now: Instant) {
        message.truncate(message.floor_char_boundary(MAX_LINE_BYTES));
        if self.period_began.is_none_or(|began| now - began >= PERIOD) {
            (self.period_began, self.accepted) = (Some(now), Default::default());
        }
        let mut waiting = 0;
        for line in self.lines.iter_mut().filter(|it| it.severity == severity) {
            if line.message == message {
                line.times += 1;
                return;
            }
            waiting += 1;
        }
        let accepted = &mut self.accepted[severity as usize];
        if *accepted >= MAX_PER_PERIOD || waiting >= MAX_WAITING {
            self.left_out.get_or_insert((now, 0)).1 += 1;
            return;
        }
        *accepted += 1;
        message.shrink_to_fit();
        self.lines.push(Line {
            at: now,
            severity,
            message,
            times: 1,
        });
    }

    pub fn take(&mut self, now: Instant) -> Vec<Line> {
        let mut lines = std::mem::take(&mut self.lines);
        for line in lines.iter_mut().filter(|it| it.times > 1) {
            line.message += &format!(" ({})", counted(line.times, "time"));
        }
        if let Some((_, count)) = self.left_out.take_if(|(since, _)| now - *since >= PERIOD) {
            lines.push(Line {
                at: now,
                severity: Severity::Warning,
                message: format!(
                    "Too much was logged, so Logs lacks {}. The server's own log has them all.",
                    counted(count, "line")
                ),
                times: 1,
            });
        }
        lines
    }
}
