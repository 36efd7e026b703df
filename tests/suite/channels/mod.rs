//! Channels, deadlocks, faults and `--check`.
