//! A board that is reached through a library's C functions.

use std::ffi::{c_int, c_void};
use std::ptr::NonNull;
use std::sync::atomic::{AtomicI32, Ordering};

use antidote::Mutex;

use super::{Library, Required, TEXT_BYTES, needed, to_c, to_text};
use crate::abi::types::{ECC_CORRECTABLE, InterruptInfo, OUT_OF_MEMORY, PRESERVE_GLOBAL_MEM, info, offline};
use crate::{Direction, Error, Handler, Mmd, Op, Result, Signal, Simulation};

/// What the library's calls back are given as their user data.
type Listener = Mutex<Option<Handler>>;

/// An open board of a [`Library`].
pub struct Card {
    pub(super) library: Library,
    /// Programming may change it.
    handle: AtomicI32,
    kernel_interface: c_int,
    memory_interface: c_int,
    uses_yield: bool,
    /// Leaked, as a library may call back even after it has been told to close.
    listener: &'static Listener,
}

impl Card {
    pub(super) fn open(library: Library, name: &str) -> Result<Self> {
        let c_name = to_c(name)?;
        // SAFETY: the name is a C string.
        let handle = library.check("aocl_mmd_open", unsafe { (library.0.required.open)(c_name.as_ptr()) });
        let handle = handle.map_err(|error| Error::Unavailable(format!("cannot open board `{name}`: {error}")))?;
        let mut card = Self {
            uses_yield: library.offline_info::<4>(offline::USES_YIELD).is_ok_and(|value| value != [0; 4]),
            library,
            handle: AtomicI32::new(handle),
            kernel_interface: 0,
            memory_interface: 0,
            listener: Box::leak(Box::default()),
        };
        card.kernel_interface = c_int::from_ne_bytes(card.info(info::KERNEL_INTERFACES)?);
        card.memory_interface = c_int::from_ne_bytes(card.info(info::MEMORY_INTERFACE)?);
        Ok(card)
    }

    fn functions(&self) -> &Required {
        &self.library.0.required
    }

    pub(super) fn check(&self, call: &str, code: c_int) -> Result<()> {
        self.library.check(call, code).map(drop)
    }

    fn info<const BYTES: usize>(&self, id: c_int) -> Result<[u8; BYTES]> {
        let (mut value, mut size) = ([0; BYTES], 0);
        // SAFETY: the capacity is that of the value.
        let code =
            unsafe { (self.functions().get_info)(self.handle(), id, BYTES, value.as_mut_ptr().cast(), &mut size) };
        self.check("aocl_mmd_get_info", code).map(|()| value)
    }

    /// Libraries forget their handlers when they are programmed.
    fn listen(&self) -> Result<()> {
        if self.listener.lock().is_none() {
            return Ok(());
        }
        let (handle, user) = (self.handle(), std::ptr::from_ref(self.listener).cast_mut().cast());
        // SAFETY: the handlers take the user data for what it is, and it lives for ever.
        unsafe {
            self.check("aocl_mmd_set_status_handler", (self.functions().set_status_handler)(handle, on_status, user))?;
            let code = (self.functions().set_interrupt_handler)(handle, on_interrupt, user);
            self.check("aocl_mmd_set_interrupt_handler", code)?;
            let Ok(device) = &self.library.0.device_interrupts else { return Ok(()) };
            let code = (device.set_device_interrupt_handler)(handle, on_device_interrupt, user);
            self.check("aocl_mmd_set_device_interrupt_handler", code)
        }
    }

