//! Which native code this CPU can run.

use std::sync::LazyLock;

macro_rules! detected {
    ($($feature:tt)*) => {
        [$(($feature, std::arch::is_x86_feature_detected!($feature))),*]
    };
}

/// The extensions of this CPU, among those that LLVM may choose instructions from.
pub(crate) fn features() -> &'static [String] {
    static FEATURES: LazyLock<Vec<String>> = LazyLock::new(|| {
        let all = detected!(
            "sse3" "ssse3" "sse4.1" "sse4.2" "sse4a" "popcnt" "lzcnt" "movbe" "cmpxchg16b" "bmi1" "bmi2" "tbm" "adx"
            "f16c" "fma" "avx" "avx2" "gfni" "avxvnni" "avxvnniint8" "avxvnniint16" "avxifma" "avxneconvert"
            "avx512f" "avx512cd" "avx512bw" "avx512dq" "avx512vl" "avx512ifma" "avx512vbmi" "avx512vbmi2"
            "avx512vpopcntdq" "avx512bitalg" "avx512vnni" "avx512bf16" "avx512fp16"
        );
        all.into_iter().filter(|(_, present)| *present).map(|(name, _)| name.to_owned()).collect()
    });
    &FEATURES
}

pub(crate) fn can_run(required: &[String]) -> bool {
    required.iter().all(|feature| features().contains(feature))
}
