//! The simulator's side of `--clock simulated`. Without that flag's preloaded library, all of this does nothing.

use std::ffi::{CStr, c_void};
use std::mem::transmute;
use std::sync::LazyLock;

struct Preloaded {
    pause: extern "C" fn(),
    resume: extern "C" fn(),
    advance: extern "C" fn(u64),
}

static PRELOADED: LazyLock<Option<Preloaded>> = LazyLock::new(|| {
    let found = find();
    if found.is_none() && crate::get().is_ok_and(|settings| settings.simulated_clock) {
        tracing::error!(
            "{} needs libaoclsim_clock.so in LD_PRELOAD, so the host's clocks stay real; \
             use `aoclsim run --clock simulated` or `aoclsim env --clock simulated`",
            crate::vars::CLOCK
        );
    }
    found
});

fn find() -> Option<Preloaded> {
    // SAFETY: the name is a C string.
    let symbol = |name: &CStr| Some(unsafe { libc::dlsym(libc::RTLD_DEFAULT, name.as_ptr()) }).filter(|f| !f.is_null());
    // SAFETY: these are the signatures that the crate `aoclsim-clock` exports.
    unsafe {
        transmute::<*mut c_void, extern "C" fn(usize)>(symbol(c"aoclsim_clock_exempt")?)(find as *const () as usize);
        Some(Preloaded {
            pause: transmute::<*mut c_void, extern "C" fn()>(symbol(c"aoclsim_clock_pause")?),
            resume: transmute::<*mut c_void, extern "C" fn()>(symbol(c"aoclsim_clock_resume")?),
            advance: transmute::<*mut c_void, extern "C" fn(u64)>(symbol(c"aoclsim_clock_advance")?),
        })
    }
}

/// While one of these lives, on any thread, the host's clocks stand still. Ours do not.
#[must_use]
pub struct Pause(());

/// Marks the start of time that the host spends on the simulator, rather than on its own work.
pub fn pause() -> Pause {
    if let Some(preloaded) = &*PRELOADED {
        (preloaded.pause)();
    }
    Pause(())
}

impl Drop for Pause {
    fn drop(&mut self) {
        if let Some(preloaded) = &*PRELOADED {
            (preloaded.resume)();
        }
    }
}

/// Adds simulated time that the host waited for the board.
pub fn advance(nanoseconds: u64) {
    if let Some(preloaded) = &*PRELOADED {
        (preloaded.advance)(nanoseconds);
    }
}