    /// Borrows a host channel's buffer, lets `copy` use up to `most` bytes of it, and acknowledges them.
    fn exchange(&self, channel: i32, most: usize, copy: impl FnOnce(*mut u8, usize)) -> Result<usize> {
        let channels = needed(&self.library.0.channels)?;
        let (mut lent, mut status) = (0, 0);
        // SAFETY: both results have a place.
        let buffer = unsafe { (channels.get_buffer)(self.handle(), channel, &mut lent, &mut status) };
        self.check("aocl_mmd_hostchannel_get_buffer", status)?;
        let count = lent.min(most);
        if buffer.is_null() || count == 0 {
            return Ok(0);
        }
        copy(buffer, count);
        // SAFETY: the status has a place.
        let used = unsafe { (channels.ack_buffer)(self.handle(), channel, count, &mut status) };
        self.check("aocl_mmd_hostchannel_ack_buffer", status).map(|()| used)
    }
}

/// # Safety
/// `user` must be a [`Listener`].
unsafe fn signal(user: *mut c_void, signal: Signal) {
    // SAFETY: as the caller promises.
    let handler = unsafe { &*user.cast::<Listener>() }.lock().clone();
    handler.inspect(|handler| handler(signal));
}

unsafe extern "C" fn on_interrupt(_: c_int, user: *mut c_void) {
    // SAFETY: the user data is what `listen` gave.
    unsafe { signal(user, Signal::Interrupt) };
}

unsafe extern "C" fn on_status(_: c_int, user: *mut c_void, op: *mut c_void, status: c_int) {
    if let Some(op) = Op::new(op as usize) {
        // SAFETY: the user data is what `listen` gave.
        unsafe { signal(user, Signal::Transfer { op, status }) };
    }
}

unsafe extern "C" fn on_device_interrupt(_: c_int, info: *mut InterruptInfo, user: *mut c_void) {
    // SAFETY: the user data is what `listen` gave, and the information is the library's to lend.
    unsafe {
        signal(
            user,
            Signal::Ecc { correctable: info.as_ref().is_some_and(|info| info.exception_type == ECC_CORRECTABLE) },
        )
    };
}

impl Drop for Card {
    fn drop(&mut self) {
        let handler = self.listener.lock().take();
        drop(handler);
        // SAFETY: the handle is open, and is not used again.
        unsafe { (self.functions().close)(self.handle()) };
    }
}

impl std::fmt::Debug for Card {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Card").field("handle", &self.handle).finish_non_exhaustive()
    }
}

impl Mmd for Card {
    fn handle(&self) -> i32 {
        self.handle.load(Ordering::Relaxed)
    }

    fn name(&self) -> Result<String> {
        Ok(to_text(&self.info::<TEXT_BYTES>(info::BOARD_NAME)?))
    }

    fn read_registers(&self, offset: u32, data: &mut [u8]) -> Result<()> {
        let (read, interface) = (self.functions().read, self.kernel_interface);
        // SAFETY: the size is that of the data.
        self.check("aocl_mmd_read", unsafe {
            read(self.handle(), None, data.len(), data.as_mut_ptr(), interface, offset as usize)
        })
    }

    fn write_registers(&self, offset: u32, data: &[u8]) -> Result<()> {
        let (write, interface) = (self.functions().write, self.kernel_interface);
        // SAFETY: the size is that of the data.
        self.check("aocl_mmd_write", unsafe {
            write(self.handle(), None, data.len(), data.as_ptr(), interface, offset as usize)
        })
    }

    unsafe fn read_memory(&self, op: Option<Op>, address: u64, to: *mut u8, bytes: usize) -> Result<()> {
        // SAFETY: as the caller promises.
        let code =
            unsafe { (self.functions().read)(self.handle(), op, bytes, to, self.memory_interface, address as usize) };
        self.check("aocl_mmd_read", code)
    }

    unsafe fn write_memory(&self, op: Option<Op>, address: u64, from: *const u8, bytes: usize) -> Result<()> {
        // SAFETY: as the caller promises.
        let code = unsafe {
            (self.functions().write)(self.handle(), op, bytes, from, self.memory_interface, address as usize)
        };
        self.check("aocl_mmd_write", code)
    }

