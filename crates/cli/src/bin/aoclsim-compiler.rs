//! The compiler's process. It is the only executable that links LLVM.

fn main() -> std::process::ExitCode {
    aoclsim_compiler::main()
}
