//! A value change dump (IEEE 1364, clause 18) of the bus, the interrupt line, DMA, the compute units and channels.

use std::collections::BTreeMap;
use std::fmt::Write as _;
use std::io::{self, Write};

use aoclsim_trace::{BoardTrace, Direction, Run, Trace};

use crate::series;

/// The dump counts picoseconds, which leaves room to tell apart bus words that the model gives the same nanosecond.
const PS_PER_NS: u64 = 1000;
/// The trace holds when the interrupt line rose, so it is drawn as a pulse.
const IRQ_PULSE_NS: u64 = 1;
const WORD_BYTES: usize = 4;

pub fn write_vcd(trace: &Trace, out: &mut dyn Write) -> io::Result<()> {
    let mut dump = Dump::default();
    trace.boards.iter().for_each(|board| dump.board(board));
    dump.write(out)
}

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Bits(u32),
    /// One bit, high while any interval is open. Its changes are 1 to open one and 0 to close one.
    Level,
    /// Its changes are the bits of an `f64`.
    Real,
}

#[derive(Clone, Copy)]
struct Signal(u32);

#[derive(Default)]
struct Dump {
    declarations: String,
    /// The names taken in each open scope.
    scopes: Vec<BTreeMap<String, u32>>,
    kinds: Vec<Kind>,
    changes: Vec<(u64, Signal, u64)>,
}

impl Dump {
    fn board(&mut self, board: &BoardTrace) {
        self.scope(&format!("board{}", board.number), |dump| {
            let irq = dump.signal("irq", Kind::Level);
            for interrupt in &board.interrupts {
                dump.high(irq, interrupt.ns, interrupt.ns.saturating_add(IRQ_PULSE_NS));
            }
            let programming = dump.signal("programming", Kind::Level);
            series::reprogramming(board).for_each(|[start, end]| dump.high(programming, start, end));
            dump.scope("csr", |dump| dump.bus(board));
            dump.scope("dma", |dump| dump.dma(board));
            dump.scope("banks", |dump| dump.banks(board));

            let mut kernels = BTreeMap::<_, Vec<_>>::new();
            board.launches.iter().for_each(|run| kernels.entry(&run.kernel).or_default().push(run));
            dump.scope("kernels", |dump| {
                kernels.iter().for_each(|(name, runs)| dump.scope(name, |dump| dump.kernel(runs)));
            });
            dump.scope("channels", |dump| {
                for (name, samples) in series::fills(board) {
                    let fill = dump.signal(&format!("{name}_fill"), Kind::Bits(32));
                    samples.iter().for_each(|sample| dump.set(fill, sample.ns, sample.items.into()));
                }
            });
        });
    }

    fn bus(&mut self, board: &BoardTrace) {
        let [read, write] = ["read", "write"].map(|name| self.signal(name, Kind::Level));
        let [address, data] = ["address", "data"].map(|name| self.signal(name, Kind::Bits(32)));
        let mut free_at = 0;
        for access in &board.registers {
            for (index, bytes) in access.data.chunks(WORD_BYTES).enumerate() {
                let ps = access.ns.saturating_mul(PS_PER_NS).max(free_at).min(u64::MAX - 2);
                let word = bytes.iter().rev().fold(0, |word, &byte| word << 8 | u64::from(byte));
                let at = access.address.wrapping_add((index * WORD_BYTES) as u64) & u64::from(u32::MAX);
                let strobe = if access.write { write } else { read };
                self.changes.extend([(ps, address, at), (ps, data, word), (ps, strobe, 1), (ps + 1, strobe, 0)]);
                free_at = ps + 2;
            }
        }
    }

    fn dma(&mut self, board: &BoardTrace) {
        for (name, direction) in
            [("to_board", Direction::ToBoard), ("to_host", Direction::ToHost), ("on_board", Direction::OnBoard)]
        {
            let busy = self.signal(name, Kind::Level);
            let [address, bytes] =
                ["address", "bytes"].map(|part| self.signal(&format!("{name}_{part}"), Kind::Bits(64)));
            for transfer in board.transfers.iter().filter(|transfer| transfer.direction == direction) {
                self.high(busy, transfer.start_ns, transfer.end_ns);
                self.set(address, transfer.start_ns, transfer.address);
                self.set(bytes, transfer.start_ns, transfer.bytes);
            }
        }
    }

    fn banks(&mut self, board: &BoardTrace) {
        for (bank, steps) in series::bandwidth(board) {
            let rate = self.signal(&format!("bank{bank}_gb_per_s"), Kind::Real);
            steps.iter().for_each(|step| self.set(rate, step.ns, (step.read + step.write).to_bits()));
        }
    }

