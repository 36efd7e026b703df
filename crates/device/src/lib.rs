//! The simulated board: DDR banks, CSR bus, interrupts, DMA, compute units and channels.

mod channels;
mod check;
pub mod compute;
