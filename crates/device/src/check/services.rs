//! The calls that `--check` adds to a kernel.

use aoclsim_protocol::check::{AccessFlags, Variable};
use aoclsim_protocol::native::Context;

use super::{Access, Checker};
use crate::compute::services::Activation;

/// Absent if checked code runs on a board that was not asked to check.
///
/// # Safety
///
/// The context is that of the calling kernel, and the result is dropped before the kernel goes on.
unsafe fn checker<'a>(context: *mut Context) -> Option<&'a mut Checker> {
    // SAFETY: a context is the start of its activation, and a checker serves one running kernel.
    unsafe { (*context.cast::<Activation>()).checker.as_mut() }
}

pub unsafe extern "C" fn access(
    context: *mut Context,
    site: u32,
    flags: u32,
    item: u32,
    address: *mut u8,
    bytes: u64,
    variable: *const Variable,
    base: *const u8,
) -> *mut u8 {
    // SAFETY: native code calls with its own context, and with null or one of its own constants.
    let (Some(checker), variable) = (unsafe { (checker(context), variable.as_ref()) }) else { return address };
    let flags = AccessFlags::from_bits_retain(flags);
    checker.access(&Access { site, flags, item, address: address as usize, bytes }, variable, base as usize) as *mut u8
}

pub unsafe extern "C" fn barrier(context: *mut Context, site: u32, item: u32) {
    // SAFETY: native code calls with its own context.
    if let Some(checker) = unsafe { checker(context) } {
        checker.reach_barrier(site, item);
    }
}

pub unsafe extern "C" fn enter_loop(context: *mut Context, loop_site: u32, entered: u32) {
    // SAFETY: native code calls with its own context.
    if let Some(checker) = unsafe { checker(context) } {
        checker.ivdep_loop(loop_site).iterate(entered != 0);
    }
}

pub unsafe extern "C" fn carried(context: *mut Context, loop_site: u32, safelen: u32) {
    // SAFETY: native code calls with its own context.
    if let Some(checker) = unsafe { checker(context) } {
        checker.check_carried(loop_site, safelen);
    }
}
