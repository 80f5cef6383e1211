//! What the CPU offers beyond plain Rust: vector levels, and prefetching.

use std::sync::OnceLock;

use fearless_simd::Level;

static LEVEL: OnceLock<Level> = OnceLock::new();

/// Proof that the CPU has AVX-512 for bytes, as Xeons do from Skylake on, and all of AVX2's level.
#[derive(Clone, Copy)]
pub(crate) struct Avx512Bw(());

impl Avx512Bw {
    #[cfg(target_arch = "x86_64")]
    fn detect() -> Option<Self> {
        Level::new().as_avx2().filter(|_| is_x86_feature_detected!("avx512bw")).map(|_| Self(()))
    }

    #[cfg(not(target_arch = "x86_64"))]
    fn detect() -> Option<Self> {
        None
    }
}

/// The vectors to compute with.
#[derive(Clone, Copy)]
pub(crate) struct Vectors {
    pub name: &'static str,
    pub level: Level,
    /// On Skylake and Cascade Lake this is there while `level` is AVX2.
    pub wide_bytes: Option<Avx512Bw>,
}

/// The vectors that this CPU has, widest last.
pub(crate) fn levels() -> Vec<Vectors> {
    let best = Level::new();
    #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
    let known = [
        ("sse2", best.as_sse2().map(Level::Sse2)),
        ("sse4.2", best.as_sse4_2().map(Level::Sse4_2)),
        ("avx2", best.as_avx2().map(Level::Avx2)),
    ];
    #[cfg(not(any(target_arch = "x86", target_arch = "x86_64")))]
    let known = [(if cfg!(target_arch = "aarch64") { "neon" } else { "portable" }, Some(best))];
    let narrow =
        |(name, level): (_, Option<_>)| Some(Vectors { name, level: level?, wide_bytes: None });
    let wide = |unit| Vectors { name: "avx512", level: best, wide_bytes: Some(unit) };
    known.into_iter().filter_map(narrow).chain(Avx512Bw::detect().map(wide)).collect()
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
