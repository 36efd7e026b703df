//! Perfetto's protobuf trace format: a track for each kernel, compute unit, DMA direction, bank and channel.
//!
//! The few messages needed are encoded here. Field numbers are those of Perfetto's `perfetto_trace.proto`.

use std::collections::{BTreeMap, HashMap};
use std::io::{self, Write};

use aoclsim_trace::{Arg, BoardTrace, Direction, Run, Trace, Transfer, words};

use crate::series;

mod packet {
    pub const IN_TRACE: u32 = 1;
    pub const TIMESTAMP: u32 = 8;
    pub const SEQUENCE: u32 = 10;
    pub const TRACK_EVENT: u32 = 11;
    pub const TRACK_DESCRIPTOR: u32 = 60;
}

mod track {
    pub const UUID: u32 = 1;
    pub const NAME: u32 = 2;
    pub const PARENT: u32 = 5;
    pub const COUNTER: u32 = 8;
    pub const COUNTER_UNIT_NAME: u32 = 6;
    pub const CHILD_ORDERING: u32 = 11;
    pub const EXPLICIT_ORDER: u64 = 3;
    pub const RANK: u32 = 12;
}

mod event {
    pub const ANNOTATION: u32 = 4;
    pub const ANNOTATION_NUMBER: u32 = 3;
    pub const ANNOTATION_TEXT: u32 = 6;
    pub const ANNOTATION_NAME: u32 = 10;
    pub const TYPE: u32 = 9;
    pub const TRACK: u32 = 11;
    pub const NAME: u32 = 23;
    pub const COUNTER_VALUE: u32 = 44;
    pub const FLOW: u32 = 47;
    pub const BEGIN: u64 = 1;
    pub const END: u64 = 2;
    pub const INSTANT: u64 = 3;
    pub const COUNTER: u64 = 4;
}

pub fn write_perfetto(trace: &Trace, out: &mut dyn Write) -> io::Result<()> {
    let mut export =
        Export { out, tracks: HashMap::new(), free_at: HashMap::new(), launches: HashMap::new(), flows: 0 };
    trace.boards.iter().try_for_each(|board| export.board(board))
}

#[derive(Default)]
struct Message(Vec<u8>);

impl Message {
    fn varint(mut self, mut value: u64) -> Self {
        while value >= 0x80 {
            self.0.push(value as u8 | 0x80);
            value >>= 7;
        }
        self.0.push(value as u8);
        self
    }

    fn number(self, field: u32, value: u64) -> Self {
        self.varint(u64::from(field) << 3).varint(value)
    }

    fn fixed(self, field: u32, value: u64) -> Self {
        self.varint(u64::from(field) << 3 | 1).raw(&value.to_le_bytes())
    }

    fn bytes(self, field: u32, value: impl AsRef<[u8]>) -> Self {
        self.varint(u64::from(field) << 3 | 2).varint(value.as_ref().len() as u64).raw(value.as_ref())
    }

    fn raw(mut self, bytes: &[u8]) -> Self {
        self.0.extend_from_slice(bytes);
        self
    }

    fn named(name: &str) -> Self {
        Self::default().bytes(event::NAME, name)
    }

    fn note(self, name: &str, text: impl ToString) -> Self {
        let note = Self::default().bytes(event::ANNOTATION_NAME, name).bytes(event::ANNOTATION_TEXT, text.to_string());
        self.bytes(event::ANNOTATION, note.0)
    }

    fn figure(self, name: &str, value: u64) -> Self {
        let note = Self::default().bytes(event::ANNOTATION_NAME, name).number(event::ANNOTATION_NUMBER, value);
        self.bytes(event::ANNOTATION, note.0)
    }

    fn flows(self, ids: impl IntoIterator<Item = u64>) -> Self {
        ids.into_iter().fold(self, |message, id| message.fixed(event::FLOW, id))
    }
}

