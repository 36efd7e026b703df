//! The banks and ports of arrays in on-chip RAM.
//!
//! Every write must reach every replicate of a bank, so a bank stays free of stalls only while its writes leave a port
//! for a read. Beyond that, all its accesses take turns.

use std::collections::BTreeMap;

use aoclsim_timing::model::{Array, Operation};

use super::Notes;
use super::coalesce::Group;
use super::schedule::is_multiplexed;
use super::source::{Object, Source, Space};
use crate::ir::Type;

const MAX_BANKS: u64 = 64;
const DOUBLE_PUMPED_PORTS: u32 = 4;
const SINGLE_PUMPED_PORTS: u32 = 2;
/// The attributes that change the model. The others choose among implementations that it does not tell apart.
const MODELLED: [&str; 5] = ["register", "memory", "numbanks", "singlepump", "doublepump"];

pub fn arrays(source: &Source, groups: &[Group], notes: &mut Notes) -> Vec<Array> {
    let mut arrays = Vec::new();
    for (id, object) in source.objects.iter().enumerate() {
        for (name, _) in object.attributes.iter().filter(|(name, _)| !MODELLED.contains(&name.as_str())) {
            notes.add(None, format!("the memory attribute {name} is accepted, but does not change the timing"));
        }
        let own: Vec<&Group> = groups.iter().filter(|group| group.object == id).collect();
        let is_array = matches!(object.space, Space::Local | Space::Private) && object.value.is_some();
        if is_array && !own.is_empty() && !is_multiplexed(source, object) {
            arrays.push(array(source, object, &own));
        }
    }
    arrays
}

fn array(source: &Source, object: &Object, groups: &[&Group]) -> Array {
    let pieces = groups.iter().flat_map(|group| &group.pieces);
    let word = pieces.map(|piece| piece.access.bytes).min().unwrap_or(1).max(1);
    // Unless told otherwise, the compiler banks by the lowest dimension only.
    let inner = |ty: &Type| ty.is_array().then(|| ty.element()).filter(|inner| inner.is_array());
    let row = std::iter::successors(object.ty, inner);
    let row_words = row.last().map_or(MAX_BANKS, |ty| source.module.size_of(ty) / word);
    let most = match object.attribute("numbanks").flatten() {
        Some(banks) => banks.clamp(1, 1 << 12) as u64,
        None => 1 << row_words.clamp(1, MAX_BANKS).ilog2(),
    };
    let writes_with = |banks: u64| -> u32 {
        let writing = groups.iter().filter(|group| group.operation != Operation::Load);
        writing.map(|group| busiest_bank(group, word, banks)).sum()
    };
    let fewest = (0..most.ilog2()).map(|shift| 1 << shift).find(|&banks| writes_with(banks) == writes_with(most));
    let ports = if object.attribute("singlepump").is_some() { SINGLE_PUMPED_PORTS } else { DOUBLE_PUMPED_PORTS };
    let stalls = writes_with(most) >= ports;
    let banks = fewest.filter(|_| !stalls && object.attribute("numbanks").is_none()).unwrap_or(most);

    let mut contenders = BTreeMap::new();
    for group in groups.iter().filter(|_| stalls) {
        let both_ways = if group.operation == Operation::Atomic { 2 } else { 1 };
        *contenders.entry(group.scope as u32).or_insert(0) += both_ways * busiest_bank(group, word, banks);
    }
    let wanted = |other: Operation| {
        let groups = groups.iter().filter(|group| group.operation != other);
        groups.map(|group| group.ports().count() as u32 * group.copies).sum()
    };
    Array {
        name: object.name.clone(),
        bytes: object.ty.map_or(0, |ty| source.module.size_of(ty)),
        reads: wanted(Operation::Store),
        writes: wanted(Operation::Load),
        banks: banks as u32,
        ports,
        contenders: contenders.into_iter().collect(),
    }
}

/// How many of a group's ports meet at one bank.
fn busiest_bank(group: &Group, word: u64, banks: u64) -> u32 {
    let mut users = vec![0u32; banks as usize];
    for port in group.ports() {
        let first = port[0].offset.div_euclid(word as i64);
        let words = (port[port.len() - 1].end().abs_diff(port[0].offset)).div_ceil(word).min(banks);
        (0..words).for_each(|step| users[((first as u64).wrapping_add(step) % banks) as usize] += 1);
    }
    users.into_iter().max().unwrap_or(0) * group.copies
}
