//! Simulated time, declared waits, buffers and fault injection.

use std::cell::RefCell;
use std::ffi::{CString, c_char, c_int, c_void};
use std::time::Duration;

use super::types::{self, ECC_CORRECTABLE, ECC_UNCORRECTABLE};
use super::{LAST_ERROR, act, array, attempt, c_string, null, on_board, put, put_text, text};
use crate::{Completion, Error, Injection, SimBoard, Simulation, Wait, Work};

thread_local! {
    static LAST_FAULT: RefCell<CString> = RefCell::default();
}

#[unsafe(no_mangle)]
pub(super) extern "C" fn aoclsim_mmd_last_error() -> *const c_char {
    LAST_ERROR.try_with(|last| last.borrow().as_ptr()).unwrap_or(c"".as_ptr())
}

#[unsafe(no_mangle)]
pub(super) unsafe extern "C" fn aoclsim_mmd_description(handle: c_int, toml: *mut c_char, capacity: usize) -> c_int {
    // SAFETY: the header asks this of the caller.
    on_board("aoclsim_mmd_description", handle, |board| unsafe {
        put_text(&board.description()?.to_toml(), toml, capacity)
    })
}

#[unsafe(no_mangle)]
pub(super) unsafe extern "C" fn aoclsim_mmd_select_board(handle: c_int, name: *const c_char) -> c_int {
    // SAFETY: the header asks this of the caller.
    act("aoclsim_mmd_select_board", handle, |board| board.select_board(&unsafe { text(name, "the name") }?))
}

#[unsafe(no_mangle)]
pub(super) extern "C" fn aoclsim_mmd_time_ns(handle: c_int) -> i64 {
    on_board("aoclsim_mmd_time_ns", handle, |board| Ok(board.time_ns()?.try_into().unwrap_or(i64::MAX)))
}

#[unsafe(no_mangle)]
pub(super) extern "C" fn aoclsim_mmd_advance_to(handle: c_int, time_ns: u64) -> c_int {
    act("aoclsim_mmd_advance_to", handle, |board| board.advance_to(time_ns))
}

#[unsafe(no_mangle)]
pub(super) unsafe extern "C" fn aoclsim_mmd_take_completion(handle: c_int, to: *mut types::Completion) -> c_int {
    on_board("aoclsim_mmd_take_completion", handle, |board| {
        if to.is_null() {
            return Err(null("the place for the completion"));
        }
        let Some(Completion { work, start_ns, end_ns, cycles, fault }) = board.take_completion() else { return Ok(0) };
        let (op, csr_address, sequence) = match work {
            Work::Launch { csr_address, sequence } => (0, csr_address.into(), sequence),
            Work::Transfer { op } => (op.get(), 0, 0),
        };
        let fault = fault.map_or(std::ptr::null(), |fault| {
            LAST_FAULT.with_borrow_mut(|last| {
                *last = c_string(&fault);
                last.as_ptr()
            })
        });
        // SAFETY: the header asks this of the caller.
        unsafe { put(to, types::Completion { op, csr_address, sequence, start_ns, end_ns, cycles, fault }) };
        Ok(1)
    })
}

#[unsafe(no_mangle)]
pub(super) extern "C" fn aoclsim_mmd_declare_waits(handle: c_int) -> c_int {
    act("aoclsim_mmd_declare_waits", handle, |board| board.declare_waits())
}

#[unsafe(no_mangle)]
pub(super) extern "C" fn aoclsim_mmd_wait(handle: c_int, limit_ns: u64, completions: u32, patience_ms: u32) -> c_int {
    let wait = Wait { limit_ns, completions, patience: Duration::from_millis(patience_ms.into()) };
    on_board("aoclsim_mmd_wait", handle, |board| Ok(board.wait(wait)? as c_int))
}

#[unsafe(no_mangle)]
pub(super) extern "C" fn aoclsim_mmd_wake(handle: c_int) -> c_int {
    act("aoclsim_mmd_wake", handle, |board| {
        board.wake();
        Ok(())
    })
}

#[unsafe(no_mangle)]
pub(super) unsafe extern "C" fn aoclsim_mmd_fail_blocked(handle: c_int, queued: *const u32, count: usize) -> c_int {
    // SAFETY: the header asks this of the caller.
    act("aoclsim_mmd_fail_blocked", handle, |board| board.fail_blocked(unsafe { array(queued, count, "the list") }?))
}

#[unsafe(no_mangle)]
pub(super) extern "C" fn aoclsim_mmd_declare_buffer(handle: c_int, address: u64, size: u64, read_only: c_int) -> c_int {
    act("aoclsim_mmd_declare_buffer", handle, |board| board.declare_buffer(address, size, read_only != 0))
}

#[unsafe(no_mangle)]
pub(super) extern "C" fn aoclsim_mmd_forget_buffer(handle: c_int, address: u64) -> c_int {
    act("aoclsim_mmd_forget_buffer", handle, |board| board.forget_buffer(address))
}

#[unsafe(no_mangle)]
pub(super) unsafe extern "C" fn aoclsim_mmd_declare_local_sizes(
    handle: c_int,
    csr_address: u32,
    sizes: *const u32,
    count: usize,
) -> c_int {
    act("aoclsim_mmd_declare_local_sizes", handle, |board| {
        // SAFETY: the header asks this of the caller.
        board.declare_local_sizes(csr_address, unsafe { array(sizes, count, "the list") }?)
    })
}

#[unsafe(no_mangle)]
pub(super) extern "C" fn aoclsim_mmd_map(handle: c_int, address: u64, size: u64) -> *mut c_void {
    let mapped = attempt("aoclsim_mmd_map", || SimBoard::from_handle(handle)?.map(address, size));
    mapped.map_or(std::ptr::null_mut(), |pointer| pointer.as_ptr().cast())
}

#[unsafe(no_mangle)]
pub(super) extern "C" fn aoclsim_mmd_inject(handle: c_int, injection: c_int, value: u64) -> c_int {
    act("aoclsim_mmd_inject", handle, |board| {
        board.inject(match (injection, value) {
            (1, ns) => Injection::LateInterrupt { ns },
            (2, _) => Injection::LostInterrupt,
            (3, _) => Injection::FailedTransfer,
            (4, _) => Injection::FailedProgramming,
            (5, ECC_CORRECTABLE | ECC_UNCORRECTABLE) => Injection::Ecc { correctable: value == ECC_CORRECTABLE },
            _ => return Err(Error::Argument(format!("there is no injection {injection} with value {value}"))),
        })
    })
}
