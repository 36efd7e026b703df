//! The C library's functions that tell the time, or that wait until one.

use std::arch::naked_asm;
use std::ffi::{CStr, c_int, c_void};
use std::sync::atomic::{AtomicI64, AtomicPtr, Ordering};

use libc::{CLOCK_MONOTONIC, CLOCK_REALTIME, clockid_t, time_t, timespec, timeval};

use crate::{is_exempt, timeline};

const SECOND: i64 = 1_000_000_000;
const UNKNOWN: i64 = i64::MIN;
/// How far each clock is ahead of `CLOCK_MONOTONIC`, by its id.
static EPOCHS: [AtomicI64; 12] = [const { AtomicI64::new(UNKNOWN) }; 12];

/// Calls the function that ours hides.
macro_rules! real {
    ($name:ident($($arg:expr => $type:ty),*)) => {{
        static FUNCTION: AtomicPtr<c_void> = AtomicPtr::new(std::ptr::null_mut());
        let function = next(&FUNCTION, concat!(stringify!($name), "\0"));
        std::mem::transmute::<*mut c_void, unsafe extern "C-unwind" fn($($type),*) -> c_int>(function)($($arg),*)
    }};
}

fn next(cache: &AtomicPtr<c_void>, name: &str) -> *mut c_void {
    let mut function = cache.load(Ordering::Relaxed);
    if function.is_null() {
        let name = CStr::from_bytes_with_nul(name.as_bytes()).expect("the name is terminated").as_ptr();
        // SAFETY: both names are C strings. Some of glibc's releases give `dlsym` the oldest version of a function,
        // which for condition variables has another layout.
        function = unsafe {
            let versioned = libc::dlvsym(libc::RTLD_NEXT, name, c"GLIBC_2.3.2".as_ptr());
            if versioned.is_null() { libc::dlsym(libc::RTLD_NEXT, name) } else { versioned }
        };
        cache.store(function, Ordering::Relaxed);
    }
    function
}

pub fn real_ns(clock: clockid_t) -> i64 {
    let mut time = from_ns(0);
    // SAFETY: the signature is the C library's, and `time` can be written.
    unsafe { real!(clock_gettime(clock => clockid_t, &mut time => *mut timespec)) };
    to_ns(time)
}

/// `None` for clocks of CPU time, and while no simulator has spoken.
fn host_ns(clock: clockid_t) -> Option<i64> {
    let clock = match clock {
        libc::CLOCK_REALTIME_COARSE => CLOCK_REALTIME,
        libc::CLOCK_MONOTONIC_COARSE => CLOCK_MONOTONIC,
        CLOCK_REALTIME | CLOCK_MONOTONIC | libc::CLOCK_MONOTONIC_RAW | libc::CLOCK_BOOTTIME | libc::CLOCK_TAI => clock,
        _ => return None,
    };
    timeline::has_started().then(|| epoch(clock) + timeline::now())
}

fn epoch(clock: clockid_t) -> i64 {
    let epoch = &EPOCHS[clock as usize];
    if clock == CLOCK_MONOTONIC {
        return 0;
    }
    if epoch.load(Ordering::Relaxed) == UNKNOWN {
        // Of a few tries, the one that was not descheduled between its readings.
        let measure = |_| -real_ns(CLOCK_MONOTONIC) + real_ns(clock);
        let lead = (0..3).map(measure).min().unwrap_or_default();
        let _ = epoch.compare_exchange(UNKNOWN, lead, Ordering::Relaxed, Ordering::Relaxed);
    }
    epoch.load(Ordering::Relaxed)
}

fn to_ns(time: timespec) -> i64 {
    time.tv_sec.saturating_mul(SECOND).saturating_add(time.tv_nsec)
}

fn from_ns(ns: i64) -> timespec {
    timespec { tv_sec: ns.div_euclid(SECOND), tv_nsec: ns.rem_euclid(SECOND) }
}

