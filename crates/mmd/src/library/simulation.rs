//! The `aoclsim_mmd_*` calls of a library that has them.

use std::ffi::{CStr, c_int};
use std::ptr::NonNull;

use aoclsim_timing::Board;

use super::{Card, Extensions, needed, to_c, to_text};
use crate::abi::types;
use crate::{Completion, Error, Mmd, Op, Result, Simulation, Wait, Waited, Work};

impl Card {
    /// Makes a call of the extensions, whose negative results are errors.
    fn extension(&self, call: impl FnOnce(&Extensions, c_int) -> c_int) -> Result<c_int> {
        self.library.check("aoclsim_mmd", call(needed(&self.library.0.extensions)?, self.handle()))
    }
}

impl Simulation for Card {
    fn description(&self) -> Result<Board> {
        // SAFETY: with no capacity, nothing is written.
        let length = self.extension(|mmd, handle| unsafe { (mmd.description)(handle, std::ptr::null_mut(), 0) })?;
        let mut toml = vec![0; length as usize + 1];
        // SAFETY: the capacity is that of the buffer.
        self.extension(|mmd, handle| unsafe { (mmd.description)(handle, toml.as_mut_ptr(), toml.len()) })?;
        Board::from_toml(&to_text(&toml), "the library's board").map_err(|error| Error::Failed(error.to_string()))
    }

    fn select_board(&self, name: &str) -> Result<()> {
        let name = to_c(name)?;
        // SAFETY: the name is a C string.
        self.extension(|mmd, handle| unsafe { (mmd.select_board)(handle, name.as_ptr()) }).map(drop)
    }

    fn declare_waits(&self) -> Result<()> {
        // SAFETY: the call takes no pointers.
        self.extension(|mmd, handle| unsafe { (mmd.declare_waits)(handle) }).map(drop)
    }

    fn wait(&self, wait: Wait) -> Result<Waited> {
        let patience_ms = wait.patience.as_nanos().div_ceil(1_000_000).try_into().unwrap_or(u32::MAX);
        // SAFETY: the call takes no pointers.
        let code =
            self.extension(|mmd, handle| unsafe { (mmd.wait)(handle, wait.limit_ns, wait.completions, patience_ms) })?;
        let known = [Waited::Delivered, Waited::LimitReached, Waited::Idle, Waited::Blocked];
        Ok(known.into_iter().find(|&waited| waited as c_int == code).unwrap_or(Waited::Again))
    }

    fn wake(&self) {
        // SAFETY: the call takes no pointers.
        _ = self.extension(|mmd, handle| unsafe { (mmd.wake)(handle) });
    }

    fn fail_blocked(&self, queued: &[u32]) -> Result<()> {
        // SAFETY: the count is that of the list.
        self.extension(|mmd, handle| unsafe { (mmd.fail_blocked)(handle, queued.as_ptr(), queued.len()) }).map(drop)
    }

    fn take_completion(&self) -> Option<Completion> {
        let mut taken = types::Completion::default();
        // SAFETY: the completion has a place.
        self.extension(|mmd, handle| unsafe { (mmd.take_completion)(handle, &mut taken) })
            .ok()
            .filter(|&found| found == 1)?;
        let types::Completion { op, csr_address, sequence, start_ns, end_ns, cycles, fault } = taken;
        let work =
            Op::new(op).map_or(Work::Launch { csr_address: csr_address as u32, sequence }, |op| Work::Transfer { op });
        // SAFETY: a fault is a C string until this thread takes the next completion.
        let fault = (!fault.is_null()).then(|| unsafe { CStr::from_ptr(fault) }.to_string_lossy().into_owned());
        Some(Completion { work, start_ns, end_ns, cycles, fault })
    }

    fn time_ns(&self) -> Result<u64> {
        let mut time = 0;
        self.extension(|mmd, handle| {
            // SAFETY: the call takes no pointers.
            time = unsafe { (mmd.time_ns)(handle) };
            time.min(0) as c_int
        })?;
        Ok(time as u64)
    }

    fn advance_to(&self, time_ns: u64) -> Result<()> {
        // SAFETY: the call takes no pointers.
        self.extension(|mmd, handle| unsafe { (mmd.advance_to)(handle, time_ns) }).map(drop)
    }

    fn declare_buffer(&self, address: u64, bytes: u64, read_only: bool) -> Result<()> {
        // SAFETY: the call takes no pointers.
        self.extension(|mmd, handle| unsafe { (mmd.declare_buffer)(handle, address, bytes, read_only.into()) })
            .map(drop)
    }

    fn forget_buffer(&self, address: u64) -> Result<()> {
        // SAFETY: the call takes no pointers.
        self.extension(|mmd, handle| unsafe { (mmd.forget_buffer)(handle, address) }).map(drop)
    }

    fn declare_local_sizes(&self, csr_address: u32, sizes: &[u32]) -> Result<()> {
        // SAFETY: the count is that of the list.
        self.extension(|mmd, handle| unsafe {
            (mmd.declare_local_sizes)(handle, csr_address, sizes.as_ptr(), sizes.len())
        })
        .map(drop)
    }

    fn map(&self, address: u64, bytes: u64) -> Result<NonNull<u8>> {
        // SAFETY: the call takes no pointers.
        let pointer = unsafe { (needed(&self.library.0.extensions)?.map)(self.handle(), address, bytes) };
        NonNull::new(pointer).ok_or_else(|| self.check("aoclsim_mmd_map", types::INVALID_POINTER).unwrap_err())
    }
}
