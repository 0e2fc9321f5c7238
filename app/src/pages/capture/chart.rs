//! Changes per second, drawn on the server.

use std::fmt::Write;

use leptos::prelude::*;
use model::{Rate, Timestamp, between, grouped};

const HEIGHT: f64 = 100.0;
const MAX_MINUTES: u64 = 10;
/// A rate stands for the time since the one before it, unless the capture was stopped in between.
const LONGEST_SAMPLE_SECONDS: f64 = 5.0;

/// The least of 1, 2, 5, 10, 20 and so on that is no less than `peak`.
pub fn top_of_scale(peak: u64) -> u64 {
    let power = 10_u64.pow(peak.max(1).ilog10());
    let mut steps = [1, 2, 5].into_iter().map(|step| step * power);
    steps
        .find(|top| *top >= peak)
        .unwrap_or(power.saturating_mul(10))
}

pub fn view(rates: &[Rate]) -> AnyView {
    let now = Timestamp::now();
    let age = |rate: &Rate| between(rate.at, now).as_secs_f64();
    let minutes = (rates.first().map_or(0.0, age) as u64 / 60 + 1).min(MAX_MINUTES);
    let width = (minutes * 60) as f64;
    let rates = &rates[rates.partition_point(|rate| age(rate) > width)..];
    let peak = rates
        .iter()
        .map(|it| it.changes_per_second)
        .max()
        .unwrap_or(0);
    let top = top_of_scale(peak);
    let (mut bars, mut before) = (String::new(), f64::NEG_INFINITY);
    for rate in rates {
        let end = width - age(rate);
        let start = if end - before > LONGEST_SAMPLE_SECONDS {
            end - 1.0
        } else {
            before
        };
        if rate.changes_per_second > 0 {
            let y = HEIGHT - (HEIGHT * rate.changes_per_second as f64 / top as f64).max(1.0);
            let _ = write!(bars, "M{start:.1} {HEIGHT}V{y:.1}H{end:.1}V{HEIGHT}Z");
        }
        before = end;
    }
    let latest = rates
        .last()
        .filter(|rate| age(rate) < LONGEST_SAMPLE_SECONDS);
    let latest = latest.map(|it| format!("{} now", grouped(it.changes_per_second)));
    let about = format!(
        "Changes per second in the last {minutes} min, at most {}",
        grouped(peak)
    );
    view! {
        <figure class="chart">
            <figcaption>"Changes per second" <b>{latest}</b></figcaption>
            <div class="y-axis"><span>{grouped(top)}</span><span>"0"</span></div>
            <svg viewBox=format!("0 0 {width} {HEIGHT}") preserveAspectRatio="none" role="img" aria-label=about>
                <path d=bars></path>
            </svg>
            <div class="x-axis"><span>{format!("{minutes} min ago")}</span><span>"now"</span></div>
        </figure>
    }
    .into_any()
}