    fn kernel(&mut self, runs: &[&Run]) {
        let running = self.signal("running", Kind::Level);
        let units = runs.iter().map(|run| run.placement.compute_units()).max().unwrap_or(0);
        let units: Vec<_> = (0..units)
            .map(|unit| {
                let busy = self.signal(&format!("unit{unit}_busy"), Kind::Level);
                (busy, self.signal(&format!("unit{unit}_group"), Kind::Bits(64)))
            })
            .collect();
        for run in runs {
            self.high(running, run.start_ns, run.end_ns);
            for (index, group) in (0..).zip(run.groups()) {
                let (busy, newest) = units[group.compute_unit as usize];
                self.high(busy, group.start_ns, group.end_ns);
                self.set(newest, group.start_ns, index);
            }
        }
    }

    fn scope(&mut self, name: &str, fill: impl FnOnce(&mut Self)) {
        let (before, signals) = (self.declarations.len(), self.kinds.len());
        let name = self.identifier(name);
        _ = writeln!(self.declarations, "$scope module {name} $end");
        self.scopes.push(BTreeMap::new());
        fill(self);
        self.scopes.pop();
        self.declarations.push_str("$upscope $end\n");
        if self.kinds.len() == signals {
            self.declarations.truncate(before);
        }
    }

    fn signal(&mut self, name: &str, kind: Kind) -> Signal {
        let signal = Signal(self.kinds.len() as u32);
        self.kinds.push(kind);
        let name = self.identifier(name);
        _ = match kind {
            Kind::Level => writeln!(self.declarations, "$var wire 1 {signal} {name} $end"),
            Kind::Bits(n) => writeln!(self.declarations, "$var wire {n} {signal} {name} [{}:0] $end", n - 1),
            Kind::Real => writeln!(self.declarations, "$var real 64 {signal} {name} $end"),
        };
        signal
    }

    /// A Verilog identifier for `name` that is new to the open scope.
    fn identifier(&mut self, name: &str) -> String {
        let mut name = name.replace(']', "").replace(|c: char| !c.is_ascii_alphanumeric(), "_");
        if !name.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_') {
            name.insert(0, '_');
        }
        match self.scopes.last_mut().map(|taken| *taken.entry(name.clone()).and_modify(|n| *n += 1).or_insert(0)) {
            Some(repeat @ 1..) => format!("{name}${repeat}"),
            _ => name,
        }
    }

    fn set(&mut self, signal: Signal, ns: u64, value: u64) {
        self.changes.push((ns.saturating_mul(PS_PER_NS), signal, value));
    }

    fn high(&mut self, signal: Signal, start_ns: u64, end_ns: u64) {
        if start_ns < end_ns {
            self.set(signal, start_ns, 1);
            self.set(signal, end_ns, 0);
        }
    }

    fn write(mut self, out: &mut dyn Write) -> io::Result<()> {
        writeln!(out, "$version aoclsim $end\n$timescale 1ps $end\n{}$enddefinitions $end", self.declarations)?;
        self.changes.sort_by_key(|&(ps, signal, _)| (ps, signal.0));
        let mut now = self.changes.first().map_or(0, |first| first.0.saturating_sub(PS_PER_NS));
        writeln!(out, "#{now}\n$dumpvars")?;
        (0..).zip(&self.kinds).try_for_each(|(id, &kind)| write_value(out, Signal(id), kind, 0))?;
        writeln!(out, "$end")?;

        let (mut open, mut shown) = (vec![0i64; self.kinds.len()], vec![0; self.kinds.len()]);
        for together in self.changes.chunk_by(|a, b| (a.0, a.1.0) == (b.0, b.1.0)) {
            let (ps, signal, mut value) = together[together.len() - 1];
            let id = signal.0 as usize;
            if self.kinds[id] == Kind::Level {
                open[id] += together.iter().map(|change| if change.2 == 1 { 1 } else { -1 }).sum::<i64>();
                value = u64::from(open[id] > 0);
            }
            if std::mem::replace(&mut shown[id], value) != value {
                if std::mem::replace(&mut now, ps) != ps {
                    writeln!(out, "#{ps}")?;
                }
                write_value(out, signal, self.kinds[id], value)?;
            }
        }
        Ok(())
    }
}

fn write_value(out: &mut dyn Write, signal: Signal, kind: Kind, value: u64) -> io::Result<()> {
    match kind {
        Kind::Level => writeln!(out, "{value}{signal}"),
        Kind::Bits(_) => writeln!(out, "b{value:b} {signal}"),
        Kind::Real => writeln!(out, "r{} {signal}", f64::from_bits(value)),
    }
}

impl std::fmt::Display for Signal {
    /// The signal's identifier code, in letters alone: some readers stumble over `$` and `#`.
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let mut rest = self.0;
        loop {
            f.write_char(char::from(b'A' + (rest % 26) as u8))?;
            rest /= 26;
            if rest == 0 {
                return Ok(());
            }
        }
    }
}
