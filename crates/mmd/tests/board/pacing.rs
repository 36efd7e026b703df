//! Hosts that do not declare their waits: by interrupt, by yield and by polling.

use std::sync::{Arc, Mutex, mpsc};

use aoclsim_mmd::{Config, Mmd, Signal, Simulation};
use aoclsim_protocol::csr::{Status, v5};

use crate::driver::{Driver, PATIENCE, counter, hog, op};

#[test]
fn an_interrupt_never_comes_inside_the_start_and_its_handler_can_use_the_registers() {
    let driver = Driver::new(vec![counter("k")]);
    // As Intel's runtime does, the host holds a lock across each access that its handler needs too.
    let (bus, board, (sender, counts)) = (Arc::new(Mutex::new(())), Arc::downgrade(&driver.0), mpsc::channel());
    let handlers_bus = bus.clone();
    let handler = move |_| {
        let _held = handlers_bus.lock().unwrap();
        let count = Driver(board.upgrade().unwrap()).read("k", v5::FINISH_COUNTER);
        sender.send(count).unwrap();
    };
    driver.set_handler(Arc::new(handler)).unwrap();
    let held = bus.lock().unwrap();
    (0..20).for_each(|_| driver.start("k", 0x400, 1));
    drop(held);
    // One launch for each interrupt, though all had ended before the first was served.
    assert!((0..20).all(|_| counts.recv_timeout(PATIENCE) == Ok(1)));
}

#[test]
fn rows_that_share_an_op_each_complete_before_their_call_returns() {
    let driver = Driver::new(vec![]);
    let signals = driver.listen();
    for row in 0..1000 {
        driver.upload(Some(op(9)), row * 64, &[1; 17]).unwrap();
        assert_eq!(signals.try_iter().collect::<Vec<_>>(), [Signal::Transfer { op: op(9), status: 0 }]);
    }
}

#[test]
fn times_do_not_depend_on_when_the_interrupt_thread_runs() {
    let run = |waits_between: bool| {
        let driver = Driver::new(vec![hog("a"), hog("b")]);
        let signals = driver.listen();
        let interrupt = || while signals.recv_timeout(PATIENCE).unwrap() != Signal::Interrupt {};
        for kernel in ["a", "b", "a"] {
            driver.upload(Some(op(1)), 0, &[0; 999]).unwrap();
            driver.start(kernel, 0x400, 4096);
            waits_between.then(interrupt);
        }
        (0..3).filter(|_| !waits_between).for_each(|_| interrupt());
        driver.trace().unwrap().launches().map(|run| (run.launch.start_ns, run.launch.end_ns)).collect::<Vec<_>>()
    };
    assert_eq!(run(true), run(false));
}

#[test]
fn with_yield_interrupts_come_only_inside_it() {
    let mut config = Config::default();
    config.settings.mmd_yield = true;
    let driver = Driver::with(config, vec![counter("k")]);
    let (sender, threads) = mpsc::channel();
    driver.set_handler(Arc::new(move |_| sender.send(std::thread::current().id()).unwrap())).unwrap();
    driver.start("k", 0x400, 1);
    while driver.read("k", v5::STATUS) & Status::DONE.bits() == 0 {}
    assert!(driver.uses_yield() && threads.try_recv().is_err());
    assert_eq!([driver.yield_now(), driver.yield_now()], [Ok(true), Ok(false)]);
    assert_eq!(threads.try_iter().collect::<Vec<_>>(), [std::thread::current().id()]);
}

#[test]
fn polling_reaches_the_end_of_a_long_kernel_in_few_reads_and_stops_there() {
    let driver = Driver::new(vec![hog("a")]);
    driver.start("a", 0x400, 1 << 20);
    let polls = (1..100).find(|_| driver.read("a", v5::FINISH_COUNTER) == 1);
    assert!(polls.is_some_and(|polls| polls > 10), "{polls:?}");
    assert_eq!(driver.time_ns().unwrap(), driver.take_completion().unwrap().end_ns);
}

#[test]
fn a_handler_may_close_its_own_board() {
    let Driver(board) = Driver::new(vec![counter("k")]);
    let (last_owner, (sender, closed)) = (Arc::new(Mutex::new(None::<Driver>)), mpsc::channel());
    let handlers_owner = last_owner.clone();
    let handler = move |_| {
        drop(handlers_owner.lock().unwrap().take());
        sender.send(()).unwrap();
    };
    board.set_handler(Arc::new(handler)).unwrap();
    last_owner.lock().unwrap().insert(Driver(board)).start("k", 0x400, 1);
    closed.recv_timeout(PATIENCE).unwrap();
}
