//! The public API, with Rust kernels on boards in this process.

use std::sync::mpsc;
use std::time::Duration;

use aoclsim_runtime::rust::{KernelBuilder, RustKernel};
use aoclsim_runtime::{Board, BoardOptions, Buffer, Error, Injection, Kernel, Local, NdRange, Queue, Result, Status};

/// `data[i] = change(data[i], amount)`
fn update(name: &str, change: fn(u32, u32) -> u32) -> RustKernel {
    let mut kernel = KernelBuilder::new(name);
    let (data, amount) = (kernel.output::<u32>("data"), kernel.value::<u32>("amount"));
    kernel.per_item(move |group, item| {
        let (data, i) = (group.get(data), item.global_id(0));
        data.set(i, change(data.get(i), group.get(amount)));
    })
}

fn add() -> RustKernel {
    update("add", |x, amount| x + amount)
}

struct Bench {
    board: Board,
    add: Kernel,
    data: Buffer<u32>,
    queue: Queue,
}

fn bench(options: BoardOptions) -> Result<Bench> {
    let board = options.threads(1).for_rust()?;
    let add = board.define([add()])?.kernel("add")?;
    Ok(Bench { add, data: board.buffer_from(&[1, 2, 3, 4])?, queue: board.queue(), board })
}

#[test]
fn slices_copies_and_fills_reach_the_right_elements() -> Result<()> {
    let Bench { add, data, queue, .. } = bench(BoardOptions::new())?;
    queue.launch(&add, NdRange::new([1]).offset([1]), (&data.slice(2..4)?, 10u32))?;
    queue.copy(&data.slice(3..4)?, &data.slice(0..1)?)?;
    queue.fill(&data.slice(1..2)?, 7)?;
    let before = queue.start_read(&data)?;
    queue.start_write(&data, vec![0; 4])?;
    assert_eq!(queue.read(&data)?, [0; 4]);
    assert_eq!(before.wait()?, [14, 7, 3, 14]);
    assert!(queue.read(&data.slice(4..4)?)?.is_empty());
    Ok(())
}

#[test]
fn mistakes_explain_themselves() -> Result<()> {
    let Bench { board, add, data, queue } = bench(BoardOptions::new())?;
    let other = bench(BoardOptions::new())?;
    let says = |error: Option<Error>, text: &str| {
        assert!(error.as_ref().is_some_and(|e| e.to_string().contains(text)), "{error:?}")
    };
    says(board.loaded().kernel("sub").err(), "no kernel `sub`; it has: add");
    says(queue.task(&add, (&data,)).err(), "takes 2 arguments, not 1");
    says(queue.task(&add, (&data, 1u64)).err(), "must be a value of 4 bytes, not a value of 8 bytes");
    says(queue.task(&add, (Local::of::<u32>(1), 1u32)).err(), "must be a buffer, not 4 bytes of local memory");
    says(queue.launch(&add, NdRange::new([4]).local([3]), (&data, 1u32)).err(), "does not divide");
    says(queue.write(&data, &[1]).err(), "1 elements do not fill a buffer of 4");
    says(queue.read(&other.data).err(), "belongs to another board");
    says(queue.wait_for(&other.queue.fill(&other.data, 0)?).err(), "belongs to another board");
    says(queue.task(&other.add, (&data, 1u32))?.wait().err(), "defined on another board");
    says(board.buffer::<u64>(usize::MAX).err(), "no room");
    says(board.build("", "").err(), "`for_opencl`");
    says(BoardOptions::new().model("de5net").fmax_mhz(f64::NAN).for_rust().err(), "MHz");
    assert_eq!(queue.read(&data)?, [1, 2, 3, 4]);
    Ok(())
}

#[test]
fn a_fault_is_reported_once_and_fails_only_what_waits_for_it() -> Result<()> {
    let Bench { board, add, data, queue } = bench(BoardOptions::new())?;
    let stray = queue.launch(&add, NdRange::new([1]).offset([4]), (&data, 1u32))?;
    let dependent = board.queue().wait_for(&stray)?;
    queue.launch(&add, 4, (&data, 1u32))?;
    assert!(matches!(queue.read(&data), Err(Error::Fault(_))));
    assert_eq!(queue.read(&data)?, [2, 3, 4, 5]);
    assert!(matches!(dependent.wait(), Err(Error::Dependency(cause)) if matches!(*cause, Error::Fault(_))));
    Ok(())
}

