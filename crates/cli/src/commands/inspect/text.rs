//! An image's description for people.

use std::fmt::{self, Display, Formatter};
use std::path::Path;

use aoclsim_timing::model::Loop;

use super::view::{Access, Kernel, View};

impl Display for View {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        writeln!(f, "Board: {}", printable(&self.board))?;
        match (&self.release, self.fmax_mhz) {
            (None, _) => writeln!(
                f,
                "Built by the vendor's compiler, so only its interface is known. To run it, rebuild its source."
            )?,
            (_, Some(mhz)) if !self.fmax_assumed => writeln!(f, "Clock: {mhz} MHz")?,
            (_, Some(mhz)) => writeln!(f, "Clock: {mhz} MHz, assumed as typical of the board; --fmax sets another")?,
            (_, None) => writeln!(f, "Clock: assumed to be the board's typical one; --fmax sets another")?,
        }
        for memory in &self.memories {
            let addressing = if memory.interleaved { "interleaved" } else { "not interleaved" };
            let (name, banks) = (printable(&memory.name), counted(memory.banks as u64, "bank"));
            writeln!(f, "Memory: {name}, {} MiB in {banks}, {addressing}", memory.bytes >> 20)?;
        }
        self.kernels.iter().try_for_each(|kernel| write!(f, "\n{kernel}"))?;
        let channels = self.channels.iter().map(|channel| {
            let dimensions: String = channel.dimensions.iter().map(|length| format!("[{length}]")).collect();
            let io = channel.io.as_ref().map(|name| format!("io \"{name}\"")).unwrap_or_default();
            let item = counted(channel.item_bytes.into(), "byte");
            [format!("{}{dimensions}", channel.name), item, format!("depth {}", channel.depth), io]
        });
        table(f, "\nChannels", channels)
    }
}

impl Display for Kernel {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        let facts = [
            self.kind.map(str::to_owned),
            self.reqd_work_group_size.map(|[x, y, z]| format!("groups of {x} x {y} x {z}")),
            self.compute_units.map(|units| counted(units.into(), "compute unit")),
            self.simd.filter(|&lanes| lanes > 1).map(|lanes| format!("SIMD {lanes}")),
            self.depth.map(|depth| format!("{} deep", counted(depth.into(), "cycle"))),
            self.csr_address.map(|address| format!("registers at {address:#x}")),
        ];
        writeln!(
            f,
            "Kernel {}: {}",
            printable(&self.name),
            facts.into_iter().flatten().collect::<Vec<_>>().join(", ")
        )?;

        let args = self.args.iter().map(|arg| {
            let space = if arg.space == "value" { "" } else { arg.space };
            let ty = format!("{space} {}", arg.type_name).trim().to_owned();
            [format!("+{:#x}", arg.offset), counted(arg.size.into(), "byte"), arg.name.clone(), ty]
        });
        table(f, "  Arguments", args)?;
        table(f, "  Loops", self.loops.iter().map(loop_row))?;
        let same = |a: &Access, b: &Access| access_row(a, 1) == access_row(b, 1);
        let accesses =
            self.accesses.chunk_by(same).map(|alike| access_row(&alike[0], alike.iter().map(|at| at.copies).sum()));
        table(f, "  Global memory", accesses)?;
        let arrays = self.arrays.iter().map(|array| {
            let size = if array.bytes == 0 { "sized at launch".to_owned() } else { counted(array.bytes, "byte") };
            let ports = format!("{}, {}", counted(array.reads.into(), "read"), counted(array.writes.into(), "write"));
            let stalls = if array.stall_free {
                "never stalls"
            } else {
                "too many writes meet in a bank, so accesses take turns"
            };
            [array.name.clone(), size, ports, counted(array.banks.into(), "bank"), stalls.to_owned()]
        });
        table(f, "  On-chip RAM", arrays)?;
        let calls = self.channel_calls.iter().map(|call| {
            let verb = format!(
                "{}{}",
                if call.blocking { "" } else { "non-blocking " },
                if call.writes { "write" } else { "read" }
            );
            [format!("line {}", call.line), verb, call.channel.clone(), format!("stage {}", call.stage)]
        });
        table(f, "  Channel calls", calls)?;
        table(f, "  Notes", self.notes.iter().map(|note| [note.clone()]))
    }
}

fn loop_row(each: &Loop) -> [String; 4] {
    let place = format!("{}{}", "  ".repeat(each.nesting.min(16) as usize), place(&each.file, each.line));
    let (ii, shape) = match (each.ii, each.unroll) {
        (0, 0) => ("-".to_owned(), String::new()),
        (0, copies) => ("-".to_owned(), format!("x{copies}")),
        (ii, ..=1) => (format!("II {ii}"), format!("latency {}", each.latency)),
        (ii, copies) => (format!("II {ii}"), format!("x{copies}, latency {}", each.latency)),
    };
    [place, ii, shape, each.reason.clone()]
}

fn access_row(access: &Access, copies: u32) -> [String; 5] {
    let copies = if copies > 1 { format!("{copies} x ") } else { String::new() };
    let what = format!("{} {}", access.operation, access.name);
    let width = copies + &counted(access.bytes.into(), "byte");
    [place(&access.file, access.line), what, width, access.unit.to_owned(), access.reason.clone()]
}

fn place(file: &str, line: u32) -> String {
    format!("{}:{line}", Path::new(file).file_name().unwrap_or_default().display())
}

fn counted(count: u64, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// Names come from a file, and must not steer the terminal.
fn printable(text: &str) -> String {
    text.replace(char::is_control, "?")
}

/// A title and its rows, indented below it in aligned columns. Nothing if there are no rows.
fn table<const N: usize>(f: &mut Formatter, title: &str, rows: impl Iterator<Item = [String; N]>) -> fmt::Result {
    let rows: Vec<[String; N]> = rows.map(|row| row.map(|cell| printable(&cell))).collect();
    if rows.is_empty() {
        return Ok(());
    }
    writeln!(f, "{title}")?;
    let indent = " ".repeat(title.chars().take_while(|&letter| letter == ' ').count() + 2);
    let width = |column: usize| rows.iter().map(|row| row[column].chars().count()).max().unwrap_or(0).min(80);
    let widths: [usize; N] = std::array::from_fn(width);
    rows.iter().try_for_each(|row| {
        let cells: String = row.iter().zip(widths).map(|(cell, width)| format!("{cell:width$}  ")).collect();
        writeln!(f, "{indent}{}", cells.trim_end())
    })
}
