//! What the CPU offers beyond plain Rust: vector levels, and prefetching.

use std::sync::OnceLock;

use fearless_simd::Level;

static LEVEL: OnceLock<Level> = OnceLock::new();

/// The vector levels that this CPU has, by name, widest last.
pub(crate) fn levels() -> Vec<(&'static str, Level)> {
    let best = Level::new();
    #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
    let known = [
        ("sse2", best.as_sse2().map(Level::Sse2)),
        ("sse4.2", best.as_sse4_2().map(Level::Sse4_2)),
        ("avx2", best.as_avx2().map(Level::Avx2)),
        ("avx512", best.as_avx512().map(Level::Avx512)),
    ];
    #[cfg(not(any(target_arch = "x86", target_arch = "x86_64")))]
    let known = [(if cfg!(target_arch = "aarch64") { "neon" } else { "portable" }, Some(best))];
    known.into_iter().filter_map(|(name, level)| Some((name, level?))).collect()
}

/// The level for vector code outside the aligner: the widest, unless `set_level` came first.
#[inline]
pub(crate) fn level() -> Level {
    *LEVEL.get_or_init(Level::new)
}

pub(crate) fn set_level(level: Level) {
    LEVEL.get_or_init(|| level);
}

/// Asks for memory ahead of its use, so that cache misses overlap.
#[cfg(target_arch = "x86_64")]
#[inline(always)]
pub(crate) fn prefetch<T>(value: &T) {
    use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
    fearless_simd::kernel!(
        #[inline(always)]
        fn hint(sse2: Sse2, address: *const i8) {
            _mm_prefetch::<_MM_HINT_T0>(address)
        }
    );
    if let Some(sse2) = Level::baseline().as_sse2() {
        hint(sse2, std::ptr::from_ref(value).cast());
    }
}

/// A load that nothing waits for does nearly as well.
#[cfg(not(target_arch = "x86_64"))]
#[inline(always)]
pub(crate) fn prefetch<T: Copy>(value: &T) {
    std::hint::black_box(*value);
}
