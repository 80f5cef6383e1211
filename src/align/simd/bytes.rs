//! The operations of the strip layout, on vectors of signed bytes.
//!
//! fearless_simd takes AVX-512 only from Ice Lake on. These few need no more than Skylake has, so
//! they get a definition of their own at that width.

use fearless_simd::{Bytes, Simd, SimdBase, SimdMask};

use super::transpose::MAX_LANES;
use super::vector::{Table, sub_to_zero};
use crate::scoring::CODES;

/// A vector unit. A value of such a type proves that the CPU has it.
pub(super) trait ByteUnit: Copy {
    type Vector: Copy;
    type Table: Copy;
    const LANES: usize;

    fn splat(self, value: i8) -> Self::Vector;
    fn load(self, bytes: &[u8; MAX_LANES]) -> Self::Vector;
    fn store(self, vector: Self::Vector) -> [u8; MAX_LANES];
    fn add(self, a: Self::Vector, b: Self::Vector) -> Self::Vector;
    fn sub(self, a: Self::Vector, b: Self::Vector) -> Self::Vector;
    /// Neither may be negative.
    fn sub_to_zero(self, a: Self::Vector, b: Self::Vector) -> Self::Vector;
    fn max(self, a: Self::Vector, b: Self::Vector) -> Self::Vector;
    fn xor(self, a: Self::Vector, b: Self::Vector) -> Self::Vector;
    /// A bit for each lane in which `a` is above `b`.
    fn above(self, a: Self::Vector, b: Self::Vector) -> u64;
    /// False only if no lane of any of `vectors` is above its bound. In each lane, `bounds` must ascend.
    fn may_be_above(self, vectors: &[Self::Vector], bounds: &[Self::Vector]) -> bool;
    fn table(self, entries: &[i8; CODES]) -> Self::Table;
    fn get(self, table: &Self::Table, codes: Self::Vector) -> Self::Vector;
    /// The same at less cost, for codes below 16.
    fn get_low(self, table: &Self::Table, codes: Self::Vector) -> Self::Vector;
}

/// The vectors that a level of fearless_simd has.
#[derive(Clone, Copy)]
pub(super) struct Native<S>(pub S);

impl<S: Simd> ByteUnit for Native<S> {
    type Vector = S::i8s;
    type Table = Table<S>;
    const LANES: usize = S::i8s::LEN;

    #[inline(always)]
    fn splat(self, value: i8) -> S::i8s {
        S::i8s::splat(self.0, value)
    }

    #[inline(always)]
    fn load(self, bytes: &[u8; MAX_LANES]) -> S::i8s {
        S::i8s::from_bytes(S::u8s::from_slice(self.0, &bytes[..Self::LANES]))
    }

    #[inline(always)]
    fn store(self, vector: S::i8s) -> [u8; MAX_LANES] {
        let mut bytes = [0; MAX_LANES];
        vector.to_bytes().store_slice(&mut bytes[..Self::LANES]);
        bytes
    }

    #[inline(always)]
    fn add(self, a: S::i8s, b: S::i8s) -> S::i8s {
        a + b
    }

    #[inline(always)]
    fn sub(self, a: S::i8s, b: S::i8s) -> S::i8s {
        a - b
    }

    #[inline(always)]
    fn sub_to_zero(self, a: S::i8s, b: S::i8s) -> S::i8s {
        sub_to_zero(a, b)
    }

    #[inline(always)]
    fn max(self, a: S::i8s, b: S::i8s) -> S::i8s {
        a.max(b)
    }

    #[inline(always)]
    fn xor(self, a: S::i8s, b: S::i8s) -> S::i8s {
        a ^ b
    }

    #[inline(always)]
    fn above(self, a: S::i8s, b: S::i8s) -> u64 {
        a.simd_gt(b).to_bitmask()
    }

    #[inline(always)]
    fn may_be_above(self, vectors: &[S::i8s], bounds: &[S::i8s]) -> bool {
        let mut top = vectors[0];
        for &vector in &vectors[1..] {
            top = top.max(vector);
        }
        top.simd_gt(bounds[0]).any_true()
    }

