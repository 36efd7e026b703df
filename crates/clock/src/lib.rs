//! The library that `--clock simulated` preloads. It makes the host's clocks count the host's own work, plus the
//! simulated time that it waited for the board.
//!
//! The simulator drives it through `aoclsim_settings::host_clock`. Until then, every call passes through, so shells and
//! other programs that inherit `LD_PRELOAD` are unaffected.

mod interpose;
mod timeline;

use std::ffi::{c_int, c_void};
use std::sync::atomic::{AtomicUsize, Ordering};

/// The code of the simulator's libraries, whose timeouts need the real time. A process has at most the ICD and the MMD.
static EXEMPT: [[AtomicUsize; 2]; 4] = [const { [const { AtomicUsize::new(0) }; 2] }; 4];

/// Lets the library whose code holds `address` see the real clocks.
#[unsafe(no_mangle)]
extern "C" fn aoclsim_clock_exempt(address: usize) {
    extern "C" fn visit(object: *mut libc::dl_phdr_info, _: usize, address: *mut c_void) -> c_int {
        static USED: AtomicUsize = AtomicUsize::new(0);
        // SAFETY: the dynamic loader passes a valid description, with that many program headers.
        let (base, headers) = unsafe {
            ((*object).dlpi_addr, std::slice::from_raw_parts((*object).dlpi_phdr, (*object).dlpi_phnum.into()))
        };
        let mut segments = headers.iter().filter(|header| header.p_type == libc::PT_LOAD).map(|header| {
            let start = base.wrapping_add(header.p_vaddr) as usize;
            start..start + header.p_memsz as usize
        });
        let Some(code) = segments.find(|segment| segment.contains(&address.addr())) else { return 0 };
        if let Some([start, end]) = EXEMPT.get(USED.fetch_add(1, Ordering::Relaxed)) {
            start.store(code.start, Ordering::Relaxed);
            end.store(code.end, Ordering::Release);
        }
        1
    }
    // SAFETY: `visit` has the required signature, and only compares the address.
    unsafe { libc::dl_iterate_phdr(Some(visit), address as *mut c_void) };
}

fn is_exempt(caller: usize) -> bool {
    EXEMPT.iter().any(|[start, end]| caller < end.load(Ordering::Acquire) && caller >= start.load(Ordering::Relaxed))
}

/// Stops the clocks until as many calls of [`aoclsim_clock_resume`].
#[unsafe(no_mangle)]
extern "C" fn aoclsim_clock_pause() {
    timeline::pause();
}

#[unsafe(no_mangle)]
extern "C" fn aoclsim_clock_resume() {
    timeline::resume();
}

#[unsafe(no_mangle)]
extern "C" fn aoclsim_clock_advance(nanoseconds: u64) {
    timeline::advance(nanoseconds);
}
