//! `aoclsim sweep`.
