//! Reading and writing the .aocx image.

pub mod design;