    fn copy_memory(&self, op: Option<Op>, from: u64, to: u64, bytes: usize) -> Result<()> {
        // SAFETY: the call takes no pointers.
        let code = unsafe {
            (self.functions().copy)(self.handle(), op, bytes, self.memory_interface, from as usize, to as usize)
        };
        self.check("aocl_mmd_copy", code)
    }

    fn program(&self, image: &[u8], keep_memory: bool) -> Result<()> {
        let (functions, handle) = (&self.library.0, self.handle());
        let mode = if keep_memory { PRESERVE_GLOBAL_MEM } else { 0 };
        let code = match (&functions.programming, &functions.old_programming) {
            (Err(_), Ok(_)) if keep_memory => {
                return Err(Error::Failed(
                    "an MMD older than 18.1 cannot keep global memory while programming".to_owned(),
                ));
            }
            // SAFETY: the size is that of the image.
            (Err(_), Ok(old)) => unsafe { (old.reprogram)(handle, image.as_ptr(), image.len()) },
            // SAFETY: the size is that of the image.
            (current, _) => unsafe { (needed(current)?.program)(handle, image.as_ptr(), image.len(), mode) },
        };
        self.handle.store(self.library.check("aocl_mmd_program", code)?, Ordering::Relaxed);
        self.listen()
    }

    fn set_handler(&self, handler: Handler) -> Result<()> {
        let replaced = self.listener.lock().replace(handler);
        drop(replaced);
        self.listen()
    }

    fn uses_yield(&self) -> bool {
        self.uses_yield
    }

    fn yield_now(&self) -> Result<bool> {
        // SAFETY: the call takes no pointers.
        Ok(self.library.check("aocl_mmd_yield", unsafe { (self.functions().r#yield)(self.handle()) })? > 0)
    }

    fn allocate_shared(&self, bytes: usize, alignment: usize) -> Result<NonNull<u8>> {
        let allocate = needed(&self.library.0.allocation)?.host_alloc;
        let mut code = OUT_OF_MEMORY;
        // SAFETY: one handle is passed, no properties, and a place for the error.
        let allocation = unsafe { allocate(&mut self.handle(), 1, bytes, alignment, std::ptr::null_mut(), &mut code) };
        NonNull::new(allocation).ok_or_else(|| self.check("aocl_mmd_host_alloc", code.min(-1)).unwrap_err())
    }

    unsafe fn free_shared(&self, allocation: NonNull<u8>) -> Result<()> {
        // SAFETY: as the caller promises.
        self.check("aocl_mmd_free", unsafe { (needed(&self.library.0.allocation)?.free)(allocation.as_ptr()) })
    }

    fn open_channel(&self, name: &str, bytes: usize, direction: Direction) -> Result<i32> {
        let (create, name) = (needed(&self.library.0.channels)?.create, to_c(name)?);
        // SAFETY: the name is a C string.
        let channel = unsafe { create(self.handle(), name.as_ptr(), bytes, direction as c_int) };
        self.library.check("aocl_mmd_hostchannel_create", channel)
    }

    fn close_channel(&self, channel: i32) -> Result<()> {
        let destroy = needed(&self.library.0.channels)?.destroy;
        // SAFETY: the call takes no pointers.
        self.check("aocl_mmd_hostchannel_destroy", unsafe { destroy(self.handle(), channel) })
    }

    fn write_channel(&self, channel: i32, data: &[u8]) -> Result<usize> {
        // SAFETY: the count is within both the data and the buffer on loan.
        self.exchange(channel, data.len(), |buffer, count| unsafe { buffer.copy_from(data.as_ptr(), count) })
    }

    fn read_channel(&self, channel: i32, data: &mut [u8]) -> Result<usize> {
        // SAFETY: the count is within both the data and the buffer on loan.
        self.exchange(channel, data.len(), |buffer, count| unsafe { buffer.copy_to(data.as_mut_ptr(), count) })
    }

    fn simulation(&self) -> Option<&dyn Simulation> {
        self.library.0.extensions.is_ok().then_some(self)
    }
}
