//! `aoclsim boards`.

use std::fmt::Write;

use aoclsim_timing::{Board, Memory};
use serde_json::{Value, json};

use super::compile::load_board;
use crate::failure::{Outcome, print};

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  aoclsim boards
  aoclsim boards pac_a10
  aoclsim boards pac_a10 --toml > my_board.toml")]
pub struct Args {
    /// Describe this board, or check and describe this file, instead of listing the built-in boards
    #[arg(value_name = "NAME|FILE")]
    board: Option<String>,
    /// Print JSON
    #[arg(long)]
    json: bool,
    /// Print the board as a file, to start one of your own from
    #[arg(long, requires = "board", conflicts_with = "json")]
    toml: bool,
}

pub fn run(args: Args) -> Outcome {
    let Some(name) = args.board else {
        let boards: Vec<Board> = Board::built_in().collect();
        return print(if args.json {
            format!("{:#}\n", Value::from_iter(boards.iter().map(to_json)))
        } else {
            list(&boards)
        });
    };
    let board = load_board(Some(&name))?;
    print(match (args.json, args.toml) {
        (true, _) => format!("{:#}\n", to_json(&board)),
        (_, true) => Board::built_in_file(&name).map_or_else(|| board.to_toml(), str::to_owned),
        _ => describe(&board),
    })
}

fn to_json(board: &Board) -> Value {
    let mut value = json!(board);
    value["default"] = json!(board.name == Board::DEFAULT_NAME);
    value["memory_bytes"] = json!(board.memory_bytes());
    value["peak_gbps"] = json!(board.memories.iter().map(Memory::peak_gbps).sum::<f64>());
    value
}

fn size(memory: &Memory) -> String {
    match memory.bank_mib {
        mib if mib % 1024 == 0 => format!("{} x {} GiB", memory.banks, mib / 1024),
        mib => format!("{} x {mib} MiB", memory.banks),
    }
}

fn list(boards: &[Board]) -> String {
    let mut text = format!("{:22} {:11} {:>5}  {:10} {:>5}  Description\n", "Board", "Family", "MHz", "Banks", "GB/s");
    for board in boards {
        let (name, family, memory) = (&board.name, board.family.name(), &board.memories[0]);
        let default = if name == Board::DEFAULT_NAME { " (default)" } else { "" };
        let (mhz, size, peak) = (board.kernel_mhz, size(memory), memory.peak_gbps());
        let _ = writeln!(text, "{name:22} {family:11} {mhz:5.0}  {size:10} {peak:5.1}  {}{default}", board.description);
    }
    text + "\n`aoclsim boards NAME` says more, and which of a board's figures are measured.\n"
}

fn describe(board: &Board) -> String {
    let (link, us) = (&board.link, |ns: u64| ns as f64 / 1000.0);
    let mut rows = vec![
        ("Aliases", board.aliases.join(", ")),
        ("Device", format!("{}, with the compiler of SDK {}", board.family.name(), board.sdk)),
        ("Clock", format!("{} MHz, assumed unless --fmax gives another", board.kernel_mhz)),
    ];
    rows.extend(board.memories.iter().map(|memory| {
        let (name, size, peak, stripe) = (&memory.name, size(memory), memory.peak_gbps(), memory.interleave_bytes);
        ("Memory", format!("{name}: {size}, {peak:.1} GB/s at peak, in stripes of {stripe} bytes"))
    }));
    rows.extend([
        ("Link", link.name.clone()),
        ("To device", format!("{} us, then {} GB/s", us(link.to_device_setup_ns), link.to_device_gbps)),
        ("To host", format!("{} us, then {} GB/s", us(link.to_host_setup_ns), link.to_host_gbps)),
        ("Launch", format!("{} us", us(board.host.launch_ns))),
        ("Evidence", board.evidence.clone()),
    ]);
    let title = format!("{}: {}", board.name, board.description);
    let rows =
        rows.iter().filter(|(_, value)| !value.is_empty()).map(|(label, value)| format!("  {label:10} {value}\n"));
    format!("{}\n{}", title.trim_end_matches([':', ' ']), rows.collect::<String>())
}
