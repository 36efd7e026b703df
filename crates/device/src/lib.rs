//! The simulated board: DDR banks, CSR bus, interrupts, DMA, compute units and channels.
//!
//! The [`Bus`] holds the registers, and turns a host's writes into [`Effect`]s. The [`Device`] carries those out on
//! simulated time, and its [`Event`]s go back to the bus. Neither has a thread or reads the host's clock for a time.

mod bus;
mod channels;
mod check;
pub mod compute;
mod device;
pub mod limits;
mod memory;
mod message;
mod timeline;

pub use bus::{Bus, BusError, Effect};
pub use device::{Bitstream, Ddr, Device};
pub use memory::{HUGE_PAGE, Mapping, Place, Region, SharedMemory};
pub use message::{Event, Finish, Goal, InterruptFault, Route, Start, Stop, Transfer};
