//! `aocl diagnose`: what this machine lacks, and a kernel run on each board as a host would run it.

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use aoclsim_settings::Component;

use super::self_test::OpenCl;
use crate::commands::compile::settings;
use crate::commands::version::clang_version;
use crate::failure::{Outcome, print};
use crate::sdk::Sdk;
use crate::sdk::tree::system_library;

struct Finding {
    subject: String,
    result: Result<String, String>,
    /// Nothing can run without it.
    essential: bool,
}

pub fn run(only: Option<u32>) -> Outcome {
    let (settings, sdk) = (settings()?, Sdk::open()?);
    print(super::device_list()?)?;
    let mut passed = true;
    let mut show = |Finding { subject, result, essential }| {
        passed &= result.is_ok() || !essential;
        let (mark, detail) = match result {
            Ok(detail) => ("ok", detail),
            Err(detail) => (if essential { "FAILED" } else { "missing" }, detail),
        };
        print(format!("{mark:8}{subject:24}{detail}\n"))
    };
    for finding in requirements(&sdk) {
        show(finding)?;
    }
    for (name, value) in sdk.variables() {
        // SAFETY: this process has no other thread yet.
        unsafe { std::env::set_var(name, value) };
    }
    let opencl = OpenCl::load();
    for index in (0..settings.boards).filter(|&index| only.is_none_or(|only| only == index)) {
        let result = opencl.as_ref().map_err(Clone::clone).and_then(|opencl| opencl.test_device(index as usize));
        show(Finding { subject: format!("a kernel on acl{index}"), result, essential: true })?;
    }
    print(if passed { "\nDIAGNOSTIC_PASSED\n" } else { "\nDIAGNOSTIC_FAILED\n" })?;
    Ok(if passed { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

fn requirements(sdk: &Sdk) -> Vec<Finding> {
    let shown = |path: PathBuf| path.display().to_string();
    let part = |component: Component| {
        let result = sdk.component(component).canonicalize().map(shown);
        let result = result.map_err(|_| "it belongs beside aoclsim: install aoclsim again".to_owned());
        Finding { subject: component.file_name().to_owned(), result, essential: true }
    };
    let package = |subject: &str, found: Option<String>, package: &str, purpose: Option<&str>| Finding {
        subject: subject.to_owned(),
        result: found
            .ok_or_else(|| format!("apt install {package}{}", purpose.map(|p| format!(", {p}")).unwrap_or_default())),
        essential: purpose.is_none(),
    };
    let header = |name| {
        ["/usr/include", "/usr/local/include"].map(|dir| Path::new(dir).join(name)).into_iter().find(|p| p.is_file())
    };
    let bindings = header("CL/opencl.hpp").or_else(|| header("CL/cl2.hpp"));
    let parts = [Component::OpenClLibrary, Component::MmdLibrary, Component::Board, Component::Compiler];
    let packages = [
        package("clang", clang_version(), "clang-19 libclc-19", None),
        package("OpenCL loader", system_library("libOpenCL.so.1").map(shown), "ocl-icd-libopencl1", None),
        package("OpenCL headers", header("CL/cl.h").map(shown), "opencl-headers", Some("to build hosts")),
        package(
            "OpenCL C++ bindings",
            bindings.map(shown),
            "opencl-clhpp-headers",
            Some("to build hosts that use them"),
        ),
    ];
    parts.into_iter().map(part).chain(packages).collect()
}
