//! Each test states one rule of the vendor's compiler, on a kernel that shows it.

use aoclsim_timing::model::{Operation, Pattern, Unit};
use aoclsim_timing::{Board, KernelModel};

use super::Target;
use crate::log::Log;

const ARRIA_10: &str = "p385a_sch_ax115";
const STRATIX_V: &str = "de5net_a7";

fn models_with(board: &str, fp_relaxed: bool, source: &str) -> Vec<KernelModel> {
    let (module, mut design) = crate::frontend::for_test(source);
    let target = Target {
        board: &Board::named(board).unwrap(),
        fp_relaxed,
        fp_contract: false,
        fmax_mhz: None,
        load_caches: true,
    };
    super::run(&module, &mut design, &target, &mut Log::default());
    module.verify().unwrap();
    design.kernels.into_iter().map(|kernel| kernel.model).collect()
}

fn models<const N: usize>(board: &str, source: &str) -> [KernelModel; N] {
    models_with(board, false, source).try_into().unwrap()
}

fn iis(model: &KernelModel) -> Vec<u32> {
    model.loops.iter().map(|each| each.ii).collect()
}

fn ports(model: &KernelModel) -> Vec<(Operation, u32, u32)> {
    model.accesses.iter().map(|access| (access.operation, access.bytes, access.copies)).collect()
}

const SUMS: &str = "
    kernel void plain(global const float *restrict in, global float *restrict out, int n) {
        float sum = 0;
        for (int i = 0; i < n; i++)
            sum += in[i];
        *out = sum;
    }
    kernel void unrolled(global const float *restrict in, global float *restrict out, int n) {
        float sum = 0;
        #pragma unroll 4
        for (int i = 0; i < n; i++) sum += in[i];
        *out = sum;
    }
    kernel void conditional(global const float *restrict in, global float *restrict out, int n) {
        float sum = 0;
        for (int i = 0; i < n; i++) if (in[i] > 0) sum += in[i];
        *out = sum;
    }";

#[test]
fn a_loop_with_an_unroll_pragma_is_unrolled_however_long() {
    let [model] = models(
        ARRIA_10,
        "kernel void k(global int *p, int n) {
            int taps[1 << 20];
            for (int t = 0; t < n; t++) {
                _Pragma(\"unroll\") for (int i = 0; i < (1 << 20) - 1; i++) taps[i] = taps[i + 1];
                taps[(1 << 20) - 1] = t;
                p[1] = taps[0];
            }
        }",
    );
    assert_eq!(model.loops[1].unroll, (1 << 20) - 1);
    assert_eq!((model.regions[1].ii, model.regions[2].gap, model.regions[2].serial_drain), (1, 0, None));
}

#[test]
fn a_float_sum_waits_for_the_adder_unless_a_dsp_block_accumulates_it() {
    let soft = models::<3>(STRATIX_V, SUMS);
    assert_eq!(soft.each_ref().map(iis), [[8], [32], [8]]);
    assert_eq!(soft[0].loops[0].reason, "data dependence on 'sum': float add (line 5, 8 cycles)");
    assert_eq!(models::<3>(ARRIA_10, SUMS).each_ref().map(iis), [[1], [16], [4]]);
}

#[test]
fn relaxed_ordering_takes_an_unrolled_sum_out_of_the_feedback_path() {
    assert_eq!(iis(&models_with(STRATIX_V, true, SUMS)[1]), [8]);
    assert_eq!(iis(&models_with(ARRIA_10, true, SUMS)[1]), [1]);
}

#[test]
fn a_shift_register_spreads_a_dependence_over_its_length() {
    let kernel = |length: u32| {
        format!(
            "kernel void k{length}(global const float *restrict in, global float *restrict out, int n) {{
                float partial[{length} + 1] = {{0}};
                for (int i = 0; i < n; i++) {{
                    partial[{length}] = partial[0] + in[i];
                    #pragma unroll
                    for (int j = 0; j < {length}; j++) partial[j] = partial[j + 1];
                }}
                *out = partial[0];
            }}"
        )
    };
    let [short, long] = models(STRATIX_V, &(kernel(3) + &kernel(7)));
    assert_eq!([iis(&short), iis(&long)], [[3, 0], [1, 0]]);
    assert!(short.loops[0].reason.contains("'partial' across 3 iterations"), "{}", short.loops[0].reason);
    assert!(long.arrays.is_empty());
}

