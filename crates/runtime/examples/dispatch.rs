//! A regression test of dispatch. It needs no OpenCL compiler: copy it into any crate's `tests/`.

use aoclsim_runtime::rust::{KernelBuilder, ModelBuilder, RustKernel};
use aoclsim_runtime::{BoardOptions, NdRange};

/// `y = 2 x` on four compute units, each a pipeline 40 cycles deep.
fn double() -> RustKernel {
    let mut kernel = KernelBuilder::new("double");
    let (x, y) = (kernel.input::<f32>("x"), kernel.output::<f32>("y"));
    kernel.compute_units(4).model(ModelBuilder::ndrange().depth(40).build());
    kernel.per_item(move |group, item| {
        let i = item.global_id(0);
        group.get(y).set(i, 2.0 * group.get(x).get(i));
    })
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let board = BoardOptions::new().model("de5net_a7").fmax_mhz(250.0).trace_registers().for_rust()?;
    let kernel = board.define([double()])?.kernel("double")?;
    let (x, y) = (board.buffer_from(&[21.0f32; 4096])?, board.buffer::<f32>(4096)?);
    let queue = board.queue();

    let report = queue.launch(&kernel, NdRange::new([4096]).local([256]), (&x, &y))?.wait()?;
    assert_eq!(queue.read(&y)?, [42.0; 4096]);

    // Each unit takes a quarter of the work-items, one a cycle.
    assert!((1024 + 40..1200).contains(&report.cycles), "{} cycles", report.cycles);

    let trace = board.trace()?;
    let launch = trace.launch("double", 0)?;
    assert!(launch.compute_units().iter().all(|unit| unit.work_groups == 4));
    assert_eq!(launch.locate([5 * 256, 0, 0])?.compute_unit, 1);

    // The arguments went to the kernel's registers, and one interrupt came back.
    let bus = &trace.boards[0];
    let arguments = [x.address(), y.address()].map(u64::to_le_bytes).concat();
    let at = u64::from(kernel.csr_address()) + 0x80;
    assert!(bus.registers.iter().any(|access| access.write && access.address == at && access.data == arguments));
    assert_eq!(bus.interrupts.iter().map(|interrupt| interrupt.ns).collect::<Vec<_>>(), [report.end_ns]);

    println!("{} cycles, {} ns", report.cycles, report.duration_ns());
    Ok(())
}

#[test]
fn double_is_dispatched_evenly() {
    main().unwrap();
}
