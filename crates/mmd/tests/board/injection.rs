//! Faults for testing drivers.

use aoclsim_mmd::{Error, Injection, Signal, Simulation, Wait, Waited};
use aoclsim_protocol::csr::v5;

use crate::driver::{Driver, PATIENCE, counter, op};

#[test]
fn a_late_interrupt_follows_the_status_by_its_delay() {
    let driver = Driver::declared(vec![counter("k")]);
    let signals = driver.listen();
    driver.inject(Injection::LateInterrupt { ns: 1_000_000 }).unwrap();
    driver.start("k", 0x400, 1);
    let limit_ns = driver.time_ns().unwrap() + 500_000;
    assert_eq!(driver.wait(Wait { limit_ns, ..Wait::default() }), Ok(Waited::Delivered));
    assert!(driver.read("k", v5::FINISH_COUNTER) == 1 && signals.try_recv().is_err());
    let end_ns = driver.finish()[0].end_ns;
    assert_eq!((signals.try_recv(), driver.time_ns()), (Ok(Signal::Interrupt), Ok(end_ns + 1_000_000)));
}

#[test]
fn a_lost_interrupt_leaves_only_the_status() {
    let driver = Driver::declared(vec![counter("k")]);
    let signals = driver.listen();
    driver.inject(Injection::LostInterrupt).unwrap();
    for interrupts in [0, 1] {
        driver.start("k", 0x400, 1);
        driver.finish();
        assert_eq!((signals.try_iter().count(), driver.read("k", v5::FINISH_COUNTER)), (interrupts, 1));
    }
    assert!(driver.trace().unwrap().boards[0].faults[0].message.contains("lost"));
}

#[test]
fn a_failed_transfer_moves_nothing() {
    for declared in [false, true] {
        let driver = if declared { Driver::declared(vec![]) } else { Driver::new(vec![]) };
        let signals = driver.listen();
        (0..2).for_each(|_| driver.inject(Injection::FailedTransfer).unwrap());
        assert!(matches!(driver.upload(None, 0, &[1; 4]), Err(Error::Failed(_))));
        driver.upload(Some(op(3)), 0, &[1; 4]).unwrap();
        assert!(driver.finish()[0].fault.is_some());
        assert_eq!((signals.try_recv(), driver.word_at(0)), (Ok(Signal::Transfer { op: op(3), status: -1 }), 0));
    }
}

#[test]
fn a_failed_programming_keeps_the_design() {
    let driver = Driver::new(vec![counter("old")]);
    driver.inject(Injection::FailedProgramming).unwrap();
    assert!(driver.program_rust(vec![counter("new")]).is_err());
    assert!(driver.autodiscovery().unwrap().kernel("old").is_some());
    driver.program_rust(vec![counter("new")]).unwrap();
}

#[test]
fn an_ecc_error_reaches_a_host_that_only_sleeps() {
    let driver = Driver::new(vec![]);
    let signals = driver.listen();
    driver.inject(Injection::Ecc { correctable: false }).unwrap();
    assert_eq!(signals.recv_timeout(PATIENCE), Ok(Signal::Ecc { correctable: false }));
}
