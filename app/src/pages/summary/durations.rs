//! How long the completed instances took, as a bar for each band.

use std::time::Duration;

use leptos::prelude::*;
use model::{
    DurationCount, InstanceFilter, InstanceState, SummaryStatistics, counted, elapsed, grouped,
};

use super::columns::frame;
use crate::components::instance_filter::Filter;

pub fn view(summary: &SummaryStatistics, workflow: Option<&str>) -> AnyView {
    let bands = &summary.durations;
    let most = bands.iter().map(|it| it.instances).max().unwrap_or(0);
    let all: u64 = bands.iter().map(|it| it.instances).sum();
    let time: u64 = bands.iter().map(|it| it.milliseconds).sum();
    let Some(mean) = time.checked_div(all) else {
        let nothing = view! { <p class="no-figures">"No instance that was created in this time has completed."</p> };
        return frame(
            "durations",
            "Durations",
            "Completed instances".into(),
            nothing.into_any(),
        );
    };
    let bar = |band: &DurationCount| {
        let filter = Filter::of(InstanceFilter {
            states: vec![InstanceState::Completed],
            took: Some(band.took),
            ..InstanceFilter::during(summary.from..summary.to, workflow)
        });
        let share = 100.0 * band.instances as f64 / most as f64;
        let width = if band.instances > 0 {
            share.max(1.0)
        } else {
            0.0
        };
        let label = format!(
            "{}: {}",
            band.took.label(),
            counted(band.instances, "instance")
        );
        view! {
            <li>
                <a href=filter.link().href() aria-label=label>
                    <span>{band.took.label()}</span>
                    <svg aria-hidden="true"><rect width=format!("{width:.1}%") height="100%" rx="2"></rect></svg>
                    <b>{grouped(band.instances)}</b>
                </a>
            </li>
        }
        .into_any()
    };
    let about = format!(
        "Completed instances took {} on average",
        elapsed(Duration::from_millis(mean))
    );
    let bars = view! { <ul class="bands">{bands.iter().map(bar).collect_view()}</ul> };
    frame("durations", "Durations", about, bars.into_any())
}
