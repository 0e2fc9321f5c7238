//! Stacked bars over time. Each part is a link, and has a pattern as well as a colour.

use std::ops::Range;

use leptos::prelude::*;
use model::{InstanceFilter, SummaryStatistics, Timestamp, counted, grouped};

use crate::{
    components::{instance_filter::Filter, period::local},
    pages::capture::chart::top_of_scale,
};

/// In per cent. One failure among thousands must still be seen, and be pressed.
const LEAST_HEIGHT: f64 = 4.0;
/// For a tile of 6 by 6, in the order of a chart's series.
const PATTERNS: [&str; 8] = [
    "",
    "M-1 1 1-1M0 6 6 0M5 7 7 5",
    "M3 2v2",
    "M0 3h6",
    "M0 0 6 6M0 6 6 0",
    "M3 0v6",
    "M0 3h6M3 0v6",
    "M-1 5 1 7M0 0 6 6M5-1 7 1",
];

pub struct Series {
    pub word: &'static str,
    pub label: String,
    /// One for each step.
    pub counts: Vec<u64>,
    /// Without its times.
    pub filter: InstanceFilter,
}

impl Series {
    fn total(&self) -> u64 {
        self.counts.iter().sum()
    }

    fn href(&self, times: Range<Timestamp>) -> String {
        let filter = InstanceFilter {
            from: Some(times.start.into()),
            to: Some(times.end.into()),
            ..self.filter.clone()
        };
        Filter::of(filter).link().href()
    }

    fn fill(&self) -> String {
        format!("url(#fill-{})", self.word)
    }
}

pub struct Chart<'a> {
    pub id: &'static str,
    pub title: &'static str,
    pub about: &'static str,
    pub if_empty: &'static str,
    pub noun: &'static str,
    pub summary: &'a SummaryStatistics,
    pub series: Vec<Series>,
}

pub fn frame(id: &'static str, title: &'static str, about: String, body: AnyView) -> AnyView {
    view! {
        <section id=id class="panel figures" aria-label=title>
            <header><h3>{title}</h3><p class="muted">{about}</p></header>
            {body}
        </section>
    }
    .into_any()
}

impl Chart<'_> {
    pub fn view(&self) -> AnyView {
        let steps = &self.summary.steps;
        let sum = |step: usize| self.series.iter().map(|it| it.counts[step]).sum::<u64>();
        let peak = (0..steps.len()).map(sum).max().unwrap_or(0);
        if peak == 0 {
            let nothing = view! { <p class="no-figures">{self.if_empty}</p> };
            return frame(self.id, self.title, self.about.into(), nothing.into_any());
        }
        let top = top_of_scale(peak);
        let filled = (0..steps.len()).filter(|step| sum(*step) > 0);
        let (bars, rows): (Vec<_>, Vec<_>) = filled.map(|step| self.step(step, top)).unzip();
        let (from, to) = (self.summary.from, self.summary.to);
        let ticks = [from, from + to.duration_since(from) / 2, to];
        let ticks = ticks.map(|at| view! { <span>{local(at, "%b %-d %H:%M")}</span> });
        let headings = self
            .shown()
            .map(|it| view! { <th scope="col" class="number">{it.label.clone()}</th> });
        let body = view! {
            {self.legend()}
            <div class="chart">
                <div class="y-axis" aria-hidden="true"><span>{grouped(top)}</span><span>"0"</span></div>
                <svg role="group" aria-label=format!("{} over time", self.title)>{bars}</svg>
                <div class="x-axis" aria-hidden="true">{ticks}</div>
            </div>
            <details>
                <summary>"Show as a table"</summary>
                <table aria-label=self.title>
                    <thead><tr><th scope="col">"Time"</th>{headings.collect_view()}</tr></thead>
                    <tbody>{rows}</tbody>
                </table>
            </details>
        };
        frame(self.id, self.title, self.about.into(), body.into_any())
    }

    fn shown(&self) -> impl Iterator<Item = &Series> {
        self.series.iter().filter(|it| it.total() > 0)
    }

    fn legend(&self) -> AnyView {
        let entries = self
            .series
            .iter()
            .zip(PATTERNS)
            .filter(|(it, _)| it.total() > 0);
        let entries = entries.map(|(series, lines)| {
            view! {
                <li>
                    <a href=series.href(self.summary.from..self.summary.to)>
                        <svg aria-hidden="true">
                            <pattern id=format!("fill-{}", series.word) width="6" height="6" patternUnits="userSpaceOnUse">
                                <rect width="6" height="6"></rect>
                                <path d=lines></path>
                            </pattern>
                            <rect width="100%" height="100%" rx="2" fill=series.fill()></rect>
                        </svg>
                        {series.label.clone()} " " <b>{grouped(series.total())}</b>
                    </a>
                </li>
            }
            .into_any()
        });
        view! { <ul class="legend">{entries.collect_view()}</ul> }.into_any()
    }

    /// Its bar, and its row of the table.
    fn step(&self, index: usize, top: u64) -> (AnyView, AnyView) {
        let step = &self.summary.steps[index];
        let when = format!(
            "{} to {}",
            local(step.from, "%b %-d %H:%M"),
            local(step.to, "%b %-d %H:%M %Z")
        );
        let room = 100.0 / self.summary.steps.len() as f64;
        let (x, width) = (room * (index as f64 + 0.12), room * 0.76);
        let height = |series: &Series| match series.counts[index] {
            0 => 0.0,
            count => (100.0 * count as f64 / top as f64).max(LEAST_HEIGHT),
        };
        let scale = (100.0 / self.series.iter().map(height).sum::<f64>()).min(1.0);
        let (mut y, mut parts, mut cells) = (100.0, Vec::new(), Vec::new());
        for series in self.shown() {
            let (count, height) = (series.counts[index], height(series) * scale);
            if count == 0 {
                cells.push(view! { <td></td> }.into_any());
                continue;
            }
            y -= height;
            let href = series.href(step.from..step.to);
            let label = format!("{}: {}, {when}", series.label, counted(count, self.noun));
            let [x, y, width, height] = [x, y, width, height].map(|it| format!("{it:.2}%"));
            let cell = view! {
                <td class="number" data-label=series.label.clone()><a href=href.clone()>{grouped(count)}</a></td>
            };
            cells.push(cell.into_any());
            let part = view! {
                <a href=href aria-label=label.clone()>
                    <title>{label.clone()}</title>
                    <rect x=x y=y width=width height=height fill=series.fill()></rect>
                </a>
            };
            parts.push(part.into_any());
        }
        // Its id keeps the focus on a bar while the page updates.
        let id = format!("{}-{}", self.id, step.from.as_second());
        let row = view! { <tr><td class="name">{when}</td>{cells}</tr> };
        (view! { <g id=id>{parts}</g> }.into_any(), row.into_any())
    }
}
