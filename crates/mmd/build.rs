fn main() {
    // Intel's runtime unloads its MMD at exit, even while the library's threads are running.
    println!("cargo::rustc-link-arg-cdylib=-Wl,-z,nodelete");
    println!("cargo::rerun-if-changed=build.rs");
}
