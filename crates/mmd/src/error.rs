//! Why an MMD call failed.

pub type Result<T> = std::result::Result<T, Error>;

/// Each message names the cause and, where there is one, the way out.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A handle that was never returned, has been closed, or belongs to the process that this one forked from.
    #[error("{0}")]
    Handle(String),
    /// A null pointer, an offset out of range, an unknown register or name.
    #[error("{0}")]
    Argument(String),
    /// An image that cannot be loaded. The board keeps the design that it had.
    #[error("{0}")]
    Image(String),
    #[error("{0}")]
    OutOfMemory(String),
    /// The board, or the library that drives it, cannot be had.
    #[error("{0}")]
    Unavailable(String),
    /// The board refused or failed an operation that was well formed.
    #[error("{0}")]
    Failed(String),
}
