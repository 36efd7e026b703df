//! The calls that `--check` adds to a kernel.

use aoclsim_protocol::check::{AccessFlags, Trusted, Variable};
use aoclsim_protocol::native::Context;

use super::{Access, Checker};
use crate::compute::services::Activation;
use crate::compute::{FaultKind, Halt};

/// # Safety
///
/// The context is that of the calling kernel, and the result is dropped before the kernel goes on.
unsafe fn checker<'a>(context: *mut Context) -> &'a mut Checker {
    let activation = context.cast::<Activation>();
    let unasked = || Halt::Other(FaultKind::Refused, "was built for --check, which this board does not do".to_owned());
    // SAFETY: a context is the start of its activation, and a checker serves one running kernel.
    unsafe { (*activation).checker.as_mut().unwrap_or_else(|| Activation::abandon(activation, unasked())) }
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
    let (checker, variable) = unsafe { (checker(context), variable.as_ref()) };
    let flags = AccessFlags::from_bits_retain(flags);
    checker.access(&Access { site, flags, item, address: address as usize, bytes }, variable, base as usize) as *mut u8
}

pub unsafe extern "C" fn trusted(context: *mut Context) -> *const Trusted {
    // SAFETY: native code calls with its own context.
    unsafe { checker(context) }.regions.trusted()
}

pub unsafe extern "C" fn barrier(context: *mut Context, site: u32, item: u32) {
    // SAFETY: native code calls with its own context.
    unsafe { checker(context) }.reach_barrier(site, item);
}

pub unsafe extern "C" fn enter_loop(context: *mut Context, loop_site: u32, entered: u32) {
    // SAFETY: native code calls with its own context.
    unsafe { checker(context) }.iterate(loop_site, entered != 0);
}

pub unsafe extern "C" fn carried(context: *mut Context, loop_site: u32, safelen: u32) {
    // SAFETY: native code calls with its own context.
    unsafe { checker(context) }.check_carried(loop_site, safelen);
}
