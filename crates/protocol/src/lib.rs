//! Register map, autodiscovery string, invocation image and the calling convention of compiled kernels.

pub mod native;
pub mod services;
