//! The autodiscovery string: a worked example, round trips and damaged input.

use aoclsim_protocol::autodiscovery::{
    AddressSpace, Arg, Autodiscovery, Category, HostPipe, Kernel, LocalSpace, Memory, MemoryKind, ParseError,
    PrintfFormat, Qualifiers,
};
use aoclsim_protocol::printf::Format;
use proptest::collection::vec;
use proptest::option;
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::RngSeed;

/// Two interleaved banks of 128 MiB, and `vector_add(global float *a, *b, *c, uint n)`. Intel's runtime accepts it.
const EXAMPLE: &str = "23 28 aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa simboard 0 1 \
    14 DDR 2 2 24 1 2 0 134217728 134217728 268435456 0 - 0 - 0 0 0 0 0 1 0 0 0 \
    1 56 vector_add 0 256 1 0 0 0 0 1 0 \
    4 7 2 1 8 1024 0 0 0 7 2 1 8 1024 0 0 0 7 2 1 8 1024 0 0 0 7 0 0 4 4 0 0 0 \
    0 0 0 0 0 0 0 1 256 3 1 0 0";

#[test]
fn the_example_is_read_and_written_word_for_word() {
    let design: Autodiscovery = EXAMPLE.parse().unwrap();
    assert_eq!((design.board.as_str(), design.memories[0].range()), ("simboard", 0..256 << 20));
    let offsets: Vec<_> = design.kernel("vector_add").unwrap().packed_args().map(|(offset, _)| offset).collect();
    assert_eq!(offsets, [0, 8, 16, 24]);
    assert_eq!(design.to_string(), EXAMPLE);
}

#[test]
fn padding_and_the_fields_of_other_releases_are_tolerated() {
    let design = EXAMPLE.parse::<Autodiscovery>();
    assert_eq!(format!("{EXAMPLE}      00000111").parse(), design);
    assert_eq!(format!("{EXAMPLE}\0\0junk").parse(), design);
    assert_eq!(format!("{} new fields", EXAMPLE.replace("1 56 vector_add", "1 58 vector_add")).parse(), design);
    assert_eq!(EXAMPLE.replace("23 28", "23 21").replace("- 0 0 0 0 0 1 0 0 0", "- 0 0").parse(), design);
}

#[test]
fn errors_say_what_was_expected_and_where() {
    let error = |text: &str| text.parse::<Autodiscovery>().unwrap_err();
    assert_eq!(error(&EXAMPLE.replacen("23", "19", 1)), ParseError::Version(19));
    let message = error(&EXAMPLE.replace("vector_add 0", "vector_add x")).to_string();
    assert_eq!(message, "the autodiscovery string has `x` for a kernel's CSR address at word 34");
    assert!(error("").to_string().contains("lacks the format version"));
}

fn name() -> impl Strategy<Value = String> {
    r"[a-zé_][a-z0-9*\\ \n]{0,8}"
}

fn memory() -> impl Strategy<Value = Memory> {
    let kinds = select(vec![MemoryKind::SharedVirtual, MemoryKind::SharedPhysical, MemoryKind::Device]);
    (name(), kinds, vec(any::<(u64, u64)>(), 1..4), any::<(u64, bool, u32)>()).prop_map(
        |(name, kind, banks, (config_address, interleaved, allocation_types))| Memory {
            name,
            kind,
            config_address: if banks.len() > 1 { config_address } else { 0 },
            interleaved: interleaved || banks.len() == 1,
            banks: banks.into_iter().map(|(start, end)| start..end).collect(),
            allocation_types,
        },
    )
}

fn arg(named: bool) -> impl Strategy<Value = Arg> {
    let spaces = select(vec![AddressSpace::Value, AddressSpace::Local, AddressSpace::Global, AddressSpace::Constant]);
    let categories = select(vec![Category::Value, Category::MemObject, Category::Sampler]);
    let names = (vec(name(), 0..2), option::of(name()), name(), option::of(name()));
    (spaces, categories, 0..2000_u32, any::<[u32; 4]>(), 0..9_u32, names).prop_map(
        move |(space, category, size, [alignment, local_space, local_bytes, access], qualifiers, names)| {
            let (locations, host_pipe, name, type_name) = names;
            let qualifiers = Qualifiers::from_bits_retain(qualifiers);
            let host_pipe = host_pipe.filter(|_| qualifiers == Qualifiers::PIPE);
            let mut arg = Arg { space, category, size, alignment, locations, qualifiers, host_pipe, ..Arg::default() };
            if space == AddressSpace::Local {
                arg = Arg { local_space, local_bytes, ..arg };
            }
            if named { Arg { name, type_name: type_name.unwrap_or_default(), access, ..arg } } else { arg }
        },
    )
}