#[test]
fn memory_dependences_yield_to_restrict_distance_and_ivdep() {
    let [aliased, restricted, near, far, waived, in_place, lifted] = models(
        ARRIA_10,
        "kernel void aliased(global int *a, global int *b, int n) { for (int i = 0; i < n; i++) a[i] = b[i]; }
        kernel void restricted(global int *restrict a, global int *b, int n) { for (int i = 0; i < n; i++) a[i] = b[i]; }
        kernel void near(global int *a, int n) { for (int i = 1; i < n; i++) a[i] = a[i - 1] + 1; }
        kernel void far(global int *a, int n) { for (int i = 100; i < n; i++) a[i] = a[i - 100] + 1; }
        kernel void waived(global int *a, int m, int n) {
            #pragma ivdep
            for (int i = 0; i < n; i++) a[i + m] = a[i];
        }
        kernel void in_place(global int *a, int n) { for (int i = 0; i < n; i++) a[i] = a[i] + a[i + 1]; }
        kernel void lifted(global int *restrict a, global int *restrict b, int n) { for (int i = 0; i < n; i++) *a += b[i]; }",
    );
    let all = [&aliased, &restricted, &near, &far, &waived, &in_place, &lifted];
    assert_eq!(all.map(iis), [[227], [1], [227], [3], [1], [1], [1]]);
    assert!(aliased.loops[0].reason.contains("'a' is not restrict"), "{}", aliased.loops[0].reason);
    assert_eq!(lifted.accesses.iter().filter(|access| access.region == 0).count(), 2);
}

#[test]
fn a_dependence_through_ram_costs_what_the_compiler_generation_makes_of_it() {
    let histogram = "kernel void k(global const uchar *restrict in, global int *restrict out, int n) {
        int bins[256] = {0};
        for (int i = 0; i < n; i++) bins[in[i]]++;
        *out = bins[n & 255];
    }";
    assert_eq!([STRATIX_V, ARRIA_10].map(|board| iis(&models::<1>(board, histogram)[0])), [[7], [2]]);
}

#[test]
fn an_exit_that_depends_on_a_load_waits_for_it() {
    let [model] = models(ARRIA_10, "kernel void k(global int *restrict a) { int i = 0; while (a[i]) i++; a[0] = i; }");
    assert_eq!(iis(&model), [160]);
    assert!(model.loops[0].reason.starts_with("the exit condition waits for global load"));
}

#[test]
fn outer_iterations_overlap_unless_a_dependence_or_an_uneven_loop_forbids_it() {
    let [free, chained, uneven] = models(
        ARRIA_10,
        "kernel void free(global int *restrict a, int n) {
            int at = 0;
            for (int i = 0; i < n; i++) for (int j = 0; j < n; j++) a[at++] = i;
        }
        kernel void chained(global int *restrict a, int n) {
            int x = 1;
            for (int i = 0; i < n; i++) for (int j = 0; j < n; j++) x ^= a[j];
            *a = x;
        }
        kernel void uneven(global int *restrict a, int n) {
            for (int i = 0; i < n; i++) for (int j = 0; j < i; j++) a[i * n + j] = 0;
        }",
    );
    assert_eq!([&free, &chained, &uneven].map(|model| model.regions[2].serial_drain.is_some()), [false, true, true]);
    assert!(chained.loops[0].reason.contains("data dependence on 'x'"), "{}", chained.loops[0].reason);
    assert!(uneven.loops[0].reason.starts_with("not pipelined"), "{}", uneven.loops[0].reason);
}

#[test]
fn short_constant_loops_unroll_unasked_and_need_no_counter() {
    let [model] = models(
        ARRIA_10,
        "kernel void k(global const int *restrict in, global int *restrict out) {
            int sum = 0, id = get_global_id(0);
            for (int i = 0; i < 4; i++) sum += in[4 * id + i];
            for (int i = 0; i < 500; i++) sum += in[id + i];
            #pragma unroll 1
            for (int i = 0; i < 4; i++) sum += in[i];
            out[id] = sum;
        }",
    );
    assert_eq!(iis(&model), [0, 1, 1]);
    assert_eq!(model.counters, 0);
    assert_eq!(model.regions[1].iterations.times, 500);
    assert_eq!(model.accesses[0].bytes, 16);
}

