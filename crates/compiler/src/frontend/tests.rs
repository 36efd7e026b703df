use aoclsim_aocx::File;
use aoclsim_aocx::design::Design;
use aoclsim_timing::Board;
use aoclsim_toolchain::{Input, Options};

use crate::ir::Module;
use crate::log::Log;

/// The normal form of a source that must build. It is named `test.cl`.
pub fn for_test(source: &str) -> (Module, Design) {
    let (result, log) = build(source, "");
    result.unwrap_or_else(|| panic!("the source does not build:\n{log}"))
}

fn build(source: impl AsRef<[u8]>, options: &str) -> (Option<(Module, Design)>, String) {
    let options = Options::parse(options).unwrap();
    let input = Input { source: File::new("test.cl", source.as_ref()), files: Vec::new(), options };
    let mut log = Log::default();
    let result = super::translate(&input, &Board::default(), &mut log)
        .and_then(|translation| super::lower(vec![translation.module], &[], &mut log))
        .inspect_err(|error| log.append(error));
    (result.ok(), log.into_text())
}

#[test]
fn channels_become_services_with_a_site_each() {
    let (module, design) = super::for_test(include_str!("../../../../tests/workloads/pipeline.cl"));
    assert_eq!(
        design.channels.iter().map(|channel| (channel.first, channel.depth)).collect::<Vec<_>>(),
        [(0, 64), (1, 64)]
    );
    let uses = &design.kernels[1].channel_uses;
    assert_eq!(
        uses.iter().map(|used| (used.writes, design.sites[used.site as usize].line)).collect::<Vec<_>>(),
        [(false, 19), (true, 20)]
    );
    assert!(module.function("aocl.rt.channel_write").is_some(), "{module}");
}
