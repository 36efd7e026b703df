//! Reading a board's autodiscovery ROM through its kernel interface.

use aoclsim_protocol::autodiscovery::{Autodiscovery, MAX_BYTES};
use aoclsim_protocol::csr::{cra_rom, interface};

use crate::{Error, Mmd, Result};

/// What the loaded design says of itself. Reading may change the segment register.
pub fn read_autodiscovery(board: &dyn Mmd) -> Result<Autodiscovery> {
    let mut id = [0; 4];
    board.read_registers(interface::ID, &mut id)?;
    let text = match u32::from_le_bytes(id) {
        interface::ID_FIXED_ROM => {
            let mut text = vec![0; interface::ROM_BYTES as usize];
            board.read_registers(interface::ROM, &mut text)?;
            text
        }
        interface::ID_CRA_ROM => {
            let digits = read_cra(board, cra_rom::LENGTH, 8)?;
            let length = str::from_utf8(&digits).ok().and_then(|digits| u32::from_str_radix(digits, 16).ok());
            let place =
                length.filter(|&length| length as usize <= MAX_BYTES).and_then(|n| Some((cra_rom::start(n)?, n)));
            let (start, length) =
                place.ok_or_else(|| Error::Failed("the board's ROM states no valid length".to_owned()))?;
            let mut text = read_cra(board, start, length.next_multiple_of(4))?;
            text.truncate(length as usize);
            text
        }
        other => return Err(Error::Failed(format!("the kernel interface has the unknown id {other:#x}"))),
    };
    String::from_utf8_lossy(&text)
        .parse()
        .map_err(|error| Error::Failed(format!("the board's ROM is unreadable: {error}")))
}

fn read_cra(board: &dyn Mmd, address: u32, bytes: u32) -> Result<Vec<u8>> {
    let mut data = vec![0; bytes as usize];
    // The ROM's size is a power of two, so whole windows of it line up with segments.
    for (part, address) in
        data.chunks_mut(interface::WINDOW_BYTES as usize).zip((address..).step_by(interface::WINDOW_BYTES as usize))
    {
        let (segment, offset) = interface::locate(address);
        board.write_registers(interface::SEGMENT, &segment.to_le_bytes())?;
        board.read_registers(offset, part)?;
    }
    Ok(data)
}