fn kernel(named: bool) -> impl Strategy<Value = Kernel> {
    let formats = vec((any::<u32>(), r"[ -~\t\n\ré]{0,12}").prop_map(|(id, text)| PrintfFormat { id, text }), 0..3);
    let spaces = vec(any::<(u32, u32)>().prop_map(|(id, static_bytes)| LocalSpace { id, static_bytes }), 0..3);
    let sizes = (option::of([1..99_u32, 1..99, 1..99]), vec(any::<u32>(), 0..4));
    (name(), any::<([u32; 6], [bool; 3])>(), vec(arg(named), 0..5), formats, spaces, sizes).prop_map(
        |(name, (numbers, flags), args, printf_formats, local_spaces, (reqd_work_group_size, max_work_group_size))| {
            Kernel {
                name,
                csr_address: numbers[0],
                csr_bytes: numbers[1],
                launch_depth: numbers[2],
                vector_lanes: numbers[3],
                profile_words: numbers[4],
                max_global_work_dim: numbers[5],
                workgroup_invariant: flags[0],
                workitem_invariant: flags[1],
                uses_global_offset: flags[2],
                args,
                printf_formats,
                local_spaces,
                reqd_work_group_size,
                max_work_group_size,
            }
        },
    )
}

fn design() -> impl Strategy<Value = Autodiscovery> {
    let pipe = (name(), any::<(bool, bool, u32, u32)>()).prop_map(|(name, (to_device, to_host, width, max_depth))| {
        HostPipe { name, to_device, to_host, width, max_depth }
    });
    let kernels = prop_oneof![(Just(false), vec(kernel(false), 0..5)), (Just(true), vec(kernel(true), 0..5))];
    ("[0-9a-f]{40}", name(), vec(memory(), 0..3), vec(pipe, 0..3), kernels).prop_map(
        |(hash, board, memories, host_pipes, (has_arg_info, kernels))| Autodiscovery {
            hash,
            board,
            memories,
            host_pipes,
            has_arg_info,
            kernels,
        },
    )
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Default::default()
    })]

    #[test]
    fn designs_round_trip(design in design()) {
        prop_assert_eq!(design.to_string().parse(), Ok(design));
    }

    #[test]
    fn a_string_cut_between_words_is_refused(design in design(), cut in any::<Index>()) {
        let text = design.to_string();
        let words: Vec<_> = text.split(' ').collect();
        prop_assert!(words[..cut.index(words.len())].join(" ").parse::<Autodiscovery>().is_err());
    }

    #[test]
    fn what_is_read_from_a_damaged_string_can_be_written_and_read_again(
        design in design(),
        damage in vec((any::<Index>(), "|[0-9]|[0-9]{2}|-1|4294967295|18446744073709551615|\\PC{1,3}"), 1..4),
    ) {
        let text = design.to_string();
        let mut words: Vec<_> = text.split(' ').collect();
        for (place, word) in &damage {
            *place.get_mut(&mut words) = word;
        }
        if let Ok(read) = words.join(" ").parse::<Autodiscovery>() {
            prop_assert_eq!(read.to_string().parse(), Ok(read));
        }
    }

    #[test]
    fn placed_kernels_neither_overlap_nor_straddle_a_segment_that_they_fit_in(mut design in design()) {
        design.place_kernels();
        let mut free = 0;
        for kernel in &design.kernels {
            prop_assert!(kernel.csr_address >= free && kernel.csr_bytes >= 0x80 + kernel.argument_bytes());
            free = kernel.csr_address + kernel.csr_bytes;
            prop_assert!(kernel.csr_bytes > 4096 || kernel.csr_address / 4096 == (free - 1) / 4096);
        }
    }

    #[test]
    fn every_value_of_a_format_lies_in_its_record(text in "(%[-0-9.]{0,2}(v[0-9]{1,2})?[hl]{0,2}[a-z%é]?|x){0,6}") {
        if let Ok(format) = Format::parse(&text) {
            for value in format.conversions() {
                prop_assert!(value.offset >= 4 && value.offset + value.elements * value.element_bytes <= format.record_bytes);
            }
        }
    }
}
