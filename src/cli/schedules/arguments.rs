//! What can be typed after `reprise schedule`.

use clap::{Args, Subcommand};
use model::{Date, Missed, Overlap, ScheduleSpec};

use crate::cli::arguments::{Remote, date, parameter};

#[derive(Subcommand)]
pub enum ScheduleCommand {
    /// List schedules, with their next times and last outcomes
    List(Remote),
    /// Show a schedule and its next times
    Show(One),
    /// Show what became of a schedule's ticks, newest first
    History(One),
    /// Show the next times that a schedule would have, and save nothing
    Preview {
        #[command(flatten)]
        options: Options,
        #[command(flatten)]
        server: Remote,
    },
    /// Give a workflow a schedule, whose id is WORKFLOW:NAME
    Create {
        workflow: String,
        name: String,
        #[command(flatten)]
        options: Options,
        #[command(flatten)]
        server: Remote,
    },
    /// Change what is given, and keep the rest. An empty value clears its option
    Edit {
        #[command(flatten)]
        schedule: One,
        #[command(flatten)]
        options: Options,
    },
    /// Stop schedules. The ticks that pass meanwhile never run
    Pause(Several),
    /// Let paused schedules go on, from their next ticks
    Resume(Several),
    /// Delete a schedule that is not a file's, with its history
    Delete(One),
    /// Start a workflow for each of a range of past dates, one after another
    Range(Range),
    /// List ranges, and how far each has got
    Ranges(Remote),
    /// Start no more of a range's dates
    CancelRange {
        id: i64,
        #[command(flatten)]
        server: Remote,
    },
}

#[derive(Args)]
pub struct One {
    pub id: String,
    #[command(flatten)]
    pub server: Remote,
}

#[derive(Args)]
pub struct Several {
    #[arg(required_unless_present = "all", value_name = "ID")]
    pub ids: Vec<String>,
    /// Every schedule on the server
    #[arg(long, conflicts_with = "ids")]
    pub all: bool,
    #[command(flatten)]
    pub server: Remote,
}

#[derive(Args)]
pub struct Range {
    pub workflow: String,
    /// The first date
    #[arg(long, value_name = "D", value_parser = date)]
    pub from: Date,
    /// The last date
    #[arg(long, value_name = "D", value_parser = date)]
    pub to: Date,
    /// Run this schedule's ticks on those dates, with its parameters [default: each date once]
    #[arg(long, value_name = "ID")]
    pub schedule: Option<String>,
    /// Set a parameter
    #[arg(long = "param", value_name = "K=V", value_parser = parameter)]
    pub params: Vec<(String, String)>,
    /// List what would start, and start nothing
    #[arg(long)]
    pub dry_run: bool,
    #[command(flatten)]
    pub server: Remote,
}

#[derive(Args)]
pub struct Options {
    /// Five fields, as in "30 2 * * *"
    #[arg(long, conflicts_with = "every")]
    cron: Option<String>,
    /// An interval, such as 15m
    #[arg(long, value_name = "TIME")]
    every: Option<String>,
    /// Such as Europe/Paris [default: UTC]
    #[arg(long, value_name = "ZONE")]
    timezone: Option<String>,
    /// Days to leave out, such as sat,sun,12-25,2027-05-01
    #[arg(long, value_name = "DAYS", value_delimiter = ',')]
    except: Option<Vec<String>>,
    /// queue or skip, when max_running has no room [default: queue]
    #[arg(long)]
    overlap: Option<Overlap>,
    /// latest, all or none of the ticks that passed while Reprise was away [default: latest]
    #[arg(long)]
    missed: Option<Missed>,
    /// Set a parameter
    #[arg(long = "param", value_name = "K=V", value_parser = parameter)]
    params: Vec<(String, String)>,
    /// Leave a parameter to its default again
    #[arg(long, value_name = "K")]
    unset: Vec<String>,
    /// Alert if a run has not started this long after its tick
    #[arg(long, value_name = "TIME")]
    not_started_after: Option<String>,
    /// Alert if a run has not completed this long after its tick
    #[arg(long, value_name = "TIME")]
    not_completed_after: Option<String>,
    /// Alert if a run goes on for longer than this
    #[arg(long, value_name = "TIME")]
    running_longer_than: Option<String>,
}

impl Options {
    pub fn lay_over(self, mut spec: ScheduleSpec) -> ScheduleSpec {
        if self.cron.is_some() || self.every.is_some() {
            (spec.cron, spec.every) = (self.cron, self.every);
        }
        let alert = &mut spec.alert;
        for (kept, given) in [
            (&mut spec.timezone, self.timezone),
            (&mut alert.not_started_after, self.not_started_after),
            (&mut alert.not_completed_after, self.not_completed_after),
            (&mut alert.running_longer_than, self.running_longer_than),
        ] {
            *kept = given.or(kept.take()).filter(|text| !text.is_empty());
        }
        if let Some(days) = self.except {
            let days = days.iter().map(|day| day.trim().to_owned());
            spec.except = days.filter(|day| !day.is_empty()).collect();
        }
        spec.overlap = self.overlap.unwrap_or(spec.overlap);
        spec.missed = self.missed.unwrap_or(spec.missed);
        spec.params.retain(|name, _| !self.unset.contains(name));
        spec.params.extend(self.params);
        spec
    }
}
