//! OpenCL C, its built-in library and the FPGA dialect.
