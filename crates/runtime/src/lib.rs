//! A safe, OpenCL-like Rust API over any MMD.
