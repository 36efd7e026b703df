//! End-to-end tests of the built executables and libraries.
