//! Tie-breaks from Philox2x32-10 (Salmon and others, SC 2011). Being a pure function of its
//! counter, it gives a locus the same draw on any thread and in any order.

use super::Locus;

fn philox([mut left, mut right]: [u32; 2], mut key: u32) -> [u32; 2] {
    for _ in 0..10 {
        let product = u64::from(left) * 0xD256_D193;
        (left, right) = ((product >> 32) as u32 ^ key ^ right, product as u32);
        key = key.wrapping_add(0x9E37_79B9);
    }
    [left, right]
}

pub(crate) fn draw(seed: u32, read_name: &[u8], locus: &Locus) -> u64 {
    let [name, _] = philox([crc32fast::hash(read_name), 0], seed);
    let [high, low] =
        philox([locus.diagonal as u32, (2 * locus.contig) as u32 + u32::from(locus.reverse)], name);
    u64::from(high) << 32 | u64::from(low)
}

#[test]
fn matches_the_known_answers_of_random123() {
    assert_eq!(philox([0, 0], 0), [0xff1d_ae59, 0x6cd1_0df2]);
    assert_eq!(philox([!0, !0], !0), [0x2c3f_628b, 0xab4f_d7ad]);
    assert_eq!(philox([0x243f_6a88, 0x85a3_08d3], 0x1319_8a2e), [0xdd7c_e038, 0xf62a_4c12]);
}
