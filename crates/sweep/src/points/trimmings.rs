//! The rows that people put around a table's data: units below the header, and totals at the end.

use super::Column;
use super::table::{Row, Table};

const SUMMARY_WORDS: [&str; 10] =
    ["total", "totals", "grand total", "subtotal", "sum", "average", "mean", "count", "summe", "gesamt"];

/// Takes those rows out of the table, and says which they were.
pub fn remove(table: &mut Table) -> Vec<String> {
    let mut notes = Vec::new();
    let mut note = |row: Row, what| notes.push(format!("line {} looks like {what}, so it is no point", row.line));
    let summaries = table.rows.iter().rev().take_while(|row| summary_label(row).is_some()).count();
    if let [first, data @ ..] = &table.rows[..table.rows.len() - summaries]
        && holds_units(first, &table.header, data)
    {
        note(table.rows.remove(0), "units");
    }
    let (data, summaries) = table.rows.split_at(table.rows.len() - summaries);
    // A word such as SUM may be a macro's value, but not among numbers or boards.
    let is_out_of_place = |column| is_setting(&table.header, column) || is_numeric(data, column);
    if !data.is_empty() && summaries.iter().all(|row| summary_label(row).is_some_and(is_out_of_place)) {
        table.rows.drain(data.len()..).for_each(|row| note(row, "a total"));
    }
    notes
}

fn holds_units(row: &Row, header: &Row, data: &[Row]) -> bool {
    let is_unit = |(column, cell): (usize, &String)| {
        let bare = cell.trim_matches(['(', ')', '[', ']']);
        let is_no_value = bare != cell || !cell.is_empty() && !cell.contains(char::is_alphabetic);
        bare.eq_ignore_ascii_case("mhz") && is_setting(header, column) || is_no_value && is_numeric(data, column)
    };
    !data.is_empty()
        && !row.cells.iter().any(|cell| cell.contains(|c: char| c.is_ascii_digit()))
        && row.cells.iter().enumerate().any(is_unit)
}

/// The column in which the row starts with a word like `Total`.
fn summary_label(row: &Row) -> Option<usize> {
    let (column, cell) = row.cells.iter().enumerate().find(|(_, cell)| !cell.is_empty())?;
    SUMMARY_WORDS.iter().any(|word| cell.trim_end_matches(':').eq_ignore_ascii_case(word)).then_some(column)
}

fn is_setting(header: &Row, column: usize) -> bool {
    matches!(header.cells.get(column).and_then(|title| Column::named(title)), Some(Column::Board | Column::Fmax))
}

fn is_numeric(rows: &[Row], column: usize) -> bool {
    let mut values = rows.iter().filter_map(|row| row.cells.get(column)).filter(|cell| !cell.is_empty()).peekable();
    values.peek().is_some() && values.all(|cell| cell.replace(',', ".").parse::<f64>().is_ok())
}
