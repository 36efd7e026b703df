//! The MMD's C ABI.
