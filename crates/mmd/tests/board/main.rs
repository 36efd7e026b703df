//! A board on the direct link, driven through its registers with kernels written in Rust.

mod driver;
mod injection;
mod pacing;
mod protocol;
mod time;
