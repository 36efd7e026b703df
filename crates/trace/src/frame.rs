//! The file's framing.
//!
//! A trace is [`MAGIC`], a little-endian `u32` version, and frames. A frame is its body's length (LEB128), the body,
//! and the body's CRC-32. A body is a board number (LEB128), a tag byte, and that record's fields in postcard's
//! encoding. A finished trace ends with a frame whose tag is [`END`].

use crate::varint;

pub const MAGIC: &[u8; 8] = b"AOCLTRC\n";
pub const VERSION: u32 = 1;
pub const HEADER_BYTES: usize = 12;
pub const END: u8 = 0;

pub fn header() -> Vec<u8> {
    [MAGIC.as_slice(), &VERSION.to_le_bytes()].concat()
}

pub fn put(out: &mut Vec<u8>, body: &[u8]) {
    varint::put(out, body.len() as u64);
    out.extend_from_slice(body);
    out.extend_from_slice(&crc32fast::hash(body).to_le_bytes());
}

pub fn put_end(out: &mut Vec<u8>) {
    put(out, &[0, END]);
}

pub fn is_finished(bytes: &[u8]) -> bool {
    let mut end = Vec::new();
    put_end(&mut end);
    bytes.ends_with(&end)
}

pub struct Frame<'a> {
    pub board: u64,
    pub tag: u8,
    pub fields: &'a [u8],
}

pub enum Broken {
    /// The bytes end inside the frame, as they may after a crash.
    Cut,
    Damaged,
}

/// Takes the first frame off `bytes`, or leaves them as they are.
pub fn take<'a>(bytes: &mut &'a [u8]) -> Result<Frame<'a>, Broken> {
    let mut rest = *bytes;
    let length = varint::take(&mut rest).ok_or(Broken::Cut)?;
    let mut body = rest.split_off(..length as usize).ok_or(Broken::Cut)?;
    let checksum = rest.split_off(..4).ok_or(Broken::Cut)?;
    if checksum != crc32fast::hash(body).to_le_bytes() {
        return Err(Broken::Damaged);
    }
    let board = varint::take(&mut body).ok_or(Broken::Damaged)?;
    let tag = *body.split_off_first().ok_or(Broken::Damaged)?;
    *bytes = rest;
    Ok(Frame { board, tag, fields: body })
}
