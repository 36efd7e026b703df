//! The OpenCL installable client driver.
