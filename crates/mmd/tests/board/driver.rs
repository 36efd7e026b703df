//! The least that a register-level host needs.

use std::ops::Deref;
use std::sync::{Arc, mpsc};
use std::time::Duration;

use aoclsim_mmd::rust::{KernelBuilder, RustKernel};
use aoclsim_mmd::{Completion, Config, Mmd, Op, Signal, SimBoard, Simulation, Wait, Waited};
use aoclsim_protocol::csr::{CsrVersion, interface, v5};
use aoclsim_protocol::invocation::Invocation;
use aoclsim_timing::ModelBuilder;

/// A signal that takes this long is not coming.
pub const PATIENCE: Duration = Duration::from_secs(60);

pub struct Driver(pub Arc<SimBoard>);

impl Deref for Driver {
    type Target = SimBoard;

    fn deref(&self) -> &SimBoard {
        &self.0
    }
}

/// `name(global uint *counter)` adds 1 for each work-item.
pub fn counter(name: &str) -> RustKernel {
    let mut kernel = KernelBuilder::new(name);
    let counter = kernel.output::<u32>("counter");
    kernel.in_order().per_item(move |group, _| group.get(counter).set(0, group.get(counter).get(0) + 1))
}

/// `name(global uchar *data)` is timed as reading all that its memory can deliver.
pub fn hog(name: &str) -> RustKernel {
    let mut kernel = KernelBuilder::new(name);
    kernel.input::<u8>("data");
    kernel.model(ModelBuilder::ndrange().reads(0, 256).build()).per_group(|_| {})
}

pub fn op(number: usize) -> Op {
    Op::new(number).unwrap()
}

impl Driver {
    pub fn new(kernels: Vec<RustKernel>) -> Self {
        Self::with(Config::default(), kernels)
    }

    pub fn with(config: Config, kernels: Vec<RustKernel>) -> Self {
        let board = SimBoard::new(Config { record: true, ..config }).unwrap();
        board.program_rust(kernels).unwrap();
        Self(Arc::new(board))
    }

    pub fn declared(kernels: Vec<RustKernel>) -> Self {
        let driver = Self::new(kernels);
        driver.declare_waits().unwrap();
        driver
    }

    /// Installs a handler, and returns where its signals go.
    pub fn listen(&self) -> mpsc::Receiver<Signal> {
        let (sender, signals) = mpsc::channel();
        self.set_handler(Arc::new(move |signal| _ = sender.send(signal))).unwrap();
        signals
    }

    fn reach(&self, kernel: &str, register: u32) -> u32 {
        let (segment, offset) =
            interface::locate(self.autodiscovery().unwrap().kernel(kernel).unwrap().csr_address + register);
        self.write_registers(interface::SEGMENT, &segment.to_le_bytes()).unwrap();
        offset
    }

    pub fn write(&self, kernel: &str, register: u32, data: &[u8]) {
        self.write_registers(self.reach(kernel, register), data).unwrap();
    }

    pub fn read(&self, kernel: &str, register: u32) -> u32 {
        let mut word = [0; 4];
        self.read_registers(self.reach(kernel, register), &mut word).unwrap();
        u32::from_le_bytes(word)
    }

    /// Starts a kernel whose one argument is a pointer, on one group of work-items.
    pub fn start(&self, kernel: &str, pointer: u64, items: u32) {
        let range = Invocation::new(1, [items, 1, 1], [items, 1, 1], [0; 3]);
        self.write(kernel, v5::INVOCATION, &range.encode(CsrVersion::V5));
        self.write(kernel, v5::ARGUMENTS, &pointer.to_le_bytes());
        self.write(kernel, v5::START, &1_u32.to_le_bytes());
    }

    /// Waits until the board is idle, and returns what completed.
    pub fn finish(&self) -> Vec<Completion> {
        while self.wait(Wait::default()).unwrap() != Waited::Idle {}
        std::iter::from_fn(|| self.take_completion()).collect()
    }

    pub fn upload(&self, op: Option<Op>, address: u64, data: &[u8]) -> aoclsim_mmd::Result<()> {
        // SAFETY: a simulated board has read the data by the time the call returns.
        unsafe { self.write_memory(op, address, data.as_ptr(), data.len()) }
    }

    pub fn word_at(&self, address: u64) -> u32 {
        let mut word = [0; 4];
        // SAFETY: the size is the word's.
        unsafe { self.read_memory(None, address, word.as_mut_ptr(), 4) }.unwrap();
        u32::from_le_bytes(word)
    }
}
