//! Host channels, whose C interface lends the host a buffer.

use std::ffi::{c_char, c_int, c_void};
use std::sync::Arc;

use antidote::Mutex;

use super::{act, attempt, null, on_board, put, state, text};
use crate::{Direction, Error, Mmd, Result, SimBoard};

/// The most that is lent at once.
const MOST_BYTES: usize = 1 << 20;

/// The buffer on loan: room for the host to fill, or data that it has not yet acknowledged.
pub(super) struct Staging {
    /// Never moves, so that a pointer stays good until the channel is destroyed.
    bytes: Box<[u8]>,
    lent: usize,
}

pub(super) type SharedStaging = Arc<Mutex<Staging>>;

fn staging(handle: c_int, channel: c_int) -> Result<SharedStaging> {
    let found = state().channels.lock().get(&(handle, channel)).cloned();
    found.ok_or_else(|| Error::Argument(format!("host channel {channel} is not open")))
}

#[unsafe(no_mangle)]
pub(super) unsafe extern "C" fn aocl_mmd_hostchannel_create(
    handle: c_int,
    name: *mut c_char,
    bytes: usize,
    direction: c_int,
) -> c_int {
    on_board("aocl_mmd_hostchannel_create", handle, |board| {
        let direction = [Direction::ToHost, Direction::ToDevice].into_iter().find(|&known| known as c_int == direction);
        let direction = direction.ok_or_else(|| Error::Argument("a direction is 0 or 1".to_owned()))?;
        // SAFETY: the header asks this of the caller.
        let channel = board.open_channel(&unsafe { text(name, "the name") }?, bytes, direction)?;
        let staging = Staging { bytes: vec![0; bytes.min(MOST_BYTES)].into(), lent: 0 };
        state().channels.lock().insert((handle, channel), Arc::new(Mutex::new(staging)));
        Ok(channel)
    })
}

#[unsafe(no_mangle)]
pub(super) extern "C" fn aocl_mmd_hostchannel_destroy(handle: c_int, channel: c_int) -> c_int {
    act("aocl_mmd_hostchannel_destroy", handle, |board| {
        state().channels.lock().remove(&(handle, channel));
        board.close_channel(channel)
    })
}

#[unsafe(no_mangle)]
pub(super) unsafe extern "C" fn aocl_mmd_hostchannel_get_buffer(
    handle: c_int,
    channel: c_int,
    size: *mut usize,
    status: *mut c_int,
) -> *mut c_void {
    let lend = || {
        let (board, staging) = (SimBoard::from_handle(handle)?, staging(handle, channel)?);
        if size.is_null() {
            return Err(null("the place for the size"));
        }
        let Staging { bytes, lent } = &mut *staging.lock();
        match board.core()?.channel_direction(channel)? {
            Direction::ToDevice => *lent = board.core()?.write_channel(channel, &[])?.1.min(bytes.len()),
            Direction::ToHost => *lent += board.read_channel(channel, &mut bytes[*lent..])?,
        }
        Ok((bytes.as_mut_ptr(), *lent))
    };
    let result = attempt("aocl_mmd_hostchannel_get_buffer", lend);
    let (buffer, lent) = result.unwrap_or((std::ptr::null_mut(), 0));
    // SAFETY: the header asks this of the caller.
    unsafe {
        put(size, lent);
        put(status, result.err().unwrap_or(0));
    }
    buffer.cast()
}

#[unsafe(no_mangle)]
pub(super) unsafe extern "C" fn aocl_mmd_hostchannel_ack_buffer(
    handle: c_int,
    channel: c_int,
    used: usize,
    status: *mut c_int,
) -> usize {
    let take_back = || {
        let (board, staging) = (SimBoard::from_handle(handle)?, staging(handle, channel)?);
        let Staging { bytes, lent } = &mut *staging.lock();
        let mut used = used.min(*lent);
        match board.core()?.channel_direction(channel)? {
            Direction::ToDevice => used = board.write_channel(channel, &bytes[..used])?,
            Direction::ToHost => bytes.copy_within(used..*lent, 0),
        }
        *lent -= used;
        Ok(used)
    };
    let result = attempt("aocl_mmd_hostchannel_ack_buffer", take_back);
    // SAFETY: the header asks this of the caller.
    unsafe { put(status, result.err().unwrap_or(0)) };
    result.unwrap_or(0)
}
