//! Processor, memory and disk use over the last hour.

use leptos::prelude::*;
use model::{DomainView, Resource, Timestamp, Usage, between};

use crate::components::status::capitalized;

const MAX_MINUTES: u64 = 60;
/// The first reading is drawn as if it had held for this long.
const FIRST_SECONDS: u64 = 10;

pub fn panel(domain: &DomainView) -> AnyView {
    let charts = Resource::ALL.iter().map(|it| chart(&domain.usage, *it));
    let charts = Vec::from_iter(charts);
    view! {
        <section id="usage" class="panel" aria-label="Resource usage">
            <h2>{format!("Resource usage of {}", domain.node)}</h2>
            <div class="tiles">{charts}</div>
        </section>
    }
    .into_any()
}

fn chart(readings: &[Usage], resource: Resource) -> AnyView {
    let now = Timestamp::now();
    let age = |usage: &Usage| between(usage.at, now).as_secs();
    let oldest = readings.first().map_or(0, age) + FIRST_SECONDS;
    let minutes = (oldest / 60 + 1).min(MAX_MINUTES);
    let width = minutes * 60;
    // Each reading stands for the time since the one before it.
    let mut area = format!("M{} 100", width.saturating_sub(oldest));
    for usage in readings {
        let (top, end) = (
            100 - usage.percent(resource),
            width.saturating_sub(age(usage)),
        );
        area += &format!("V{top}H{end}");
    }
    area += &format!("H{width}V100Z");
    let label = capitalized(resource.as_str());
    let peak = readings.iter().map(|it| it.percent(resource)).max();
    let about = format!(
        "{label} use in the last {minutes} min, at most {}%",
        peak.unwrap_or(0)
    );
    let latest = readings.last().map(|it| it.in_words(resource));
    view! {
        <figure class="chart">
            <figcaption>{label} <b>{latest.unwrap_or_else(|| "Not measured yet".to_owned())}</b></figcaption>
            <div class="y-axis"><span>"100%"</span><span>"0"</span></div>
            <svg viewBox=format!("0 0 {width} 100") preserveAspectRatio="none" role="img" aria-label=about>
                <path d=area></path>
            </svg>
            <div class="x-axis"><span>{format!("{minutes} min ago")}</span><span>"now"</span></div>
        </figure>
    }
    .into_any()
}
