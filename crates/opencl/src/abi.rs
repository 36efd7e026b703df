//! The pointers that a host passes, as types that can be used without `unsafe`.
//!
//! Only a C caller can make one of these, by calling an entry point that takes it. So each is either null or as valid
//! as the specification demands of that argument, and the methods here rely on nothing else.

use std::alloc::Layout;
use std::borrow::Cow;
use std::ffi::{CStr, c_char, c_void};

use crate::error::{Result, require};

/// Where a host wants one or more results, if it does.
#[repr(transparent)]
pub struct Out<T>(*mut T);

impl<T> Out<T> {
    pub const NOWHERE: Self = Self(std::ptr::null_mut());

    pub fn is_wanted(&self) -> bool {
        !self.0.is_null()
    }

    pub fn set(&self, value: T) {
        self.fill(1, [value]);
    }

    /// Stores the first `capacity` of `values` at most. `capacity` is what the host said that its array holds.
    pub fn fill(&self, capacity: usize, values: impl IntoIterator<Item = T>) {
        if self.is_wanted() {
            for (index, value) in values.into_iter().take(capacity).enumerate() {
                // SAFETY: the host passed room for `capacity` values.
                unsafe { self.0.add(index).write_unaligned(value) };
            }
        }
    }

    /// The same memory as an argument of another type, where the specification says that it is one.
    pub fn as_input<U>(&self) -> In<U> {
        In(self.0.cast())
    }
}

/// An array of the host's.
#[repr(transparent)]
pub struct In<T>(*const T);

impl<T> In<T> {
    pub const NONE: Self = Self(std::ptr::null());

    pub fn is_null(&self) -> bool {
        self.0.is_null()
    }

    /// `None` if the pointer is null, or cannot be such an array. `len` is what the host said that its array holds.
    pub fn get(&self, len: usize) -> Option<&[T]> {
        let possible = !self.is_null() && self.0.is_aligned() && Layout::array::<T>(len).is_ok();
        // SAFETY: the host passed `len` values, which stay unchanged during the call.
        possible.then(|| unsafe { std::slice::from_raw_parts(self.0, len) })
    }

    /// A list that is absent exactly if its count is 0. `None` if the pointer and the count disagree.
    pub fn optional(&self, count: u32) -> Option<&[T]> {
        if count == 0 { self.is_null().then_some(&[]) } else { self.get(count as usize) }
    }

    /// A list that must have at least one entry.
    pub fn required(&self, count: u32, what: &str) -> Result<&[T]> {
        let list = self.get(count as usize).unwrap_or_default();
        require!(!list.is_empty(), CL_INVALID_VALUE, "the list of {what} is null or its count is 0");
        Ok(list)
    }
}

impl<T: Copy + Default + PartialEq> In<T> {
    /// A list of names and values, with the zero that ends it. Empty if the pointer is null.
    pub fn properties(&self) -> &[T] {
        let ends_at = |len: &usize| self.get(len + 1).is_none_or(|list| list[*len] == T::default());
        (0..).step_by(2).find(ends_at).and_then(|len| self.get(len + 1)).unwrap_or_default()
    }
}

impl In<u8> {
    /// A C string.
    pub fn bytes(&self) -> Option<&[u8]> {
        // SAFETY: the host passed a string that ends in NUL.
        (!self.is_null()).then(|| unsafe { CStr::from_ptr(self.0.cast::<c_char>()) }.to_bytes())
    }

    pub fn text(&self) -> Option<Cow<'_, str>> {
        self.bytes().map(String::from_utf8_lossy)
    }
}

/// The pairs of a list from [`In::properties`].
pub fn pairs<T: Copy>(properties: &[T]) -> impl Iterator<Item = (T, T)> {
    properties.as_chunks().0.iter().map(|&[name, value]| (name, value))
}

/// Whether a list from [`In::properties`] has some name twice.
pub fn repeats_a_name<T: Copy + PartialEq>(properties: &[T]) -> bool {
    pairs(properties).enumerate().any(|(index, (name, _))| pairs(properties).take(index).any(|pair| pair.0 == name))
}

/// A pointer that is passed on but never followed here.
#[repr(transparent)]
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Opaque(pub *mut c_void);

// SAFETY: it is only a number to us, and OpenCL lets callbacks have it on any thread.
unsafe impl Send for Opaque {}
// SAFETY: as above.
unsafe impl Sync for Opaque {}

impl Opaque {
    pub fn is_null(self) -> bool {
        self.0.is_null()
    }
}
