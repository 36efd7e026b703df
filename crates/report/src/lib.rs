//! Trace exports and the HTML report.
