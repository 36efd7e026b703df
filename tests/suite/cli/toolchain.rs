//! The cache, the compiler process, and images that must be rebuilt.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;

use aoclsim_aocx::{Build, File, Image};
use aoclsim_settings::{Settings, vars};
use aoclsim_tests::{Scratch, built, repository};
use aoclsim_timing::Board;
use aoclsim_toolchain::{Error, Options, Toolchain};

/// A toolchain with a cache of its own, whose compiler is a script that counts its runs.
struct Bench(Scratch);

impl Bench {
    fn new() -> Self {
        Self::running(&format!("exec '{}'", built("aoclsim-compiler").display()))
    }

    fn running(command: &str) -> Self {
        let scratch = Scratch::new();
        // A script that this process had open for writing could be busy in another test's forked child.
        scratch.write("script", format!("#!/bin/sh\necho >> '{}'\n{command}\n", scratch.path("runs").display()));
        aoclsim_tests::run(scratch.command("cp").args(["script", "compiler"])).success();
        fs::set_permissions(scratch.path("compiler"), fs::Permissions::from_mode(0o755)).unwrap();
        Self(scratch)
    }

    fn toolchain(&self, variables: &[(&str, &str)]) -> Toolchain {
        let lookup = |name: &str| match name {
            vars::CACHE_DIR => Some(self.0.path("cache").into()),
            _ => variables.iter().find(|(other, _)| *other == name).map(|(_, value)| value.into()),
        };
        Toolchain::new(&Settings::from_lookup(lookup).unwrap()).with_compiler(self.0.path("compiler"))
    }

    fn runs(&self) -> usize {
        fs::read(self.0.path("runs")).map_or(0, |runs| runs.len())
    }

    /// Builds a kernel whose name comes from a header, or else from the macro NAME.
    fn build(&self, toolchain: &Toolchain) -> Result<Image, Error> {
        let source = "#include \"name.h\"\nkernel void NAME(global int *x) { *x = 1; }";
        let dirs = ["first", "second dir"].map(|dir| format!("-I{}", self.0.path(dir).display()));
        let options = Options::from_words(&dirs).unwrap();
        Ok(toolchain.build(File::new("k.cl", source), &options, &Board::default())?.image)
    }

    fn header(&self, dir: &str, name: &str) -> PathBuf {
        self.0.write(&format!("{dir}/name.h"), format!("#ifndef NAME\n#define NAME {name}\n#endif\n"))
    }
}

fn kernel(image: &Image) -> &str {
    &image.build.as_ref().unwrap().design.kernels[0].name
}

fn without_llvm() -> Bench {
    Bench::running("echo 'error while loading shared libraries: libLLVM.so.19.1' >&2; exit 127")
}

#[test]
fn the_cache_notices_changed_shadowed_and_damaged_files() {
    let bench = Bench::new();
    let toolchain = bench.toolchain(&[]);
    let build = || (kernel(&bench.build(&toolchain).unwrap()).to_owned(), bench.runs());
    bench.header("second dir", "one");
    assert_eq!([build(), build()], [("one".into(), 1), ("one".into(), 1)]);
    bench.header("second dir", "two");
    assert_eq!(build(), ("two".into(), 2));
    bench.header("first", "three");
    assert_eq!(build(), ("three".into(), 3));
    for entry in fs::read_dir(bench.0.path("cache/builds")).unwrap() {
        fs::File::options().write(true).open(entry.unwrap().path()).unwrap().set_len(700).unwrap();
    }
    assert_eq!([build(), build()], [("three".into(), 4), ("three".into(), 4)]);
}

#[test]
fn a_cache_that_cannot_be_written_only_costs_time() {
    let bench = Bench::new();
    bench.0.write("cache", "a file, where the directory should be");
    bench.header("first", "one");
    assert_eq!(kernel(&bench.build(&bench.toolchain(&[])).unwrap()), "one");
}

#[test]
fn an_image_is_rebuilt_from_its_own_files_when_it_must_be() {
    let (bench, board) = (Bench::new(), Board::default());
    let header = bench.header("first", "one");
    let image = bench.build(&bench.toolchain(&[]).portable()).unwrap();
    fs::remove_file(header).unwrap();
    let altered = |change: fn(&mut Build)| {
        let mut image = image.clone();
        change(image.build.as_mut().unwrap());
        image
    };
    let other_cpu = altered(|build| build.objects[0].cpu_features.push("an extension to come".into()));
    let other_abi = altered(|build| build.abi_version += 1);

    assert_eq!(bench.toolchain(&[]).adapt(image.clone(), &board).unwrap(), image);
    assert_eq!(bench.runs(), 1);
    let tuned = &image.build.as_ref().unwrap().objects[0];
    for stale in [&other_cpu, &other_abi, &Image { build: None, ..image.clone() }] {
        let rebuilt = bench.toolchain(&[]).adapt(stale.clone(), &board).unwrap();
        assert_eq!(rebuilt.build.unwrap().objects[0].cpu_features, tuned.cpu_features);
    }
    let swept = bench.toolchain(&[(vars::DEFINES, "NAME=swept")]).adapt(image.clone(), &board).unwrap();
    assert_eq!(kernel(&swept), "swept");
    assert_ne!(swept.build.unwrap().hash(), image.build.as_ref().unwrap().hash());

    let bare = without_llvm();
    let baseline = bare.toolchain(&[]).prepare(other_cpu, &board).unwrap();
    assert_eq!(baseline.code, image.build.as_ref().unwrap().objects[1].code);
    let message = bare.toolchain(&[]).prepare(other_abi, &board).unwrap_err().to_string();
    assert!(message.contains("another release") && message.contains("apt install clang-19"), "{message}");

    let other_board = Board::named("de5net_a7").unwrap();
    let refusal = bench.toolchain(&[]).adapt(image.clone(), &other_board).unwrap_err().to_string();
    assert!(refusal.contains("aoclsim compile --board de5net_a7"), "{refusal}");
    assert_eq!(bench.toolchain(&[]).adapt_to_default(image.clone(), &other_board).unwrap().recipe.board, "de5net_a7");
    let moved = bench.toolchain(&[(vars::RETARGET, "1")]).adapt(image, &other_board).unwrap();
    assert_eq!(moved.recipe.board, "de5net_a7");
}

#[test]
fn a_killed_compiler_is_reported_and_nothing_is_cached() {
    let bench = Bench::running("printf '{\"log\":'; kill -KILL $$");
    let message = bench.build(&bench.toolchain(&[])).unwrap_err().to_string();
    assert_eq!(message, "the kernel compiler was killed, perhaps for want of memory");
    assert!(!bench.0.path("cache").exists());
}

#[test]
fn the_compiler_works_for_a_host_that_ignores_its_children() {
    let bench = Bench::running(&format!("exec env --ignore-signal=CHLD '{}'", built("aoclsim-compiler").display()));
    bench.header("first", "one");
    assert_eq!(kernel(&bench.build(&bench.toolchain(&[])).unwrap()), "one");
}

#[test]
fn an_image_of_the_first_format_still_runs() {
    let image = Image::read(&fs::read(repository("tests/suite/cli/format-1.aocx")).unwrap()).unwrap();
    let bench = Bench::new();
    let runnable = bench.toolchain(&[]).prepare(image, &Board::named("de5net_a7").unwrap()).unwrap();
    assert_eq!(runnable.recipe.fmax_mhz, Some(250.0));
    assert_eq!(runnable.design.kernels[0].name, "fill");
    assert_eq!(runnable.design.kernels[0].compute_units[0], 2);
}
