//! Trace exports and the HTML report. Each is a pure function of a [`Trace`](aoclsim_trace::Trace).

mod csv;
mod html;
mod perfetto;
mod series;
mod vcd;

pub use csv::{Rows, inert_cell, write_csv};
pub use html::write_html;
pub use perfetto::write_perfetto;
pub use vcd::write_vcd;
