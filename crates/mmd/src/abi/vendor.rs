//! Opening, programming, reading and writing.
//!
//! `aocl_mmd_reprogram` must stay unexported: Intel's runtime cannot program through a library that has both calls.

use std::ffi::{c_char, c_int, c_void};

use aoclsim_protocol::csr::interface;

use super::types::PRESERVE_GLOBAL_MEM;
use super::{act, array, attempt, null, on_board, state, text};
use crate::{Error, Mmd, Op, Result, SimBoard, globals};

pub(super) const KERNEL_INTERFACE: c_int = 0;
pub(super) const MEMORY_INTERFACE: c_int = 2;

#[unsafe(no_mangle)]
pub(super) unsafe extern "C" fn aocl_mmd_open(name: *const c_char) -> c_int {
    let open = || {
        // SAFETY: the header asks this of the caller.
        let board = SimBoard::open(&unsafe { text(name, "the name") }?)?;
        let handle = board.handle();
        state().openings.lock().entry(handle).or_default().push(board);
        Ok(handle)
    };
    attempt("aocl_mmd_open", open).unwrap_or_else(|code| code)
}

#[unsafe(no_mangle)]
pub(super) extern "C" fn aocl_mmd_close(handle: c_int) -> c_int {
    act("aocl_mmd_close", handle, |_| {
        let mut openings = state().openings.lock();
        let opening = openings.get_mut(&handle).and_then(Vec::pop);
        openings.retain(|_, boards| !boards.is_empty());
        drop(openings);
        drop(opening.ok_or_else(|| Error::Handle(format!("handle {handle} belongs to the runtime that opened it")))?);
        if globals::get().find(handle).is_err() {
            state().handlers.lock().remove(&handle);
            state().channels.lock().retain(|&(board, _), _| board != handle);
        }
        Ok(())
    })
}

#[unsafe(no_mangle)]
pub(super) unsafe extern "C" fn aocl_mmd_program(handle: c_int, image: *mut c_void, size: usize, mode: c_int) -> c_int {
    on_board("aocl_mmd_program", handle, |board| {
        // SAFETY: the header asks this of the caller.
        let image = unsafe { array(image.cast::<u8>(), size, "the image") }?;
        board.program(image, mode & PRESERVE_GLOBAL_MEM != 0).map(|()| handle)
    })
}

#[unsafe(no_mangle)]
pub(super) extern "C" fn aocl_mmd_yield(handle: c_int) -> c_int {
    on_board("aocl_mmd_yield", handle, |board| board.yield_now().map(c_int::from)).max(0)
}

#[unsafe(no_mangle)]
pub(super) unsafe extern "C" fn aocl_mmd_read(
    handle: c_int,
    op: Option<Op>,
    size: usize,
    to: *mut c_void,
    interface: c_int,
    offset: usize,
) -> c_int {
    act("aocl_mmd_read", handle, |board| match interface {
        // SAFETY: the header asks this of the caller.
        MEMORY_INTERFACE => unsafe { board.read_memory(op, offset as u64, to.cast(), size) },
        _ => {
            let offset = register_offset(interface, offset, to, size)?;
            let mut data = vec![0; size];
            board.read_registers(offset, &mut data)?;
            // SAFETY: the header asks this of the caller, whose bytes may be uninitialised.
            unsafe { to.cast::<u8>().copy_from_nonoverlapping(data.as_ptr(), size) };
            complete(&board, op)
        }
    })
}

#[unsafe(no_mangle)]
pub(super) unsafe extern "C" fn aocl_mmd_write(
    handle: c_int,
    op: Option<Op>,
    size: usize,
    from: *const c_void,
    interface: c_int,
    offset: usize,
) -> c_int {
    act("aocl_mmd_write", handle, |board| match interface {
        // SAFETY: the header asks this of the caller.
        MEMORY_INTERFACE => unsafe { board.write_memory(op, offset as u64, from.cast(), size) },
        _ => {
            let offset = register_offset(interface, offset, from, size)?;
            // SAFETY: the header asks this of the caller.
            board.write_registers(offset, unsafe { array(from.cast(), size, "the data") }?)?;
            complete(&board, op)
        }
    })
}

#[unsafe(no_mangle)]
pub(super) extern "C" fn aocl_mmd_copy(
    handle: c_int,
    op: Option<Op>,
    size: usize,
    interface: c_int,
    from: usize,
    to: usize,
) -> c_int {
    act("aocl_mmd_copy", handle, |board| match interface {
        MEMORY_INTERFACE => board.copy_memory(op, from as u64, to as u64, size),
        _ => Err(Error::Argument(format!("only global memory, interface {MEMORY_INTERFACE}, can be copied within"))),
    })
}

/// Checks a register access as far as it can be before its bytes are touched.
fn register_offset(interface: c_int, offset: usize, data: *const c_void, size: usize) -> Result<u32> {
    if interface != KERNEL_INTERFACE {
        return Err(Error::Argument(format!(
            "there is no interface {interface}: registers are {KERNEL_INTERFACE}, and global memory is {MEMORY_INTERFACE}"
        )));
    }
    if data.is_null() {
        return Err(null("the data"));
    }
    let within = offset.checked_add(size).is_some_and(|end| end <= (interface::ROM + interface::ROM_BYTES) as usize);
    within.then_some(offset as u32).ok_or_else(|| {
        Error::Argument(format!("the kernel interface has no register of {size} bytes at offset {offset:#x}"))
    })
}

fn complete(board: &SimBoard, op: Option<Op>) -> Result<()> {
    if let Some(op) = op {
        board.core()?.complete_at_once(op, 0);
    }
    Ok(())
}
