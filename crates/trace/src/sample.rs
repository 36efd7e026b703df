//! Shared by this crate's tests.

use proptest::test_runner::{Config, RngSeed};

pub fn seeded() -> Config {
    Config { rng_seed: RngSeed::Fixed(1), cases: 64, failure_persistence: None, ..Config::default() }
}
