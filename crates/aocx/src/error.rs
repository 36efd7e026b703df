/// Why a file cannot be used as an image. Each message says what the file is, and the way out.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    #[error("this is {0}, not an .aocx image; build one with `aoclsim compile KERNEL.cl` or our `aoc`")]
    Foreign(&'static str),
    #[error(
        "this image was built by the vendor's compiler{details} and holds {holds}, which aoclsim cannot run; \
         rebuild it from its .cl file with `aoclsim compile KERNEL.cl` or our `aoc`"
    )]
    Vendor { details: String, holds: &'static str },
    #[error("the image is truncated: it ends after {actual} of at least {expected} bytes; copy or build it again")]
    Truncated { actual: u64, expected: u64 },
    #[error("the image is damaged: {0}; copy or build it again")]
    Damaged(String),
    #[error("the image has format {0}, from a later release of aoclsim; upgrade, or rebuild it from its .cl file")]
    Newer(u32),
    #[error("the file has {0} bytes, and an image has at most {max}", max = crate::MAX_IMAGE_BYTES)]
    TooLarge(u64),
}

impl Error {
    pub(crate) fn damaged(cause: impl ToString) -> Self {
        Self::Damaged(cause.to_string())
    }

    /// Guesses what was passed in place of an image.
    pub(crate) fn foreign(bytes: &[u8]) -> Self {
        const SIGNATURES: [(&[u8], &str); 8] = [
            (b"\x7fELF\x02", "a 64-bit program or library"),
            (b"xclbin", "a Xilinx xclbin"),
            (b"\x03\x02\x23\x07", "a SPIR-V module"),
            (b"BC\xc0\xde", "LLVM bitcode"),
            (b"poclbin", "a PoCL program binary"),
            (b"\x1f\x8b", "a gzip archive"),
            (b"PK\x03\x04", "a zip archive"),
            (b"version https://git-lfs", "a Git LFS pointer"),
        ];
        let head = &bytes[..bytes.len().min(4096)];
        Self::Foreign(match SIGNATURES.iter().find(|(signature, _)| bytes.starts_with(signature)) {
            Some((_, what)) => what,
            None if bytes.is_empty() => "an empty file",
            None if head.iter().all(|&byte| byte >= b' ' || byte.is_ascii_whitespace()) => "text, perhaps source code",
            None => "a file of unknown kind",
        })
    }
}