#[test]
fn simd_lanes_coalesce_only_where_their_addresses_are_adjacent() {
    let [model] = models(
        ARRIA_10,
        "__attribute__((reqd_work_group_size(64, 1, 1), num_simd_work_items(4)))
        kernel void k(global const int *restrict index, global const float *restrict in, global float *restrict out) {
            out[get_global_id(0)] = in[index[get_global_id(0)]];
        }",
    );
    assert_eq!(ports(&model), [(Operation::Load, 16, 1), (Operation::Load, 4, 4), (Operation::Store, 16, 1)]);
    assert_eq!((model.accesses[0].unit, model.accesses[1].unit), (Unit::BurstCoalesced, Unit::Cached));
    assert_eq!(model.accesses[1].pattern, Pattern::Gathered);
}

#[test]
fn possible_aliasing_stops_coalescing() {
    let kernel = |qualifier: &str| {
        format!(
            "kernel void k{qualifier}(global int *{qualifier} a, global int *{qualifier} b) {{
                #pragma unroll
                for (int i = 0; i < 2; i++) a[2 * get_global_id(0) + i] = b[2 * get_global_id(0) + i];
            }}"
        )
    };
    let [plain, restricted] = models(ARRIA_10, &(kernel("") + &kernel("restrict")));
    assert_eq!((plain.accesses.len(), restricted.accesses.len()), (4, 2));
}

#[test]
fn setting_a_component_of_a_vector_does_not_load_the_others() {
    let [model] = models(ARRIA_10, "kernel void k(global float4 *out) { out[get_global_id(0)].y = 1; }");
    assert_eq!(ports(&model), [(Operation::Store, 4, 1)]);
    assert_eq!(model.accesses[0].unit, Unit::BurstCoalesced);
}

#[test]
fn a_loop_that_depends_on_the_work_item_refuses_simd_and_limits_groups() {
    let [model] = models(
        ARRIA_10,
        "__attribute__((reqd_work_group_size(64, 1, 1), num_simd_work_items(4)))
        kernel void k(global int *restrict out, int n) {
            local int shared[64];
            for (int i = get_local_id(0); i < n; i += 64) shared[i & 63] = i;
            barrier(CLK_LOCAL_MEM_FENCE);
            out[get_global_id(0)] = shared[63 - get_local_id(0)];
        }",
    );
    assert_eq!((model.simd, model.max_groups, model.notes.len()), (1, Some(2), 2));
}

#[test]
fn writes_that_meet_in_one_bank_take_turns() {
    let kernel = |name: &str, width: u32| {
        format!(
            "kernel void {name}(global float *restrict data) {{
                local float tile[8][{width}];
                int x = get_local_id(0);
                #pragma unroll
                for (int y = 0; y < 8; y++) tile[y][x] = data[y];
                barrier(CLK_LOCAL_MEM_FENCE);
                data[get_global_id(0)] = tile[x][0];
            }}"
        )
    };
    let [plain, padded] = models(ARRIA_10, &(kernel("plain", 8) + &kernel("padded", 9)));
    assert_eq!(plain.arrays[0].contenders, [(0, 9)]);
    assert_eq!((padded.arrays[0].contenders.len(), padded.arrays[0].banks), (0, 8));
}

#[test]
fn a_channel_kernel_counts_every_loop_and_knows_its_stages() {
    let [model] = models(
        STRATIX_V,
        "#pragma OPENCL EXTENSION cl_intel_channels : enable
        channel float in, out;
        kernel void k() {
            for (int i = 0; i < 100; i++) write_channel_intel(out, read_channel_intel(in) * 3.0f);
        }",
    );
    assert_eq!((model.counters, iis(&model)), (2, vec![1]));
    assert_eq!(model.channel_calls[1].stage - model.channel_calls[0].stage, 7);
}

#[test]
fn tangled_control_flow_and_absurd_unrolling_still_give_a_model() {
    let [tangled, scalar, absurd] = models(
        ARRIA_10,
        "kernel void tangled(global int *a, int n) {
            if (n) goto second;
            first: a[n]++;
            second: switch (a[n + 1]--) { case 0: goto first; case 1: return; default: for (;;) if (a[0]--) break; }
        }
        kernel void scalar(global int *a) { local int sum; atomic_add(&sum, 1); barrier(CLK_LOCAL_MEM_FENCE); *a = sum; }
        kernel void absurd(global int *restrict a, int n) {
            #pragma unroll 100000000
            for (int i = 0; i < n; i++) a[i] = i;
        }",
    );
    assert!(!tangled.accesses.is_empty());
    assert_eq!(scalar.arrays[0].banks, 1);
    assert!(absurd.notes[0].contains("too many copies to analyse"));
}
