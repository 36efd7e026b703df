//! Build options, the build cache, and running the compiler process.