    #[inline(always)]
    fn table(self, entries: &[i8; CODES]) -> Table<S> {
        Table::new(self.0, entries)
    }

    #[inline(always)]
    fn get(self, table: &Table<S>, codes: S::i8s) -> S::i8s {
        table.get::<i8>(codes.to_bytes())
    }

    #[inline(always)]
    fn get_low(self, table: &Table<S>, codes: S::i8s) -> S::i8s {
        table.get_low::<i8>(codes.to_bytes())
    }
}

#[cfg(target_arch = "x86_64")]
#[expect(unsafe_code)]
pub(super) mod avx512 {
    use std::arch::x86_64::*;

    use bytemuck::cast;

    use super::{ByteUnit, CODES, MAX_LANES};
    use crate::cpu::Avx512Bw;

    /// Runs `kernel`, which must be inlined, with this unit's instructions.
    #[inline]
    pub fn run<T>(_: Avx512Bw, kernel: impl FnOnce() -> T) -> T {
        #[target_feature(enable = "avx512bw,bmi1,popcnt")]
        fn enabled<T>(kernel: impl FnOnce() -> T) -> T {
            kernel()
        }
        // SAFETY: the token proves that the CPU has these features.
        unsafe { enabled(kernel) }
    }

    /// Defines methods whose bodies call the unit's intrinsics.
    macro_rules! methods {
        ($(fn $name:ident($($argument:ident: $type:ty),*) -> $result:ty $body:block)*) => {$(
            #[inline(always)]
            fn $name(self, $($argument: $type),*) -> $result {
                // SAFETY: `self` proves that the CPU has the instructions, and none takes a pointer.
                unsafe { $body }
            }
        )*};
    }

    impl ByteUnit for Avx512Bw {
        type Vector = __m512i;
        type Table = [__m512i; 2];
        const LANES: usize = 64;

        #[inline(always)]
        fn load(self, bytes: &[u8; MAX_LANES]) -> __m512i {
            cast(*bytes)
        }

        #[inline(always)]
        fn store(self, vector: __m512i) -> [u8; MAX_LANES] {
            cast(vector)
        }

        methods! {
            fn splat(value: i8) -> __m512i { _mm512_set1_epi8(value) }
            fn add(a: __m512i, b: __m512i) -> __m512i { _mm512_add_epi8(a, b) }
            fn sub(a: __m512i, b: __m512i) -> __m512i { _mm512_sub_epi8(a, b) }
            fn sub_to_zero(a: __m512i, b: __m512i) -> __m512i { _mm512_subs_epu8(a, b) }
            fn max(a: __m512i, b: __m512i) -> __m512i { _mm512_max_epi8(a, b) }
            fn xor(a: __m512i, b: __m512i) -> __m512i { _mm512_xor_si512(a, b) }
            fn above(a: __m512i, b: __m512i) -> u64 { _mm512_cmpgt_epi8_mask(a, b) }

            fn may_be_above(vectors: &[__m512i], bounds: &[__m512i]) -> bool {
                // Intel's cores have one port for maxima of this width, and compare on another.
                let mut within = u64::MAX;
                for (&[a, b], &[bound, _]) in vectors.as_chunks().0.iter().zip(bounds.as_chunks().0) {
                    within = _mm512_mask_cmple_epi8_mask(within, _mm512_max_epi8(a, b), bound);
                }
                within != u64::MAX
            }

            fn table(entries: &[i8; CODES]) -> [__m512i; 2] {
                let [low, high]: [__m128i; 2] = cast(*entries);
                [_mm512_broadcast_i32x4(low), _mm512_broadcast_i32x4(high)]
            }

            fn get(table: &[__m512i; 2], codes: __m512i) -> __m512i {
                let is_high = _mm512_test_epi8_mask(codes, _mm512_set1_epi8(16));
                _mm512_mask_shuffle_epi8(_mm512_shuffle_epi8(table[0], codes), is_high, table[1], codes)
            }

            fn get_low(table: &[__m512i; 2], codes: __m512i) -> __m512i {
                _mm512_shuffle_epi8(table[0], codes)
            }
        }
    }
}
