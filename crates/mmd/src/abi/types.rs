//! The numbers and structures of the C headers, for those who export the ABI and those who call it.

use std::ffi::{c_char, c_int, c_void};

use crate::Error;

/// `aocl_mmd_offline_info_t`.
pub mod offline {
    use std::ffi::c_int;

    pub const VERSION: c_int = 0;
    pub const NUM_BOARDS: c_int = 1;
    pub const BOARD_NAMES: c_int = 2;
    pub const VENDOR_NAME: c_int = 3;
    pub const VENDOR_ID: c_int = 4;
    pub const USES_YIELD: c_int = 5;
    pub const MEM_TYPES_SUPPORTED: c_int = 6;
}

/// `aocl_mmd_info_t`.
pub mod info {
    use std::ffi::c_int;

    pub const NUM_KERNEL_INTERFACES: c_int = 1;
    pub const KERNEL_INTERFACES: c_int = 2;
    pub const PLL_INTERFACES: c_int = 3;
    pub const MEMORY_INTERFACE: c_int = 4;
    pub const TEMPERATURE: c_int = 5;
    pub const PCIE_INFO: c_int = 6;
    pub const BOARD_NAME: c_int = 7;
    pub const BOARD_UNIQUE_ID: c_int = 8;
    pub const CONCURRENT_READS: c_int = 9;
    pub const CONCURRENT_WRITES: c_int = 10;
    pub const CONCURRENT_READS_OR_WRITES: c_int = 11;
    pub const MIN_HOST_MEMORY_ALIGNMENT: c_int = 12;
    pub const HOST_MEM_CAPABILITIES: c_int = 13;
    pub const SHARED_MEM_CAPABILITIES: c_int = 14;
    pub const DEVICE_MEM_CAPABILITIES: c_int = 15;
    pub const HOST_MEM_CONCURRENT_GRANULARITY: c_int = 16;
    pub const SHARED_MEM_CONCURRENT_GRANULARITY: c_int = 17;
    pub const DEVICE_MEM_CONCURRENT_GRANULARITY: c_int = 18;
    pub const POWER: c_int = 256;
}

pub const PRESERVE_GLOBAL_MEM: c_int = 1;

pub const ECC_CORRECTABLE: u64 = 1;
pub const ECC_UNCORRECTABLE: u64 = 2;

pub const INVALID_HANDLE: c_int = -1;
pub const OUT_OF_MEMORY: c_int = -2;
pub const UNSUPPORTED_ALIGNMENT: c_int = -3;
pub const UNSUPPORTED_PROPERTY: c_int = -4;
pub const INVALID_POINTER: c_int = -5;
pub const INVALID_MIGRATION_SIZE: c_int = -6;
const ARGUMENT: c_int = -7;
const IMAGE: c_int = -8;
const UNAVAILABLE: c_int = -9;
const FAILED: c_int = -10;

pub fn code_of(error: &Error) -> c_int {
    match error {
        Error::Handle(_) => INVALID_HANDLE,
        Error::OutOfMemory(_) => OUT_OF_MEMORY,
        Error::Argument(_) => ARGUMENT,
        Error::Image(_) => IMAGE,
        Error::Unavailable(_) => UNAVAILABLE,
        Error::Failed(_) => FAILED,
    }
}

/// The error that our own library means by a code.
pub fn error_of(code: c_int, message: String) -> Error {
    match code {
        INVALID_HANDLE => Error::Handle(message),
        OUT_OF_MEMORY => Error::OutOfMemory(message),
        UNSUPPORTED_ALIGNMENT | UNSUPPORTED_PROPERTY | INVALID_POINTER | ARGUMENT => Error::Argument(message),
        IMAGE => Error::Image(message),
        UNAVAILABLE => Error::Unavailable(message),
        _ => Error::Failed(message),
    }
}

pub type InterruptHandler = unsafe extern "C" fn(handle: c_int, user: *mut c_void);
pub type DeviceInterruptHandler = unsafe extern "C" fn(handle: c_int, info: *mut InterruptInfo, user: *mut c_void);
pub type StatusHandler = unsafe extern "C" fn(handle: c_int, user: *mut c_void, op: *mut c_void, status: c_int);

/// `aocl_mmd_interrupt_info`.
#[repr(C)]
pub struct InterruptInfo {
    pub exception_type: u64,
    pub data: *mut c_void,
    pub size: usize,
}

/// `aoclsim_mmd_completion_t`.
#[repr(C)]
#[derive(Default)]
pub struct Completion {
    pub op: usize,
    pub csr_address: u64,
    pub sequence: u64,
    pub start_ns: u64,
    pub end_ns: u64,
    pub cycles: u64,
    pub fault: *const c_char,
}
