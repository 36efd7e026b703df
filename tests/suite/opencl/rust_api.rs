//! The Rust API with OpenCL C, and over an MMD library.

use aoclsim_runtime::{Board, BoardOptions, Error, Local, NdRange, Result, Value};
use aoclsim_tests::{Scratch, built, run};

const SOURCE: &str = r#"
    typedef struct { int offset; short factors[2]; } Scale;
    kernel void scale(global int *data, Scale scale, int2 extra, local int *tile) {
        size_t i = get_local_id(0);
        tile[i] = data[get_global_id(0)];
        barrier(CLK_LOCAL_MEM_FENCE);
        data[get_global_id(0)] = tile[i ^ 1] * scale.factors[1] + scale.offset + extra.y + BIAS;
        if (get_global_id(0) == 0) printf("done\n");
    }"#;

fn scale_on(board: &Board, program: &aoclsim_runtime::Program) -> Result<()> {
    let (data, queue) = (board.buffer_from(&[1, 2, 3, 4])?, board.queue());
    let args = (&data, Value([100, 10 << 16]), [0, 2000], Local::of::<i32>(2));
    let report = queue.launch(&program.kernel("scale")?, NdRange::new([4]).local([2]), args)?.wait()?;
    assert_eq!((queue.read(&data)?, report.printed.as_str()), (vec![32120, 32110, 32140, 32130], "done\n"));
    assert!(report.end_ns > report.start_ns);
    Ok(())
}

fn image(scratch: &Scratch) -> std::path::PathBuf {
    scratch.write("scale.cl", SOURCE);
    run(&mut scratch.aoclsim(["compile", "scale.cl", "-DBIAS=30000"])).success();
    scratch.path("scale.aocx")
}

#[test]
fn opencl_c_runs_from_rust() -> Result<()> {
    let board = BoardOptions::new().model("a10gx").for_opencl()?;
    assert!(matches!(board.build(SOURCE, ""), Err(Error::Build { log }) if log.contains("'BIAS'")));
    scale_on(&board, &board.build(SOURCE, "-DBIAS=30000")?)
}

#[test]
fn the_runtime_drives_our_mmd_as_a_library() -> Result<()> {
    let scratch = Scratch::new();
    // SAFETY: it is our own MMD.
    let board = unsafe { Board::from_library(built("libaoclsim_mmd.so"), None) }?;
    scale_on(&board, &board.load_file(image(&scratch))?)
}

/// The card is our board behind a library with only the vendor's calls, and it cannot keep its memory when programmed.
#[test]
fn the_runtime_drives_a_card_that_has_no_extensions() -> Result<()> {
    let scratch = Scratch::new();
    // A copy, so that it has a board of its own. It finds the board process beside itself.
    std::os::unix::fs::symlink(built("aoclsim-board"), scratch.path("aoclsim-board")).unwrap();
    std::fs::copy(built("libaoclsim_mmd.so"), scratch.path("inner.so")).unwrap();
    let inner = format!("-DINNER=\"{}\"", scratch.path("inner.so").display());
    let include = format!("-I{}", aoclsim_tests::repository("crates/mmd/include").display());
    let card = scratch.build_c("tests/suite/opencl/card.c", &["-shared", "-fPIC", &inner, &include]);
    // SAFETY: it passes each call on to our own MMD.
    let board = unsafe { Board::from_library(card, Some("acl0")) }?;
    assert!(matches!(board.build(SOURCE, ""), Err(Error::Usage(_))));
    let kept = board.buffer_from(&[7u8; 3000])?;
    scale_on(&board, &board.load_file(image(&scratch))?)?;
    assert_eq!(board.queue().read(&kept)?, [7; 3000]);
    Ok(())
}
