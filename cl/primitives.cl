// The few operations that have both an NVIDIA and a portable definition. The kernels use no others.
//
// PTX     the device takes NVIDIA's inline assembly
// HALVES  alignments in a register: 1, or 2 in 16 bits each, which with PTX needs sm_90

#if HALVES == 1
#define EVERY(x) ((uint)(x))
#define HALF(v, k) (v)
#define add(a, b) ((a) + (b))
#define larger(a, b) ((uint)max((int)(a), (int)(b)))
#define larger_unsigned(a, b) max(a, b)
#define larger_or_zero(a, b) larger(larger(a, b), 0)
#else
#define EVERY(x) ((uint)(ushort)(x) * 0x10001u)
#define HALF(v, k) ((v) >> 16 * (k) & 0xffff)
#if PTX
#define INSTRUCTION(name, ptx) uint name(uint a, uint b) { \
    uint r; asm(ptx " %0,%1,%2;" : "=r"(r) : "r"(a), "r"(b)); return r; }
INSTRUCTION(add, "add.s16x2")  // The assembler fuses an add and a max into one instruction.
INSTRUCTION(larger, "max.s16x2")
INSTRUCTION(larger_unsigned, "max.u16x2")
INSTRUCTION(larger_or_zero, "max.s16x2.relu")

uint pick_bytes(uint a, uint b, uint selector) {
    uint r;
    asm("prmt.b32 %0,%1,%2,%3;" : "=r"(r) : "r"(a), "r"(b), "r"(selector));
    return r;
}
#else
#define add(a, b) as_uint(as_ushort2(a) + as_ushort2(b))
#define larger(a, b) as_uint(max(as_short2(a), as_short2(b)))
#define larger_unsigned(a, b) as_uint(max(as_ushort2(a), as_ushort2(b)))
#define larger_or_zero(a, b) larger(larger(a, b), 0u)

// Each nibble of the selector picks one of the eight bytes, or with its top bit that byte's sign.
uint pick_bytes(uint a, uint b, uint selector) {
    uint picked = 0;
    for (int k = 0; k < 4; k++, selector >>= 4) {
        char chosen = (selector & 4 ? b : a) >> 8 * (selector & 3);
        picked |= (uint)(uchar)(selector & 8 ? chosen >> 7 : chosen) << 8 * k;
    }
    return picked;
}
#endif
#endif

// The sum of whole words, which NVIDIA's compiler may not put off until it is needed.
uint add_in_order(uint a, uint b) {
#if PTX
    asm volatile("add.s32 %0,%0,%1;" : "+r"(a) : "r"(b));
    return a;
#else
    return a + b;
#endif
}

// `value` less `cost`, but at least zero. With SMALL, no value is negative or above 2,047.
uint less_or_zero(uint value, int cost) {
#if PTX && HALVES == 2 && SMALL
    // Such integers have the bits of evenly spaced 16-bit floats, whose units are otherwise idle.
    asm volatile("fma.rn.relu.f16x2 %0,%0,%1,%2;" : "+r"(value) : "r"(EVERY(0x3c00)), "r"(EVERY(0x8000 + cost)));
    return value;
#else
    return larger_or_zero(add(value, EVERY(-cost)), 0);
#endif
}

// In a sweep of several passes, one item overwrites the seam that another read some steps before.
// A barrier orders the two only if it fences global memory too.
#if TALL
#define EXCHANGE_FENCE (CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE)
#else
#define EXCHANGE_FENCE CLK_LOCAL_MEM_FENCE
#endif

// `value` as the work item `distance` places lower holds it. All of a work group call this
// together, and an item with no such neighbour among its 32 gets some other item's value.
uint from_lower(uint value, uint distance, local uint *exchange) {
#if PTX
    asm volatile("shfl.sync.idx.b32 %0,%0,%1,31,-1;" : "+r"(value) : "r"((uint)get_local_id(0) - distance));
#else
    uint item = get_local_id(0);
    exchange[item] = value;
    barrier(CLK_LOCAL_MEM_FENCE);
    value = exchange[(item & ~31) | ((item - distance) & 31)];
    barrier(EXCHANGE_FENCE);
#endif
    return value;
}

// The largest `key` among each `count` neighbouring work items, in the first of them.
ulong largest_among(ulong key, uint count, local ulong *keys) {
    uint item = get_local_id(0);
    keys[item] = key;
    barrier(CLK_LOCAL_MEM_FENCE);
    for (uint other = 1; other < count && item % count == 0; other++) key = max(key, keys[item + other]);
    barrier(CLK_LOCAL_MEM_FENCE);
    return key;
}

#define OPEN(piece) ((piece) ? OPEN_1 : OPEN_0)
#define EXTEND(piece) ((piece) ? EXTEND_1 : EXTEND_0)
#define FOR_PIECES _Pragma("unroll") for (int piece = 0; piece < PIECES; piece++)
