//! The invocation image: a launch's NDRange as it stands in the kernel's registers.

use serde::{Deserialize, Serialize};

use crate::csr::CsrVersion;

/// An NDRange. Unused dimensions have size 1.
///
/// `global_size[0]`, `local_size[0]` and `work_group_size` are divided by the kernel's vector lanes.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Invocation {
    pub work_dim: u32,
    pub work_group_size: u32,
    pub global_size: [u32; 3],
    pub num_groups: [u32; 3],
    pub local_size: [u32; 3],
    pub global_offset: [u64; 3],
}

/// Why an invocation image describes no NDRange.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum InvalidRange {
    #[error("work_dim is {0}, not 1, 2 or 3")]
    Dimensions(u32),
    #[error("in dimension {dimension}, {groups} groups of {local} do not make a global size of {global}")]
    Sizes { dimension: usize, global: u32, groups: u32, local: u32 },
    #[error("the work-group size is {0}, which is not the product of the local sizes")]
    GroupSize(u32),
}

impl Invocation {
    /// The size of the image from CSR version 4 on.
    pub const BYTES: usize = 72;

    /// A single work-item. The registers hold this at power-up, and runtimes rely on it.
    pub const TASK: Self = Self {
        work_dim: 1,
        work_group_size: 1,
        global_size: [1; 3],
        num_groups: [1; 3],
        local_size: [1; 3],
        global_offset: [0; 3],
    };

    /// The image of a range, with the derived fields filled in.
    pub fn new(work_dim: u32, global_size: [u32; 3], local_size: [u32; 3], global_offset: [u64; 3]) -> Self {
        Self {
            work_dim,
            work_group_size: local_size.into_iter().fold(1, u32::saturating_mul),
            global_size,
            num_groups: [0, 1, 2].map(|d| global_size[d].checked_div(local_size[d]).unwrap_or(0)),
            local_size,
            global_offset,
        }
    }

    /// Checks that the fields agree with each other.
    pub fn validate(&self) -> Result<(), InvalidRange> {
        if !(1..=3).contains(&self.work_dim) {
            return Err(InvalidRange::Dimensions(self.work_dim));
        }
        for dimension in 0..3 {
            let (global, groups, local) =
                (self.global_size[dimension], self.num_groups[dimension], self.local_size[dimension]);
            if local == 0 || groups.checked_mul(local) != Some(global) {
                return Err(InvalidRange::Sizes { dimension, global, groups, local });
            }
        }
        if self.local_size.into_iter().try_fold(1, u32::checked_mul) != Some(self.work_group_size) {
            return Err(InvalidRange::GroupSize(self.work_group_size));
        }
        Ok(())
    }

    /// The bytes to write at [`Registers::invocation`](crate::csr::Registers::invocation).
    /// Version 3 has room for only the low 32 bits of each offset.
    pub fn encode(&self, version: CsrVersion) -> Vec<u8> {
        let sizes = [self.global_size, self.num_groups, self.local_size];
        let mut bytes = Vec::with_capacity(Self::BYTES);
        for word in [self.work_dim, self.work_group_size].iter().chain(sizes.as_flattened()) {
            bytes.extend(word.to_le_bytes());
        }
        if version == CsrVersion::V3 {
            bytes.extend(self.global_offset.iter().flat_map(|&offset| (offset as u32).to_le_bytes()));
        } else {
            bytes.extend([0; 4]);
            bytes.extend(self.global_offset.iter().flat_map(|offset| offset.to_le_bytes()));
        }
        bytes
    }

    /// Reads an image of version 4 or 5.
    pub fn decode(bytes: &[u8; Self::BYTES]) -> Self {
        let (words, _) = bytes.as_chunks::<4>();
        let word = |index: usize| u32::from_le_bytes(words[index]);
        let triple = |first: usize| [word(first), word(first + 1), word(first + 2)];
        Self {
            work_dim: word(0),
            work_group_size: word(1),
            global_size: triple(2),
            num_groups: triple(5),
            local_size: triple(8),
            global_offset: [12, 14, 16].map(|low| u64::from(word(low)) | u64::from(word(low + 1)) << 32),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn fields_stand_at_their_offsets() {
        let range = Invocation::new(2, [64, 6, 1], [16, 2, 1], [1 << 40, 7, 0]);
        let bytes = range.encode(CsrVersion::V5);
        assert_eq!([0, 4, 8, 20, 24, 32, 53, 56].map(|offset| bytes[offset]), [2, 32, 64, 4, 3, 16, 1, 7]);
        assert_eq!(Invocation::decode(&bytes.try_into().unwrap()), range);
        let old = range.encode(CsrVersion::V3);
        assert_eq!((old.len(), old[48]), (56, 7));
    }

    #[test]
    fn inconsistent_ranges_are_named() {
        assert_eq!(Invocation::TASK.validate(), Ok(()));
        assert_eq!(Invocation::decode(&[0; 72]).validate(), Err(InvalidRange::Dimensions(0)));
        let uneven = Invocation::new(1, [10, 1, 1], [4, 1, 1], [0; 3]);
        assert_eq!(uneven.validate(), Err(InvalidRange::Sizes { dimension: 0, global: 10, groups: 2, local: 4 }));
        assert_eq!(Invocation { work_group_size: 2, ..Invocation::TASK }.validate(), Err(InvalidRange::GroupSize(2)));
    }
}
