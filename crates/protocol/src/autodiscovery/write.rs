//! Writing the autodiscovery string.

use std::fmt::{self, Display};

use super::{AddressSpace, Arg, Autodiscovery, Kernel, Memory, Qualifiers, VERSION};
use crate::printf;

#[derive(Default)]
struct Tokens(Vec<String>);

impl Tokens {
    fn push(&mut self, value: impl Display) {
        self.0.push(value.to_string());
    }

    fn numbers(&mut self, values: impl IntoIterator<Item = u32>) {
        self.0.extend(values.into_iter().map(|value| value.to_string()));
    }

    /// A name must be one token. Type names such as `struct point` are escaped like formats, to stay so.
    fn name(&mut self, name: &str) {
        self.push(printf::escape(name));
    }

    /// The number of tokens that `fill` writes, then those tokens.
    fn group(&mut self, fill: impl FnOnce(&mut Self)) {
        let count = self.0.len();
        self.0.push(String::new());
        fill(self);
        self.0[count] = (self.0.len() - count - 1).to_string();
    }

    /// A list of entries that each have `fields` tokens.
    fn table<T>(&mut self, entries: &[T], fields: usize, fill: impl Fn(&mut Self, &T)) {
        self.push(entries.len());
        self.push(if entries.is_empty() { 0 } else { fields });
        entries.iter().for_each(|entry| fill(self, entry));
    }
}

impl Display for Autodiscovery {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut out = Tokens::default();
        out.push(VERSION);
        out.group(|out| device(out, self));
        out.push(self.kernels.len());
        for entry in &self.kernels {
            out.group(|out| kernel(out, entry, self.has_arg_info));
        }
        f.write_str(&out.0.join(" "))
    }
}

fn device(out: &mut Tokens, device: &Autodiscovery) {
    out.name(&device.hash);
    out.name(&device.board);
    out.push(0); // little-endian
    out.push(device.memories.len());
    for entry in &device.memories {
        out.group(|out| memory(out, entry));
    }
    out.table(&device.host_pipes, 5, |out, pipe| {
        out.name(&pipe.name);
        out.numbers([pipe.to_device.into(), pipe.to_host.into(), pipe.width, pipe.max_depth]);
    });
    out.push(u32::from(device.has_arg_info));
    out.numbers([0, 0]); // no device globals
    out.push(1); // the kernels have registers
    out.numbers([0, 0, 0]); // no pipe mappings or sidebands
}

fn memory(out: &mut Tokens, memory: &Memory) {
    out.name(&memory.name);
    out.push(memory.kind as u32);
    out.push(memory.banks.len());
    if memory.banks.len() > 1 {
        out.push(memory.config_address);
        out.push(u32::from(memory.interleaved));
    }
    out.push(2);
    for bank in &memory.banks {
        out.push(bank.start);
        out.push(bank.end);
    }
    out.push(memory.allocation_types);
    out.push("-"); // no primary interface
    out.push(0); // reaches no other memory
    out.push("-"); // no id
}

fn kernel(out: &mut Tokens, kernel: &Kernel, has_arg_info: bool) {
    out.name(&kernel.name);
    out.numbers([kernel.csr_address, kernel.csr_bytes, kernel.launch_depth]);
    out.numbers([0, 0]); // no performance monitor
    out.numbers([kernel.workgroup_invariant.into(), kernel.workitem_invariant.into()]);
    out.numbers([kernel.vector_lanes, kernel.profile_words]);
    out.push(kernel.args.len());
    for entry in &kernel.args {
        out.group(|out| arg(out, entry, has_arg_info));
    }
    out.table(&kernel.printf_formats, 2, |out, format| {
        out.push(format.id);
        out.name(&format.text);
    });
    out.table(&kernel.local_spaces, 2, |out, space| out.numbers([space.id, space.static_bytes]));
    out.numbers(kernel.reqd_work_group_size.unwrap_or_default());
    out.push(kernel.max_work_group_size.len());
    out.numbers(kernel.max_work_group_size.iter().copied());
    out.numbers([kernel.max_global_work_dim, kernel.uses_global_offset.into()]);
    out.numbers([0, 0]); // not SYCL, no streaming control
}

fn arg(out: &mut Tokens, arg: &Arg, has_arg_info: bool) {
    out.numbers([arg.space as u32, arg.category as u32, arg.size, arg.alignment]);
    out.push(arg.locations.len());
    arg.locations.iter().for_each(|memory| out.name(memory));
    if arg.space == AddressSpace::Local {
        out.numbers([arg.local_space, arg.local_bytes]);
    }
    out.push(arg.qualifiers.bits());
    if arg.qualifiers == Qualifiers::PIPE {
        out.push(u32::from(arg.host_pipe.is_some()));
        arg.host_pipe.iter().for_each(|pipe| out.name(pipe));
    }
    if has_arg_info {
        out.name(&arg.name);
        out.name(if arg.type_name.is_empty() { "0" } else { &arg.type_name });
        out.push(arg.access);
    }
    out.push(0); // not streaming
}
