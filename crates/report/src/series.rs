//! A trace's records as series in time, as every viewer needs them.

use std::collections::BTreeMap;

use aoclsim_trace::{BoardTrace, Fill, PlacedGroup, Run};

/// A bank's read and write rates in GB/s, from `ns` until the next step.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Step {
    pub ns: u64,
    pub read: f64,
    pub write: f64,
}

/// Each bank's bandwidth, with launches and transfers added together.
pub fn bandwidth(board: &BoardTrace) -> BTreeMap<u32, Vec<Step>> {
    let launches = board.launches.iter().flat_map(|run| &run.traffic);
    let mut edges = BTreeMap::<_, Vec<_>>::new();
    for traffic in launches.chain(board.transfers.iter().flat_map(|transfer| &transfer.traffic)) {
        if traffic.start_ns < traffic.end_ns {
            // Whole bytes per millisecond, so that the sum returns to exactly zero.
            let ns = i128::from(traffic.end_ns - traffic.start_ns);
            let [read, write] = [traffic.read_bytes, traffic.written_bytes].map(|b| i128::from(b) * 1_000_000 / ns);
            let both = [(traffic.start_ns, read, write), (traffic.end_ns, -read, -write)];
            edges.entry(traffic.bank).or_default().extend(both);
        }
    }
    let steps = |mut edges: Vec<(u64, i128, i128)>| {
        edges.sort_unstable();
        let (mut read, mut write) = (0, 0);
        let step = |same_time: &[(u64, i128, i128)]| {
            same_time.iter().for_each(|edge| (read, write) = (read + edge.1, write + edge.2));
            Step { ns: same_time[0].0, read: read as f64 / 1e6, write: write as f64 / 1e6 }
        };
        edges.chunk_by(|a, b| a.0 == b.0).map(step).collect()
    };
    edges.into_iter().map(|(bank, edges)| (bank, steps(edges))).collect()
}

/// The times at which the board was programmed once work had begun. The first programming takes far longer than most
/// runs, and would leave a viewer showing little else.
pub fn reprogramming(board: &BoardTrace) -> impl Iterator<Item = [u64; 2]> + '_ {
    let starts = board.launches.iter().map(|run| run.start_ns).chain(board.transfers.iter().map(|each| each.start_ns));
    let began = starts.min().unwrap_or(u64::MAX);
    board.programs.iter().map(|each| [each.start_ns, each.end_ns]).filter(move |&[start, end]| end > start.max(began))
}

/// Each channel's fill samples, in time order.
pub fn fills(board: &BoardTrace) -> BTreeMap<&str, Vec<Fill>> {
    let mut fills = BTreeMap::<_, Vec<Fill>>::new();
    board.channels.iter().for_each(|channel| fills.entry(channel.name.as_str()).or_default().extend(&channel.fill));
    fills.values_mut().for_each(|samples| samples.sort_by_key(|fill| fill.ns));
    fills
}

/// A launch's groups, each with its linear id and the time until which it is the newest on its unit.
///
/// Groups overlap in a unit's pipeline, while a track or a signal can show only one thing at a time.
pub fn turns(run: &Run) -> impl Iterator<Item = (u64, PlacedGroup, u64)> + '_ {
    let mut newest: Vec<Option<(u64, PlacedGroup)>> = vec![None; run.placement.compute_units() as usize];
    let mut groups = (0..).zip(run.groups());
    let mut last_units = 0..newest.len();
    std::iter::from_fn(move || {
        for (index, group) in groups.by_ref() {
            if let Some((index, before)) = newest[group.compute_unit as usize].replace((index, group)) {
                return Some((index, before, before.end_ns.min(group.start_ns).max(before.start_ns)));
            }
        }
        last_units.find_map(|unit| newest[unit].take()).map(|(index, group)| (index, group, group.end_ns))
    })
}
