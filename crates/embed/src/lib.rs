//! Embeds a dependency's shared library in an executable, since `cargo install` copies nothing else.
//!
//! Cargo builds the `cdylib` of a dependency beside its `rlib`, under a name that only rustc's command line reveals.
//! A build script runs too early to find it, and Cargo's artifact dependencies are not stable.

use std::path::Path;

use proc_macro::TokenStream;

/// `shared_library!(crate_name)` is an `Option<&'static [u8]>`, and `None` where nothing was linked, as in
/// `cargo check`.
#[proc_macro]
pub fn shared_library(crate_name: TokenStream) -> TokenStream {
    let prefix = format!("{crate_name}=");
    let rlib = std::env::args_os().find_map(|arg| Some(arg.to_str()?.strip_prefix(&prefix)?.to_owned()));
    let library = rlib.filter(|path| path.ends_with(".rlib")).map(|path| Path::new(&path).with_extension("so"));
    let expression = match library.and_then(|path| path.canonicalize().ok()) {
        Some(path) => format!("Some(include_bytes!({:?}).as_slice())", path.to_string_lossy()),
        None => "None".to_owned(),
    };
    expression.parse().expect("the expression is valid Rust")
}
