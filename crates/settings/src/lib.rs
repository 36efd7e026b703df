//! Environment variables, logging and the layout of an installation.
