//! The folder in which finished points are kept.
//!
//! A point is written whole or not at all, and by one shard, so the folder needs no lock that a network file system
//! might lack.

use std::fs;
use std::path::{Path, PathBuf};

use aoclsim_files::write_atomically_with;
use aoclsim_trace::Bound;
use serde::{Deserialize, Serialize};

use crate::Error;

const VERSION: u32 = 1;

/// How a point ended. Nothing in it depends on the machine that ran it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "status", rename_all = "snake_case")]
pub enum Outcome {
    Ok(Measurement),
    Failed {
        detail: String,
    },
    Timeout,
    /// Something outside ended it, so the next run tries it again.
    Killed {
        detail: String,
    },
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Measurement {
    pub simulated_ns: u64,
    pub kernel_ns: u64,
    pub bound: Bound,
}

impl Outcome {
    pub fn status(&self) -> &'static str {
        match self {
            Self::Ok(_) => "ok",
            Self::Failed { .. } => "failed",
            Self::Timeout => "timeout",
            Self::Killed { .. } => "killed",
        }
    }

    pub fn detail(&self) -> &str {
        match self {
            Self::Ok(_) => "",
            Self::Timeout => "it was still running at the --timeout",
            Self::Failed { detail } | Self::Killed { detail } => detail,
        }
    }

    pub fn measurement(&self) -> Option<Measurement> {
        if let Self::Ok(measurement) = self { Some(*measurement) } else { None }
    }
}

#[derive(Serialize, Deserialize)]
struct Entry {
    version: u32,
    /// For a person who looks in the folder.
    point: String,
    #[serde(flatten)]
    outcome: Outcome,
}

pub struct Store(PathBuf);

impl Store {
    /// The folder for these results: `results.sweep` for `results.csv`.
    pub fn beside(results: &Path) -> Result<Self, Error> {
        let folder = crate::results::sibling(results, "sweep");
        let made = fs::create_dir_all(&folder).and_then(|()| std::path::absolute(&folder));
        made.map(Self).map_err(|error| Error::Input(format!("cannot make {}: {error}", folder.display())))
    }

    pub fn path(&self, key: &str, extension: &str) -> PathBuf {
        self.0.join(format!("{key}.{extension}"))
    }

    /// `None` also for an entry that is damaged or from a later release: that point is simply run again.
    pub fn load(&self, key: &str) -> Option<Outcome> {
        parse(&fs::read(self.path(key, "json")).ok()?)
    }

    pub fn save(&self, key: &str, point: String, outcome: Outcome) -> Result<(), Error> {
        let (path, entry) = (self.path(key, "json"), Entry { version: VERSION, point, outcome });
        write_atomically_with(&path, |out| writeln!(out, "{}", serde_json::to_string(&entry)?))
            .map_err(Error::writing(path))
    }

    pub fn forget(&self, key: &str) -> Result<(), Error> {
        let path = self.path(key, "json");
        fs::remove_file(&path).or_else(|error| if path.exists() { Err(Error::writing(&path)(error)) } else { Ok(()) })
    }
}

fn parse(bytes: &[u8]) -> Option<Outcome> {
    serde_json::from_slice::<Entry>(bytes).ok().filter(|entry| entry.version == VERSION).map(|entry| entry.outcome)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn entries_of_format_1_stay_readable() {
        let outcomes: Vec<_> =
            include_str!("../fixtures/entries-v1.jsonl").lines().map(|line| parse(line.as_bytes())).collect();
        let measured = Measurement { simulated_ns: 181_250, kernel_ns: 96_000, bound: Bound::Bank };
        let failed = Outcome::Failed { detail: "the host exited with status 1".into() };
        assert_eq!(outcomes, [Some(Outcome::Ok(measured)), Some(failed), Some(Outcome::Timeout)]);
    }

    #[test]
    fn a_cut_or_later_entry_counts_as_missing() {
        assert_eq!(parse(br#"{"version":1,"point":"","status":"ok","simul"#), None);
        assert_eq!(parse(br#"{"version":2,"point":"","status":"timeout"}"#), None);
    }
}
