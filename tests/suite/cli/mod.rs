//! The `aoclsim` command.