#[test]
fn a_launch_loads_its_own_program() -> Result<()> {
    let Bench { board, add, data, queue } = bench(BoardOptions::new())?;
    // The same name and arguments, so that only the code differs.
    let multiply = board.define([update("add", |x, factor| x * factor)])?.kernel("add")?;
    for kernel in [&add, &multiply, &multiply, &add] {
        queue.launch(kernel, 4, (&data, 10u32))?;
    }
    assert_eq!(queue.read(&data)?, [1110, 1210, 1310, 1410]);
    Ok(())
}

#[test]
fn queues_overlap_unless_one_waits_for_the_other() -> Result<()> {
    let board = Board::for_rust()?;
    let program = board.define([add(), update("sub", u32::wrapping_sub)])?;
    let (first, second) = (board.queue(), board.queue());
    let launch =
        |queue: &Queue, name| queue.launch(&program.kernel(name)?, 1 << 14, (&board.buffer::<u32>(1 << 14)?, 0u32));
    let (a, b) = (launch(&first, "add")?, launch(&second, "sub")?);
    assert!(b.wait()?.start_ns < a.wait()?.end_ns);

    let a = launch(&first, "add")?;
    second.wait_for(&a)?;
    let b = launch(&second, "sub")?;
    assert_eq!((a.poll(), b.poll()), (Status::Running, Status::Queued));
    assert!(b.wait()?.start_ns >= a.wait()?.end_ns);
    Ok(())
}

#[test]
fn each_launch_of_a_long_queue_is_a_start_and_an_interrupt() -> Result<()> {
    let Bench { board, add, data, queue } = bench(BoardOptions::new().trace_registers())?;
    let events = (0..600).map(|_| queue.task(&add, (&data, 1u32))).collect::<Result<Vec<_>>>()?;
    assert_eq!(queue.read(&data)?[0], 601);

    let trace = &board.trace()?.boards[0];
    let writes_at = |offset| trace.registers.iter().filter(|access| access.write && access.address == offset).count();
    assert_eq!((writes_at(0x08), writes_at(0x80), trace.interrupts.len()), (600, 1, 600));
    for event in events {
        let report = event.wait()?;
        let launch = &trace.launches[report.launch.unwrap()].launch;
        assert_eq!((launch.start_ns, launch.end_ns, launch.cycles), (report.start_ns, report.end_ns, report.cycles));
    }
    Ok(())
}

#[test]
fn late_and_lost_interrupts_are_survived() -> Result<()> {
    let Bench { board, add, data, queue } = bench(BoardOptions::new())?;
    board.inject(Injection::LateInterrupt { ns: 70_000 })?;
    let report = queue.task(&add, (&data, 1u32))?.wait()?;
    assert_eq!(board.time_ns(), report.end_ns + 70_000);
    board.inject(Injection::LostInterrupt)?;
    queue.task(&add, (&data, 1u32))?.wait()?;
    assert_eq!((queue.read(&data)?[0], board.trace()?.boards[0].interrupts.len()), (3, 1));
    Ok(())
}

#[test]
fn failed_transfers_and_programming_are_errors_that_lose_nothing() -> Result<()> {
    let Bench { board, add, data, queue } = bench(BoardOptions::new())?;
    board.inject(Injection::FailedTransfer)?;
    assert!(matches!(queue.write(&data, &[0; 4]), Err(Error::Board(_))));

    board.define([update("other", u32::max)])?;
    board.inject(Injection::FailedProgramming)?;
    assert!(queue.task(&add, (&data, 1u32))?.wait().is_err());
    queue.task(&add, (&data, 10u32))?;
    assert_eq!(queue.read(&data)?, [11, 2, 3, 4]);
    Ok(())
}

#[test]
fn ecc_errors_reach_their_handler() -> Result<()> {
    let Bench { board, data, queue, .. } = bench(BoardOptions::new())?;
    let (sender, errors) = mpsc::channel();
    board.on_ecc_error(move |correctable| sender.send(correctable).unwrap())?;
    board.inject(Injection::Ecc { correctable: true })?;
    queue.read(&data)?;
    assert_eq!(errors.recv_timeout(Duration::from_secs(60)), Ok(true));
    Ok(())
}
