//! A table of work-groups or work-items.

use std::borrow::Cow;
use std::io::{self, Write};

use aoclsim_trace::Trace;

/// What a row of the table stands for.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Rows {
    WorkGroups,
    WorkItems,
}

const COLUMNS: &str = "board,kernel,launch,group_x,group_y,group_z,compute_unit,start_cycle,end_cycle,start_ns,end_ns";

pub fn write_csv(trace: &Trace, rows: Rows, out: &mut dyn Write) -> io::Result<()> {
    writeln!(out, "{COLUMNS}{}", if rows == Rows::WorkItems { ",item_x,item_y,item_z,lane" } else { "" })?;
    for (index, run) in trace.numbered_launches() {
        let launch = format!("{},{},{index}", run.board, quoted(&inert_cell(&run.kernel)));
        let group = |out: &mut dyn Write, [x, y, z]: [u32; 3], unit: u32, [a, b, c, d]: [u64; 4]| {
            write!(out, "{launch},{x},{y},{z},{unit},{a},{b},{c},{d}")
        };
        match rows {
            Rows::WorkGroups => run.groups().try_for_each(|g| {
                group(out, g.work_group, g.compute_unit, [g.start_cycle, g.end_cycle, g.start_ns, g.end_ns])?;
                writeln!(out)
            })?,
            Rows::WorkItems => run.items().try_for_each(|i| {
                group(out, i.work_group, i.compute_unit, [i.start_cycle, i.end_cycle, i.start_ns, i.end_ns])?;
                writeln!(out, ",{},{},{},{}", i.item[0], i.item[1], i.item[2], i.lane)
            })?,
        }
    }
    Ok(())
}

/// A user's text, with an apostrophe before it if a spreadsheet would take it for a formula.
pub fn inert_cell(text: &str) -> Cow<'_, str> {
    let is_number = text.parse::<f64>().is_ok_and(f64::is_finite);
    let is_formula = text.starts_with(['\t', '\r']) || text.trim_start().starts_with(['=', '+', '-', '@']);
    if is_formula && !is_number { format!("'{text}").into() } else { text.into() }
}

fn quoted(text: &str) -> Cow<'_, str> {
    if text.contains([',', ';', '"', '\n', '\r']) {
        format!("\"{}\"", text.replace('"', "\"\"")).into()
    } else {
        text.into()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn formulas_become_text_and_numbers_stay_numbers() {
        let cells = ["=A1", " @SUM(1)", "-1+2", "-1.5", "plain", "-inf"].map(inert_cell);
        assert_eq!(cells, ["'=A1", "' @SUM(1)", "'-1+2", "-1.5", "plain", "'-inf"]);
    }
}
