//! Which part of a sweep this process runs.

use std::fmt;
use std::str::FromStr;

/// Rank and size, as Open MPI, MVAPICH, MPICH and Intel MPI, and `srun` give them.
///
/// `SLURM_NTASKS` is of no use: a batch script has it too, where no other task is running.
const RANKS: [(&str, &str); 4] = [
    ("OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"),
    ("MV2_COMM_WORLD_RANK", "MV2_COMM_WORLD_SIZE"),
    ("PMI_RANK", "PMI_SIZE"),
    ("SLURM_PROCID", "SLURM_STEP_NUM_TASKS"),
];

/// Every `count`-th point.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Shard {
    index: u64,
    count: u64,
}

impl Shard {
    const WHOLE: Self = Self { index: 0, count: 1 };

    /// The shard that a Slurm job array, an MPI launcher, or one inside the other gives this process.
    pub fn from_launcher(variable: impl Fn(&str) -> Option<String>) -> Result<Self, String> {
        let number = |name: &str| {
            let parse =
                |text: String| text.trim().parse::<u32>().map_err(|_| format!("{name} is `{text}`, not a number"));
            variable(name).filter(|text| !text.is_empty()).map(|text| parse(text).map(u64::from)).transpose()
        };
        let mut task = Self::WHOLE;
        if let Some(id) = number("SLURM_ARRAY_TASK_ID")? {
            let step = number("SLURM_ARRAY_TASK_STEP")?.unwrap_or(1).max(1);
            let ends = number("SLURM_ARRAY_TASK_MIN")?.zip(number("SLURM_ARRAY_TASK_MAX")?);
            let spanned = ends.map(|(min, max)| max.abs_diff(min) / step + 1);
            let count = number("SLURM_ARRAY_TASK_COUNT")?.or(spanned).filter(|&count| count > 0);
            let count = count.filter(|&count| spanned.is_none_or(|spanned| spanned == count)).ok_or(
                "this Slurm array is not one range of known size; submit it as --array=0-N, or give --shard I/N",
            )?;
            task = Self { index: id / step % count, count };
        }
        for (rank, size) in RANKS {
            if let (Some(rank), Some(size @ 1..)) = (number(rank)?, number(size)?) {
                return Ok(Self { index: task.index * size + rank % size, count: task.count * size });
            }
        }
        Ok(task)
    }

    pub(crate) fn holds(self, point: usize) -> bool {
        point as u64 % self.count == self.index
    }

    pub(crate) fn is_whole(self) -> bool {
        self.count == 1
    }
}

impl FromStr for Shard {
    type Err = &'static str;

    /// `N/N` is `0/N`, so shards may be counted from 0 or from 1.
    fn from_str(text: &str) -> Result<Self, Self::Err> {
        match text.split_once('/').map(|(index, count)| (index.trim().parse::<u64>(), count.trim().parse())) {
            Some((Ok(index), Ok(count @ 1..))) if index <= count => Ok(Self { index: index % count, count }),
            _ => Err("give I/N, with I from 0 to N-1 or from 1 to N"),
        }
    }
}

impl fmt::Display for Shard {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.index, self.count)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn shard(variables: &str) -> Result<String, String> {
        let variables = variables.replace("ARRAY", "SLURM_ARRAY_TASK");
        let find = |name: &str| {
            variables.split(' ').find_map(|pair| pair.strip_prefix(name)?.strip_prefix('=')).map(String::from)
        };
        Shard::from_launcher(find).map(|shard| shard.to_string())
    }

    #[test]
    fn launchers_are_recognised() {
        for (variables, expected) in [
            ("", "0/1"),
            ("SLURM_PROCID=0 SLURM_NTASKS=8", "0/1"),
            ("SLURM_PROCID=3 SLURM_STEP_NUM_TASKS=8", "3/8"),
            ("PMI_RANK=1 PMI_SIZE=2", "1/2"),
            ("OMPI_COMM_WORLD_RANK=5 OMPI_COMM_WORLD_SIZE=6 SLURM_PROCID=0 SLURM_STEP_NUM_TASKS=2", "5/6"),
            ("ARRAY_ID=4 ARRAY_COUNT=4 ARRAY_MIN=1 ARRAY_MAX=4", "0/4"),
            ("ARRAY_ID=20 ARRAY_COUNT=3 ARRAY_MIN=10 ARRAY_MAX=30 ARRAY_STEP=10", "2/3"),
            ("ARRAY_ID=1 ARRAY_COUNT=2 PMI_RANK=2 PMI_SIZE=3", "5/6"),
        ] {
            assert_eq!(shard(variables).unwrap(), expected, "{variables}");
        }
    }

    #[test]
    fn an_array_with_gaps_would_miss_points() {
        assert!(shard("ARRAY_ID=7 ARRAY_COUNT=3 ARRAY_MIN=1 ARRAY_MAX=7").unwrap_err().contains("--shard"));
    }

    #[test]
    fn either_way_of_counting_covers_each_point_once() {
        for names in [["0/3", "1/3", "2/3"], ["1/3", "2/3", "3/3"]] {
            let shards = names.map(|name| name.parse::<Shard>().unwrap());
            assert!((0..10).all(|point| shards.iter().filter(|shard| shard.holds(point)).count() == 1));
        }
        assert!(["4/3", "0/0", "1", "-1/2"].iter().all(|text| text.parse::<Shard>().is_err()));
    }
}