/// Passes its return address on, since the simulator's own libraries must see the real time.
#[unsafe(no_mangle)]
#[unsafe(naked)]
unsafe extern "C" fn clock_gettime(clock: clockid_t, time: *mut timespec) -> c_int {
    naked_asm!("mov rdx, [rsp]", "jmp {}", sym clock_gettime_for)
}

unsafe extern "C" fn clock_gettime_for(clock: clockid_t, time: *mut timespec, caller: usize) -> c_int {
    // SAFETY: the signature is the C library's, and where that succeeds, `time` can be written.
    unsafe {
        let status = real!(clock_gettime(clock => clockid_t, time => *mut timespec));
        if status == 0
            && !is_exempt(caller)
            && let Some(ns) = host_ns(clock)
        {
            *time = from_ns(ns);
        }
        status
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn gettimeofday(time: *mut timeval, zone: *mut c_void) -> c_int {
    // SAFETY: the signature is the C library's, and the caller's `time` is null or can be written.
    unsafe {
        let status = real!(gettimeofday(time => *mut timeval, zone => *mut c_void));
        if let (Some(time), Some(now)) = (time.as_mut(), host_ns(CLOCK_REALTIME).map(from_ns)) {
            *time = timeval { tv_sec: now.tv_sec, tv_usec: now.tv_nsec / 1000 };
        }
        status
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn time(result: *mut time_t) -> time_t {
    let seconds = host_ns(CLOCK_REALTIME).unwrap_or_else(|| real_ns(CLOCK_REALTIME)) / SECOND;
    // SAFETY: the caller's pointer is null or can be written.
    if let Some(result) = unsafe { result.as_mut() } {
        *result = seconds;
    }
    seconds
}

/// The real time that is as far off as the host believes its deadline to be. All clocks differ from the host's by the
/// same amount, so it does not matter which one the deadline is on.
fn real_deadline(deadline: timespec) -> timespec {
    let is_valid = (0..SECOND).contains(&deadline.tv_nsec) && deadline.tv_sec >= 0;
    match host_ns(CLOCK_MONOTONIC).filter(|_| is_valid) {
        Some(now) => from_ns(to_ns(deadline).saturating_add(real_ns(CLOCK_MONOTONIC) - now).max(0)),
        None => deadline,
    }
}

/// These are cancellation points, which unwind.
macro_rules! waits_until {
    ($($name:ident($($arg:ident: $type:ty),*);)*) => {$(
        #[unsafe(no_mangle)]
        unsafe extern "C-unwind" fn $name($($arg: $type,)* deadline: *const timespec) -> c_int {
            // SAFETY: the signature is the C library's, and the caller's deadline is null or can be read.
            unsafe {
                let moved = deadline.as_ref().map(|deadline| real_deadline(*deadline));
                let deadline = moved.as_ref().map_or(deadline, std::ptr::from_ref);
                real!($name($($arg => $type,)* deadline => *const timespec))
            }
        }
    )*};
}

waits_until! {
    pthread_cond_timedwait(condition: *mut c_void, mutex: *mut c_void);
    pthread_cond_clockwait(condition: *mut c_void, mutex: *mut c_void, clock: clockid_t);
    pthread_mutex_timedlock(mutex: *mut c_void);
    pthread_mutex_clocklock(mutex: *mut c_void, clock: clockid_t);
    sem_timedwait(semaphore: *mut c_void);
    sem_clockwait(semaphore: *mut c_void, clock: clockid_t);
}

#[unsafe(no_mangle)]
unsafe extern "C-unwind" fn clock_nanosleep(
    clock: clockid_t,
    flags: c_int,
    time: *const timespec,
    rest: *mut timespec,
) -> c_int {
    // SAFETY: the signature is the C library's, and the caller's time is null or can be read.
    unsafe {
        let is_deadline = flags & libc::TIMER_ABSTIME != 0 && host_ns(clock).is_some();
        let moved = time.as_ref().filter(|_| is_deadline).map(|deadline| real_deadline(*deadline));
        let time = moved.as_ref().map_or(time, std::ptr::from_ref);
        real!(clock_nanosleep(clock => clockid_t, flags => c_int, time => *const timespec, rest => *mut timespec))
    }
}
