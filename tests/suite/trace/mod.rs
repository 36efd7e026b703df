//! Traces and their commands.
