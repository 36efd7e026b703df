//! The stand-in for the vendor's SDK.
