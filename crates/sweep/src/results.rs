//! What a sweep leaves: a row for each point, a ranked table and a plot.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use aoclsim_files::{write_atomically, write_atomically_with};
use aoclsim_report::inert_cell;
use aoclsim_trace::words;

use crate::store::{Measurement, Outcome};
use crate::{Error, Points, plot};

pub const RESULT_COLUMNS: [&str; 5] = ["status", "simulated_ns", "bound", "kernel_ns", "detail"];

/// The outcome of each point that has one so far.
#[derive(Debug, PartialEq)]
pub struct Results<'a> {
    pub(crate) points: &'a Points,
    outcomes: Vec<Option<Outcome>>,
}

/// `results.svg` for `results.csv`. Another extension is kept, so that two results never share a sibling.
pub fn sibling(results: &Path, extension: &str) -> PathBuf {
    match results.extension() {
        Some(csv) if csv == "csv" => results.with_extension(extension),
        _ => results.with_added_extension(extension),
    }
}

impl<'a> Results<'a> {
    pub(crate) fn new(points: &'a Points, outcomes: Vec<Option<Outcome>>) -> Self {
        Self { points, outcomes }
    }

    /// How many points other shards have yet to finish.
    pub fn pending(&self) -> usize {
        self.outcomes.iter().filter(|outcome| outcome.is_none()).count()
    }

    pub fn succeeded(&self) -> usize {
        self.ranked().len()
    }

    pub fn failed(&self) -> usize {
        self.outcomes.len() - self.pending() - self.succeeded()
    }

    /// The ranked table and the plot that go with these results.
    pub fn companions(output: &Path) -> [PathBuf; 2] {
        ["ranked.txt", "svg"].map(|extension| sibling(output, extension))
    }

    /// The points that succeeded, fastest first.
    pub(crate) fn ranked(&self) -> Vec<(usize, Measurement)> {
        let measured = |(point, outcome): (usize, &Option<Outcome>)| Some((point, outcome.as_ref()?.measurement()?));
        let mut ranked: Vec<_> = self.outcomes.iter().enumerate().filter_map(measured).collect();
        ranked.sort_by_key(|(_, measurement)| measurement.simulated_ns);
        ranked
    }

    /// The fastest `limit` points, as text.
    pub fn ranking(&self, limit: usize) -> String {
        let ranked = self.ranked();
        let Some((_, best)) = ranked.first() else { return String::new() };
        let names = self.points.columns.iter().map(|column| column.name());
        let titles = ["rank"].into_iter().chain(names).chain(["simulated", "kernels", "vs best", "bound"]);
        let mut rows = vec![titles.map(String::from).collect::<Vec<_>>()];
        for (rank, &(point, Measurement { simulated_ns, kernel_ns, bound })) in (1..).zip(ranked.iter().take(limit)) {
            let slowdown = format!("{:.2}x", simulated_ns as f64 / best.simulated_ns.max(1) as f64);
            let figures = [words::duration(simulated_ns), words::duration(kernel_ns), slowdown, bound.name().into()];
            rows.push([&[format!("{rank}")][..], &self.points.rows[point], &figures].concat());
        }
        words::table("", &[rows[0].len() - 1], &rows)
    }

    pub(crate) fn write(&self, output: &Path) -> Result<(), Error> {
        let [ranking, plot] = Self::companions(output);
        let text = |path, text: String| write_atomically(path, text.as_bytes()).map_err(Error::writing(path));
        text(&ranking, self.ranking(usize::MAX))?;
        text(&plot, plot::svg(self))?;
        write_atomically_with(output, |out| self.write_csv(out)).map_err(Error::writing(output))
    }

    fn write_csv(&self, out: &mut dyn Write) -> io::Result<()> {
        let mut out = csv::Writer::from_writer(out);
        out.write_record(self.points.columns.iter().map(|column| column.name()).chain(RESULT_COLUMNS))?;
        for (values, outcome) in self.points.rows.iter().zip(&self.outcomes) {
            let Some(outcome) = outcome else { continue };
            let figures = outcome
                .measurement()
                .map(|m| [m.simulated_ns.to_string(), m.bound.name().into(), m.kernel_ns.to_string()]);
            let [simulated_ns, bound, kernel_ns] = figures.unwrap_or_default();
            let results = [outcome.status(), &simulated_ns, &bound, &kernel_ns, outcome.detail()];
            out.write_record(
                values.iter().map(String::as_str).chain(results).map(|cell| inert_cell(cell).into_owned()),
            )?;
        }
        out.flush()
    }
}

#[cfg(test)]
mod tests {
    use aoclsim_trace::Bound;

    use super::*;

    #[test]
    fn rows_keep_their_order_and_users_text_stays_text() {
        let points = Points::parse(b"TILE,NOTE\n8,=1+1\n16,\"<b>, &\"\n32,-2\n64,\n").unwrap();
        let ok = |simulated_ns| Some(Outcome::Ok(Measurement { simulated_ns, kernel_ns: 700, bound: Bound::Bank }));
        let results = Results::new(&points, vec![ok(3_000), ok(1_500), Some(Outcome::Timeout), None]);
        let mut csv = Vec::new();
        results.write_csv(&mut csv).unwrap();
        assert_eq!(
            String::from_utf8(csv).unwrap(),
            "TILE,NOTE,status,simulated_ns,bound,kernel_ns,detail
8,'=1+1,ok,3000,bank,700,
16,\"<b>, &\",ok,1500,bank,700,
32,-2,timeout,,,,it was still running at the --timeout
"
        );
        assert_eq!(
            results.ranking(5),
            "rank  TILE    NOTE  simulated  kernels  vs best  bound
   1    16  <b>, &   1.500 us   700 ns    1.00x  bank
   2     8    =1+1   3.000 us   700 ns    2.00x  bank
"
        );
        let plot = plot::svg(&results);
        assert!(plot.contains("&lt;b&gt;, &amp;") && !plot.contains("<b>"));
    }
}
