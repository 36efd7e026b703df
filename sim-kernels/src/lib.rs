//! matmul, maxpool and vector_add as Rust kernels and as OpenCL C.
