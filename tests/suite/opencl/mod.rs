//! The OpenCL host API.
