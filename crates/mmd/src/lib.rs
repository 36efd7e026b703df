//! The aocl_mmd C ABI and the link to the simulated board.
