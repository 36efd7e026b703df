//! A C host's three handlers, joined into one.

use std::ffi::{c_int, c_void};
use std::sync::Arc;

use super::types::{
    DeviceInterruptHandler, ECC_CORRECTABLE, ECC_UNCORRECTABLE, InterruptHandler, InterruptInfo, StatusHandler,
};
use super::{act, state};
use crate::Signal;

/// Each with the address of its user data.
#[derive(Clone, Copy, Default)]
pub(super) struct Handlers {
    interrupt: Option<(InterruptHandler, usize)>,
    device: Option<(DeviceInterruptHandler, usize)>,
    status: Option<(StatusHandler, usize)>,
}

impl Handlers {
    fn call(&self, handle: c_int, signal: Signal) {
        // SAFETY: the host gave us each function to be called like this, with its user data.
        unsafe {
            match (signal, *self) {
                (Signal::Interrupt, Self { interrupt: Some((handler, user)), .. }) => handler(handle, user as _),
                (Signal::Transfer { op, status }, Self { status: Some((handler, user)), .. }) => {
                    handler(handle, user as _, op.get() as _, status);
                }
                (Signal::Ecc { correctable }, Self { device: Some((handler, user)), .. }) => {
                    let exception_type = if correctable { ECC_CORRECTABLE } else { ECC_UNCORRECTABLE };
                    handler(
                        handle,
                        &mut InterruptInfo { exception_type, data: std::ptr::null_mut(), size: 0 },
                        user as _,
                    );
                }
                _ => {}
            }
        }
    }
}

fn change(call: &str, handle: c_int, change: impl FnOnce(&mut Handlers)) -> c_int {
    act(call, handle, |board| {
        let mut all = state().handlers.lock();
        let handlers = all.entry(handle).or_default();
        change(handlers);
        let handlers = *handlers;
        board.install(Arc::new(move |signal| handlers.call(handle, signal)), handlers.interrupt.is_some())
    })
}

#[unsafe(no_mangle)]
pub(super) unsafe extern "C" fn aocl_mmd_set_interrupt_handler(
    handle: c_int,
    handler: Option<InterruptHandler>,
    user: *mut c_void,
) -> c_int {
    change("aocl_mmd_set_interrupt_handler", handle, |all| all.interrupt = handler.zip(Some(user as usize)))
}

#[unsafe(no_mangle)]
pub(super) unsafe extern "C" fn aocl_mmd_set_device_interrupt_handler(
    handle: c_int,
    handler: Option<DeviceInterruptHandler>,
    user: *mut c_void,
) -> c_int {
    change("aocl_mmd_set_device_interrupt_handler", handle, |all| all.device = handler.zip(Some(user as usize)))
}

#[unsafe(no_mangle)]
pub(super) unsafe extern "C" fn aocl_mmd_set_status_handler(
    handle: c_int,
    handler: Option<StatusHandler>,
    user: *mut c_void,
) -> c_int {
    change("aocl_mmd_set_status_handler", handle, |all| all.status = handler.zip(Some(user as usize)))
}
