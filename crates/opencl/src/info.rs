//! The answers of `clGet…Info` calls.

use bytemuck::NoUninit;

use crate::abi::Out;
use crate::error::{Error, Result, error, require};
use crate::handle::{Id, Object};

/// Where a host wants an answer.
pub struct Reply {
    pub capacity: usize,
    pub value: Out<u8>,
    pub size: Out<usize>,
}

impl Reply {
    pub fn value<T: NoUninit>(&self, value: T) -> Result {
        self.list(&[value])
    }

    pub fn flag(&self, flag: bool) -> Result {
        self.value(u32::from(flag))
    }

    pub fn id<T: Object>(&self, id: Id<T>) -> Result {
        self.value(id.address())
    }

    pub fn ids<T: Object>(&self, ids: impl Iterator<Item = Id<T>>) -> Result {
        self.list(&ids.map(Id::address).collect::<Vec<_>>())
    }

    pub fn text(&self, text: impl AsRef<[u8]>) -> Result {
        self.list(&[text.as_ref(), &[0]].concat())
    }

    pub fn list<T: NoUninit>(&self, values: &[T]) -> Result {
        let bytes: &[u8] = bytemuck::cast_slice(values);
        self.announce(bytes.len())?;
        self.value.fill(self.capacity, bytes.iter().copied());
        Ok(())
    }

    /// Gives the answer's size, and checks that there is room for it.
    pub fn announce(&self, bytes: usize) -> Result {
        self.size.set(bytes);
        let capacity = self.capacity;
        require!(
            !self.value.is_wanted() || capacity >= bytes,
            CL_INVALID_VALUE,
            "the answer has {bytes} bytes, but there is room for {capacity}"
        );
        Ok(())
    }
}

pub fn unknown(name: u32) -> Error {
    error!(CL_INVALID_VALUE, "{name:#x} is not something that can be asked here")
}
