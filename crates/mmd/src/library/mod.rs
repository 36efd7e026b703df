//! Any MMD library, given by its path: a real card's, or our own.

mod card;
mod simulation;

use std::ffi::{CStr, CString, c_char, c_int, c_void};
use std::path::Path;
use std::sync::Arc;

pub use self::card::Card;
use crate::abi::types::{self, DeviceInterruptHandler, InterruptHandler, StatusHandler, offline};
use crate::{Error, Op, Result};

/// Longer than any string that an MMD gives.
const TEXT_BYTES: usize = 4096;

/// Declares a table of a library's functions, which loads only if the library has them all.
macro_rules! functions {
    ($table:ident, $prefix:literal: $($name:ident($($arg:ty),*) -> $result:ty;)*) => {
        struct $table {
            $($name: unsafe extern "C" fn($($arg),*) -> $result,)*
        }

        impl $table {
            /// An error names the first function that is missing.
            ///
            /// # Safety
            /// The functions must have these types, and the library must stay loaded.
            unsafe fn load(library: &libloading::Library) -> std::result::Result<Self, String> {
                Ok(Self { $($name: {
                    let name = format!("{}{}", $prefix, stringify!($name).trim_start_matches("r#"));
                    // SAFETY: as the caller promises.
                    *unsafe { library.get(name.as_bytes()) }.map_err(|_| name)?
                },)* })
            }
        }
    };
}

functions! { Required, "aocl_mmd_":
    get_offline_info(c_int, usize, *mut c_void, *mut usize) -> c_int;
    get_info(c_int, c_int, usize, *mut c_void, *mut usize) -> c_int;
    open(*const c_char) -> c_int;
    close(c_int) -> c_int;
    set_interrupt_handler(c_int, InterruptHandler, *mut c_void) -> c_int;
    set_status_handler(c_int, StatusHandler, *mut c_void) -> c_int;
    r#yield(c_int) -> c_int;
    read(c_int, Option<Op>, usize, *mut u8, c_int, usize) -> c_int;
    write(c_int, Option<Op>, usize, *const u8, c_int, usize) -> c_int;
    copy(c_int, Option<Op>, usize, c_int, usize, usize) -> c_int;
}

functions! { Programming, "aocl_mmd_": program(c_int, *const u8, usize, c_int) -> c_int; }

functions! { OldProgramming, "aocl_mmd_": reprogram(c_int, *const u8, usize) -> c_int; }

functions! { DeviceInterrupts, "aocl_mmd_":
    set_device_interrupt_handler(c_int, DeviceInterruptHandler, *mut c_void) -> c_int;
}

functions! { Allocation, "aocl_mmd_":
    host_alloc(*mut c_int, usize, usize, usize, *mut c_int, *mut c_int) -> *mut u8;
    free(*mut u8) -> c_int;
}

functions! { Channels, "aocl_mmd_hostchannel_":
    create(c_int, *const c_char, usize, c_int) -> c_int;
    destroy(c_int, c_int) -> c_int;
    get_buffer(c_int, c_int, *mut usize, *mut c_int) -> *mut u8;
    ack_buffer(c_int, c_int, usize, *mut c_int) -> usize;
}

functions! { Extensions, "aoclsim_mmd_":
    last_error() -> *const c_char;
    description(c_int, *mut u8, usize) -> c_int;
    select_board(c_int, *const c_char) -> c_int;
    time_ns(c_int) -> i64;
    advance_to(c_int, u64) -> c_int;
    take_completion(c_int, *mut types::Completion) -> c_int;
    declare_waits(c_int) -> c_int;
    wait(c_int, u64, u32, u32) -> c_int;
    wake(c_int) -> c_int;
    fail_blocked(c_int, *const u32, usize) -> c_int;
    declare_buffer(c_int, u64, u64, c_int) -> c_int;
    forget_buffer(c_int, u64) -> c_int;
    declare_local_sizes(c_int, u32, *const u32, usize) -> c_int;
    map(c_int, u64, u64) -> *mut u8;
}

/// A group of functions, or the name of the one that the library lacks.
type Optional<T> = std::result::Result<T, String>;

struct Functions {
    required: Required,
    programming: Optional<Programming>,
    old_programming: Optional<OldProgramming>,
    device_interrupts: Optional<DeviceInterrupts>,
    allocation: Optional<Allocation>,
    channels: Optional<Channels>,
    extensions: Optional<Extensions>,
}

/// A loaded MMD library. It is never unloaded, since its threads may outlive its boards.
#[derive(Clone)]
pub struct Library(Arc<Functions>);

impl Library {
    /// # Safety
    /// Loading runs the library's code, and its `aocl_mmd_*` functions must be those of the ABI.
    pub unsafe fn load(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        // SAFETY: as the caller promises; the library is leaked below.
        unsafe {
            let library = libloading::Library::new(path)
                .map_err(|error| Error::Unavailable(format!("cannot load {}: {error}", path.display())))?;
            let required = Required::load(&library)
                .map_err(|name| Error::Unavailable(format!("{} is no MMD library: it lacks {name}", path.display())))?;
            let functions = Functions {
                required,
                programming: Programming::load(&library),
                old_programming: OldProgramming::load(&library),
                device_interrupts: DeviceInterrupts::load(&library),
                allocation: Allocation::load(&library),
                channels: Channels::load(&library),
                extensions: Extensions::load(&library),
            };
            std::mem::forget(library);
            Ok(Self(Arc::new(functions)))
        }
    }

    pub fn board_names(&self) -> Result<Vec<String>> {
        let names = to_text(&self.offline_info::<TEXT_BYTES>(offline::BOARD_NAMES)?);
        Ok(names.split(';').filter(|name| !name.is_empty()).map(str::to_owned).collect())
    }

    pub fn open(&self, name: &str) -> Result<Card> {
        Card::open(self.clone(), name)
    }

    fn offline_info<const BYTES: usize>(&self, id: c_int) -> Result<[u8; BYTES]> {
        let (mut value, mut size) = ([0; BYTES], 0);
        // SAFETY: the capacity is that of the value.
        let code = unsafe { (self.0.required.get_offline_info)(id, BYTES, value.as_mut_ptr().cast(), &mut size) };
        self.check("aocl_mmd_get_offline_info", code).map(|_| value)
    }

    /// Turns a negative result into an error, with its cause if the library can tell it.
    fn check(&self, call: &str, code: c_int) -> Result<c_int> {
        match &self.0.extensions {
            _ if code >= 0 => Ok(code),
            Ok(ours) => {
                // SAFETY: the result is a C string, which is copied at once.
                let cause = unsafe { CStr::from_ptr((ours.last_error)()) }.to_string_lossy().into_owned();
                Err(types::error_of(code, cause))
            }
            Err(_) => Err(Error::Failed(format!("{call} failed with {code}"))),
        }
    }
}

impl std::fmt::Debug for Library {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Library").finish_non_exhaustive()
    }
}

fn needed<T>(group: &Optional<T>) -> Result<&T> {
    group.as_ref().map_err(|name| Error::Unavailable(format!("the MMD library has no {name}")))
}

fn to_text(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes.split(|&byte| byte == 0).next().unwrap_or_default()).into_owned()
}

fn to_c(name: &str) -> Result<CString> {
    CString::new(name).map_err(|_| Error::Argument(format!("{name:?} holds a NUL")))
}
