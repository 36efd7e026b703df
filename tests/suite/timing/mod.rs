//! The timing model, through whole runs.
