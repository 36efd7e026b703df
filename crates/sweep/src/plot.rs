//! The plot: the fastest points as bars, then simulated time against each column that varies.

use std::collections::BTreeMap;
use std::fmt::Write;

use aoclsim_trace::{Bound, words};

use crate::Results;
use crate::store::Measurement;

const WIDTH: f64 = 960.0;
const MARGIN: f64 = 24.0;
const BARS: usize = 12;
const BAR_PITCH: f64 = 22.0;
const PANELS_ACROSS: usize = 4;
const PANEL_HEIGHT: f64 = 230.0;
const MAX_PANELS: usize = 12;
/// Each panel shows an even sample of this many points.
const MAX_DOTS: usize = 2000;
const BOUNDS: [(Bound, &str); 4] =
    [(Bound::Pipeline, "#26a69a"), (Bound::Bank, "#e0607e"), (Bound::Channel, "#8e6fd8"), (Bound::Launch, "#f0a93b")];

type Ranked = [(usize, Measurement)];

pub fn svg(results: &Results) -> String {
    let mut plot = Plot { results, body: String::new() };
    let ranked = results.ranked();
    let total = words::counted((ranked.len() + results.failed() + results.pending()) as u64, "point");
    plot.text(MARGIN, 34.0, "title", &format!("The fastest of {total}; {} failed", results.failed()));
    for (index, (bound, colour)) in BOUNDS.into_iter().enumerate() {
        let x = WIDTH - 460.0 + 112.0 * index as f64;
        plot.element(format_args!("circle cx='{x}' cy='30' r='5' fill='{colour}'"));
        plot.text(x + 9.0, 34.0, "", &format!("{}-bound", bound.name()));
    }

    let varies = |&column: &usize| results.points.rows.iter().any(|row| row[column] != results.points.rows[0][column]);
    let varying: Vec<_> = (0..results.points.columns.len()).filter(varies).take(MAX_PANELS).collect();
    let mut height = plot.bars(&ranked[..ranked.len().min(BARS)], 54.0) + 40.0;
    if !varying.is_empty() && !ranked.is_empty() {
        let caption = "Every point by each column, on a logarithmic scale. The line joins the fastest.";
        plot.text(MARGIN, height - 8.0, "", caption);
    }
    for row in varying.chunks(PANELS_ACROSS).filter(|_| !ranked.is_empty()) {
        let width = (WIDTH - MARGIN) / varying.len().min(PANELS_ACROSS) as f64;
        row.iter()
            .enumerate()
            .for_each(|(index, &column)| plot.panel(&ranked, column, [index as f64 * width, height], width));
        height += PANEL_HEIGHT;
    }
    format!(
        "<svg xmlns='http://www.w3.org/2000/svg' width='{WIDTH}' height='{height}' viewBox='0 0 {WIDTH} {height}' \
         font-family='system-ui, sans-serif' font-size='12' fill='#465264'>
<style>.title{{font-size:16px}} .title,.name{{font-weight:600;fill:#18212f}} .end{{text-anchor:end}} .middle{{text-anchor:middle}}</style>
<rect width='100%' height='100%' fill='#fff'/>
{}</svg>\n",
        plot.body
    )
}

struct Plot<'a> {
    results: &'a Results<'a>,
    body: String,
}

impl Plot<'_> {
    /// Returns where the bars end.
    fn bars(&mut self, ranked: &Ranked, mut y: f64) -> f64 {
        let labels: Vec<_> =
            ranked.iter().map(|&(point, _)| shortened(&self.results.points.label(point), 66)).collect();
        let left = MARGIN + 10.0 + 7.4 * labels.iter().map(|label| label.chars().count()).max().unwrap_or(0) as f64;
        let slowest = ranked.last().map_or(1, |(_, last)| last.simulated_ns.max(1)) as f64;
        for ((_, measurement), label) in ranked.iter().zip(labels) {
            let length = (WIDTH - left - 100.0) * measurement.simulated_ns as f64 / slowest;
            let colour = colour(measurement.bound);
            self.text(MARGIN, y + 13.0, "", &label);
            self.element(format_args!(
                "rect x='{left:.1}' y='{y}' width='{length:.1}' height='17' rx='3' fill='{colour}'"
            ));
            self.text(left + length + 6.0, y + 13.0, "", &words::duration(measurement.simulated_ns));
            y += BAR_PITCH;
        }
        y
    }

    /// Every point by its value in one column, on a logarithmic scale of time, with a line through the fastest.
    fn panel(&mut self, ranked: &Ranked, column: usize, [x, y]: [f64; 2], width: f64) {
        let points = self.results.points;
        let (left, right, top, bottom) = (x + MARGIN + 60.0, x + width, y + 28.0, y + PANEL_HEIGHT - 40.0);
        let log = |measurement: &Measurement| (measurement.simulated_ns.max(1) as f64).ln();
        let (low, high) = (log(&ranked[0].1), log(&ranked[ranked.len() - 1].1));
        let y_of = |value: f64| bottom - (bottom - top) * (value - low) / (high - low).max(1e-9);
        self.text(left, y + 14.0, "name", &shortened(points.columns[column].name(), 30));
        for step in 0..if high > low { 4 } else { 1 } {
            let value = low + (high - low) * f64::from(step) / 3.0;
            self.element(format_args!("path d='M{left:.1} {:.1}H{right:.1}' stroke='#e2e6ec'", y_of(value)));
            self.text(left - 6.0, y_of(value) + 4.0, "end", &words::duration(value.exp().round() as u64));
        }

        let mut fastest = BTreeMap::new();
        ranked.iter().for_each(|(point, measurement)| {
            _ = fastest.entry(points.rows[*point][column].as_str()).or_insert(log(measurement))
        });
        let mut values: Vec<_> = fastest.keys().copied().collect();
        let number = |value: &str| value.parse().unwrap_or(f64::INFINITY);
        values.sort_by(|a, b| number(a).total_cmp(&number(b)));
        let pitch = (right - left) / values.len() as f64;
        let x_of: BTreeMap<_, _> =
            values.iter().enumerate().map(|(i, &value)| (value, left + pitch * (i as f64 + 0.5))).collect();
        let stride = (28.0 / pitch).ceil() as usize;
        for &value in values.iter().step_by(stride) {
            let room = (pitch * stride as f64 / 6.5) as usize;
            self.text(
                x_of[value],
                bottom + 22.0,
                "middle",
                &shortened(if value.is_empty() { "default" } else { value }, room),
            );
        }
        let line: Vec<_> =
            values.iter().map(|value| format!("{:.1},{:.1}", x_of[value], y_of(fastest[value]))).collect();
        self.element(format_args!("polyline points='{}' fill='none' stroke='#18212f'", line.join(" ")));
        for (point, measurement) in ranked.iter().step_by(ranked.len().div_ceil(MAX_DOTS)) {
            // Multiples of the golden ratio spread the dots of one value evenly.
            let jitter = ((*point as f64 * 0.618_034).fract() - 0.5) * pitch.min(60.0) * 0.5;
            let (cx, cy) = (x_of[points.rows[*point][column].as_str()] + jitter, y_of(log(measurement)));
            let colour = colour(measurement.bound);
            self.element(format_args!("circle cx='{cx:.1}' cy='{cy:.1}' r='3' fill='{colour}' fill-opacity='.7'"));
        }
    }

    fn element(&mut self, inside: std::fmt::Arguments) {
        _ = writeln!(self.body, "<{inside}/>");
    }

    fn text(&mut self, x: f64, y: f64, class: &str, text: &str) {
        let text = text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;");
        _ = writeln!(self.body, "<text x='{x:.1}' y='{y:.1}' class='{class}'>{text}</text>");
    }
}

fn colour(bound: Bound) -> &'static str {
    BOUNDS.iter().find(|(other, _)| *other == bound).map_or("#888", |(_, colour)| colour)
}

fn shortened(text: &str, room: usize) -> String {
    if text.chars().count() <= room {
        text.into()
    } else {
        text.chars().take(room.saturating_sub(1)).chain(['…']).collect()
    }
}