struct Export<'a> {
    out: &'a mut dyn Write,
    /// By parent and name. 0 is the parent of the boards.
    tracks: HashMap<(u64, String), u64>,
    /// The end of each track's last slice. Slices on a track must not overlap.
    free_at: HashMap<u64, u64>,
    launches: HashMap<String, usize>,
    flows: u64,
}

/// The flow of each buffer that a launch was given, by its address, with the buffer's end.
/// Perfetto draws an arrow from each command that touches the buffer to the next.
type Buffers = BTreeMap<u64, (u64, u64)>;

impl Export<'_> {
    fn board(&mut self, board: &BoardTrace) -> io::Result<()> {
        let root = self.track(0, &format!("board {}: {}", board.number, board.board.name), None)?;
        for [start, end] in series::reprogramming(board) {
            let track = self.track(root, "programming", None)?;
            self.slice(track, start, end, Message::named("program"))?;
        }

        let mut buffers = Buffers::new();
        for (address, bytes) in board.launches.iter().flat_map(buffers_of) {
            buffers.entry(address).or_insert_with(|| {
                self.flows += 1;
                (address.saturating_add(bytes), self.flows)
            });
        }
        let mut transfers: Vec<_> = board.transfers.iter().collect();
        transfers.sort_by_key(|transfer| transfer.start_ns);
        transfers.into_iter().try_for_each(|transfer| self.transfer(root, transfer, &buffers))?;
        board.launches.iter().try_for_each(|run| self.launch(root, run, &buffers))?;
        self.counters(root, board)?;

        for interrupt in &board.interrupts {
            self.instant(root, "interrupts", interrupt.ns, Message::named("irq").note("kernel", &interrupt.kernel))?;
        }
        for fault in &board.faults {
            self.instant(root, "faults", fault.ns, Message::named("fault").note("diagnosis", &fault.message))?;
        }
        for access in &board.registers {
            let name = format!("{} {:#x}", if access.write { "write" } else { "read" }, access.address);
            let data = Arg::Value(access.data.clone()).describe("");
            self.instant(root, "CSR bus", access.ns, Message::named(&name).note("data", data))?;
        }
        Ok(())
    }

    fn transfer(&mut self, root: u64, transfer: &Transfer, buffers: &Buffers) -> io::Result<()> {
        let track = self.track(root, &format!("DMA {}", transfer.direction), None)?;
        let verb = match transfer.direction {
            Direction::ToBoard => "write",
            Direction::ToHost => "read",
            Direction::OnBoard => "copy",
        };
        let name = format!("{verb} {}{}", words::size(transfer.bytes), if transfer.failed { " (failed)" } else { "" });
        let buffer = buffers.range(..=transfer.address).next_back().filter(|(_, (end, _))| transfer.address < *end);
        let details = Message::named(&name)
            .figure("bytes", transfer.bytes)
            .note("address", format!("{:#x}", transfer.address))
            .flows(buffer.map(|(_, &(_, flow))| flow));
        self.slice(track, transfer.start_ns, transfer.end_ns, details)
    }

    fn launch(&mut self, root: u64, run: &Run, buffers: &Buffers) -> io::Result<()> {
        let index = *self.launches.entry(run.kernel.clone()).and_modify(|index| *index += 1).or_insert(0);
        let kernel = self.track(root, &format!("kernel {}", run.kernel), None)?;
        let mut flows: Vec<_> = buffers_of(run).map(|(address, _)| buffers[&address].1).collect();
        flows.sort_unstable();
        flows.dedup();
        let details = Message::named(&run.kernel)
            .figure("launch", index as u64)
            .note("global_size", words::extent(run.global_size, run.work_dim))
            .note("local_size", words::extent(run.local_size, run.work_dim))
            .figure("cycles", run.cycles)
            .figure("stall_cycles", run.stall_cycles)
            .note("bound", run.bound.name())
            .note("outcome", run.outcome)
            .flows(flows);
        let args = run.described_args();
        let details = args.iter().fold(details, |details, arg| details.note(&format!("arg {}", arg.name), &arg.value));
        self.slice(kernel, run.start_ns, run.end_ns, details)?;

        let units = (0..run.placement.compute_units())
            .map(|unit| self.track(kernel, &format!("{} unit {unit}", run.kernel), None))
            .collect::<io::Result<Vec<_>>>()?;
        series::turns(run).try_for_each(|(_, group, until)| {
            let details = Message::named("work-group")
                .note("id", words::point(group.work_group, run.work_dim))
                .figure("start_cycle", group.start_cycle)
                .figure("end_cycle", group.end_cycle);
            self.slice(units[group.compute_unit as usize], group.start_ns, until, details)
        })
    }

    fn counters(&mut self, root: u64, board: &BoardTrace) -> io::Result<()> {
        for (bank, steps) in series::bandwidth(board) {
            let read = self.track(root, &format!("bank {bank} reads"), Some("GB/s"))?;
            let write = self.track(root, &format!("bank {bank} writes"), Some("GB/s"))?;
            for step in steps {
                self.count(read, step.ns, step.read)?;
                self.count(write, step.ns, step.write)?;
            }
        }
        for (name, samples) in series::fills(board) {
            let track = self.track(root, &format!("channel {name}"), Some("items"))?;
            samples.into_iter().try_for_each(|fill| self.count(track, fill.ns, fill.items.into()))?;
        }
        Ok(())
    }

    /// The track of this name, described on first use. With a unit, it is a counter.
    fn track(&mut self, parent: u64, name: &str, unit: Option<&str>) -> io::Result<u64> {
        let fresh = self.tracks.len() as u64 + 1;
        let uuid = *self.tracks.entry((parent, name.to_owned())).or_insert(fresh);
        if uuid == fresh {
            let mut about = Message::default()
                .number(track::UUID, uuid)
                .bytes(track::NAME, name)
                .number(track::CHILD_ORDERING, track::EXPLICIT_ORDER)
                .number(track::RANK, uuid);
            if parent != 0 {
                about = about.number(track::PARENT, parent);
            }
            if let Some(unit) = unit {
                about = about.bytes(track::COUNTER, Message::default().bytes(track::COUNTER_UNIT_NAME, unit).0);
            }
            self.packet(Message::default().bytes(packet::TRACK_DESCRIPTOR, about.0))?;
        }
        Ok(uuid)
    }

    fn slice(&mut self, track: u64, start: u64, end: u64, details: Message) -> io::Result<()> {
        let free_at = self.free_at.entry(track).or_default();
        let start = start.max(*free_at);
        *free_at = end.max(start);
        self.event(track, start, event::BEGIN, details)?;
        self.event(track, end.max(start), event::END, Message::default())
    }

    fn instant(&mut self, root: u64, track: &str, ns: u64, details: Message) -> io::Result<()> {
        let track = self.track(root, track, None)?;
        self.event(track, ns, event::INSTANT, details)
    }

    fn count(&mut self, track: u64, ns: u64, value: f64) -> io::Result<()> {
        self.event(track, ns, event::COUNTER, Message::default().fixed(event::COUNTER_VALUE, value.to_bits()))
    }

    fn event(&mut self, track: u64, ns: u64, kind: u64, details: Message) -> io::Result<()> {
        let event = details.number(event::TYPE, kind).number(event::TRACK, track);
        self.packet(Message::default().number(packet::TIMESTAMP, ns).bytes(packet::TRACK_EVENT, event.0))
    }

    fn packet(&mut self, packet: Message) -> io::Result<()> {
        self.out.write_all(&Message::default().bytes(packet::IN_TRACE, packet.number(packet::SEQUENCE, 1).0).0)
    }
}

fn buffers_of(run: &Run) -> impl Iterator<Item = (u64, u64)> + '_ {
    run.args.iter().filter_map(|arg| match *arg {
        Arg::Buffer { address, bytes } => Some((address, bytes.unwrap_or(1))),
        _ => None,
    })
}
