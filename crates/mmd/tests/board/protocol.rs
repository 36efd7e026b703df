//! What runtimes assume of registers, memory and programming.

use aoclsim_mmd::rust::KernelBuilder;
use aoclsim_mmd::{Config, Error, Mmd, SimBoard, Simulation, read_autodiscovery};
use aoclsim_protocol::csr::{interface, v5};
use aoclsim_timing::Board;
use aoclsim_trace::Outcome;

use crate::driver::{Driver, counter};

#[test]
fn a_blank_board_describes_its_memories() {
    let rom = read_autodiscovery(&SimBoard::new(Config::default()).unwrap()).unwrap();
    assert_eq!((rom.board.as_str(), rom.memories[0].range(), rom.kernels.len()), (Board::DEFAULT_NAME, 0..8 << 30, 0));
}

#[test]
fn a_rom_of_any_length_is_read_and_its_last_kernel_runs() {
    let driver = Driver::declared((0..300).map(|index| counter(&format!("k{index}"))).collect());
    let rom = read_autodiscovery(&*driver).unwrap();
    assert!(rom.to_string().len() > 4 * interface::ROM_BYTES as usize);
    assert_eq!(rom, driver.autodiscovery().unwrap());
    driver.start("k299", 0x400, 5);
    driver.finish();
    assert_eq!(driver.word_at(0x400), 5);
}

#[test]
fn a_task_runs_on_the_image_of_power_up_and_on_arguments_from_before_a_reset() {
    let driver = Driver::declared(vec![counter("k")]);
    driver.write("k", v5::ARGUMENTS, &0x800_u64.to_le_bytes());
    driver.write_registers(interface::RESET, &[0; 4]).unwrap();
    driver.write("k", v5::START, &1_u32.to_le_bytes());
    assert_eq!(driver.finish()[0].fault, None);
    assert_eq!(driver.word_at(0x800), 1);
}

#[test]
fn a_reset_abandons_launches_and_the_board_goes_on() {
    let driver = Driver::declared(vec![counter("k")]);
    driver.start("k", 0x400, 1);
    driver.write_registers(interface::RESET, &[0; 4]).unwrap();
    assert_eq!((driver.finish(), driver.read("k", v5::STATUS)), (vec![], 0x5_0000));
    driver.start("k", 0x400, 1);
    driver.finish();
    let outcomes: Vec<_> = driver.trace().unwrap().launches().map(|run| run.launch.outcome).collect();
    assert_eq!(outcomes, [Outcome::Unfinished, Outcome::Completed]);
}

#[test]
fn the_tags_of_a_pointer_are_ignored() {
    let driver = Driver::declared(vec![counter("k")]);
    driver.start("k", 0x0040_0000_0000_0400, 3);
    driver.finish();
    assert_eq!(driver.word_at(0x400), 3);
}

#[test]
fn address_0_is_memory_until_a_runtime_takes_over() {
    let driver = Driver::new(vec![counter("k")]);
    driver.start("k", 0, 2);
    driver.finish();
    assert_eq!(driver.word_at(0), 2);
    driver.declare_waits().unwrap();
    driver.declare_buffer(0x400, 4, false).unwrap();
    driver.start("k", 0, 2);
    assert!(driver.finish()[0].fault.is_some());
}

#[test]
fn a_nonsensical_range_fails_its_launch_with_the_reason() {
    let driver = Driver::declared(vec![counter("k")]);
    driver.write("k", v5::INVOCATION, &[0; 72]);
    driver.write("k", v5::START, &1_u32.to_le_bytes());
    assert!(driver.finish()[0].fault.as_ref().unwrap().contains("work_dim is 0"));
    assert_eq!(driver.read("k", v5::FINISH_COUNTER), 1);
}

#[test]
fn transfers_take_any_alignment_and_copies_may_overlap() {
    let driver = Driver::new(vec![]);
    driver.upload(None, 1021, &[1, 2, 3, 4, 5, 6]).unwrap();
    driver.copy_memory(None, 1021, 1023, 6).unwrap();
    assert_eq!([1021, 1025].map(|address| driver.word_at(address).to_le_bytes()), [[1, 2, 1, 2], [3, 4, 5, 6]]);
    let end = driver.description().unwrap().memory_bytes();
    driver.upload(None, end - 2, &[0; 2]).unwrap();
    for address in [end - 1, u64::MAX] {
        assert!(matches!(driver.upload(None, address, &[0; 2]), Err(Error::Argument(_))));
        assert!(matches!(driver.copy_memory(None, address, 0, 2), Err(Error::Argument(_))));
    }
}

#[test]
fn kernels_reach_shared_allocations_by_the_hosts_pointer() {
    let driver = Driver::declared(vec![counter("k")]);
    let [first, second] = [0, 1 << 16].map(|alignment| driver.allocate_shared(100, alignment).unwrap());
    assert!(second.as_ptr().addr().is_multiple_of(1 << 16) && first != second);
    driver.start("k", second.as_ptr() as u64 + 8, 7);
    driver.finish();
    // SAFETY: both are allocated, and no kernel is running.
    unsafe {
        assert_eq!(second.add(8).read(), 7);
        driver.free_shared(second).unwrap();
        assert!(driver.free_shared(second).is_err());
    }
    driver.start("k", second.as_ptr() as u64, 1);
    assert!(driver.finish()[0].fault.is_some());
    assert!(matches!(driver.allocate_shared(usize::MAX, 0), Err(Error::OutOfMemory(_))));
}

#[test]
fn a_refused_design_leaves_the_old_one_running() {
    let driver = Driver::declared(vec![counter("k")]);
    let hash = driver.autodiscovery().unwrap().hash;
    assert!(matches!(driver.program(b"not an image", true), Err(Error::Image(_))));
    assert!(
        driver.program_rust(vec![counter("twin"), counter("twin")]).unwrap_err().to_string().contains("two kernels")
    );
    driver.start("k", 0x400, 1);
    driver.finish();
    driver.program_rust(vec![KernelBuilder::new("k").per_group(|_| {})]).unwrap();
    assert_eq!(driver.word_at(0x400), 1);
    assert_ne!(driver.autodiscovery().unwrap().hash, hash);
}

#[test]
fn only_an_unchosen_and_unused_board_can_become_another() {
    let board = SimBoard::new(Config::default()).unwrap();
    board.select_board("de5net_a7").unwrap();
    assert_eq!(read_autodiscovery(&board).unwrap().board, "de5net_a7");
    board.declare_buffer(0x400, 4, false).unwrap();
    assert!(board.select_board("a10gx").unwrap_err().to_string().contains("in use"));
    let chosen = SimBoard::new(Config { board: Some(Board::default()), ..Config::default() }).unwrap();
    assert!(chosen.select_board("a10gx").unwrap_err().to_string().contains("chosen"));
}
