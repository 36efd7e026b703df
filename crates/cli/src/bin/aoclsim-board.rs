//! The process in which compiled kernels run, out of their host's reach.

fn main() -> std::process::ExitCode {
    aoclsim_mmd::serve()
}
