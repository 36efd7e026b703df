//! OpenCL C to a timing model and native code.

mod ir;
