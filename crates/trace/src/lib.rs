//! The record of a run: writing, reading, querying and comparing.
