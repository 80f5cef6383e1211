// From a read's seeds to its ranked hits, with the index and the reference on the device.
// A work group takes one read after another. src/search/seeds.rs defines the result and the names.
//
// MAX_ROWS, MAX_LIMIT  the longest query, and the most hits kept for one

#define REVERSE (1UL << 63)
#define ALL_N 0x4444444444444444UL
#define LOW_BITS 0x1111111111111111UL
#define FOR_EACH(k, count) for (uint k = get_local_id(0); k < (count); k += GROUP)
#define SYNC barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE)

// The first of the entries whose check, without its strand, is `bound` or more.
uint lower_bound(global const ushort *checks, uint low, uint high, uint bound) {
    while (low < high) {
        uint middle = low + (high - low) / 2;
        if (checks[middle] >> 1 < bound) low = middle + 1; else high = middle;
    }
    return low;
}

// A seed's first entry and count, and whether its other strand spells the lower number.
uint3 look_up(global const uchar *codes, uint seed_len, uint bucket_bits,
              global const uint *buckets, global const ushort *checks, uint entries) {
    ulong forward = 0, reverse = 0;
    for (uint k = 0; k < seed_len; k++) {
        if (codes[k] == N) return 0;
        forward = forward << 2 | codes[k] & 3;
        reverse |= (ulong)(~codes[k] & 3) << 2 * k;
    }
    ulong key = min(forward, reverse) * GOLDEN >> 64 - bucket_bits - CHECK_BITS;
    uint start = buckets[key >> CHECK_BITS], end = buckets[(key >> CHECK_BITS) + 1];
    if (start > end || end > entries) return 0;
    uint check = key & (1 << CHECK_BITS) - 1;
    start = lower_bound(checks, start, end, check);
    return (uint3)(start, lower_bound(checks, start, end, check + 1) - start, reverse < forward);
}

// Sixteen bases from `offset` on, four bits each. Outside the reference they are N.
ulong bases_at(global const ulong *reference, uint words, long offset) {
    ulong word = offset >> 4, low = word < words ? reference[word] : ALL_N;
    ulong high = word + 1 < words ? reference[word + 1] : ALL_N;
    uint shift = (offset & 15) * 4;
    return low >> shift | high << 1 << 63 - shift;
}

// A block is sixteen bases, and a bit for each that can match.
int count_matches(ulong2 block, ulong bases) {
    ulong different = block.x ^ bases;
    different |= different >> 2;
    return popcount(~(different | different >> 1) & block.y);
}

int estimate(local const ulong2 *blocks, int len, global const ulong *reference, uint words, long start, int seed_block) {
    int total = 0;
    for (int step = 1; step >= -1; step -= 2) {
        int shift = DRIFT, running = 0, best = 0, previous = 0;
        for (int k = seed_block - (step < 0); k >= 0 && k * BLOCK < len && running > best - DROP; k += step) {
            long window = start - DRIFT + k * BLOCK;
            int size = min(BLOCK, len - k * BLOCK);
            int matches = count_matches(blocks[k], bases_at(reference, words, window + shift));
            if (size - matches > BAD_BLOCK && size > BLOCK / 2) {
                int most = -1, where = 0;
                for (int other = 0; other < 2 * DRIFT; other++) {
                    int count = count_matches(blocks[k], bases_at(reference, words, window + other));
                    if (count > most) most = count, where = other;
                }
                if (size - most < BAD_BLOCK) {
                    matches = most, shift = where;
                    running += max(GAPPED_BLOCK - previous, -8);
                }
            }
            previous = max(5 * matches - 4 * size, -12);
            running += previous;
            best = max(best, running);
        }
        total += best;
    }
    return total;
}

// A query is an offset and a length, on the forward strand. `counters` starts as two zeros: the
// reads taken, and the hits written. Each group has `scratch_words` of its own.
// A read's summary is its first hit, their count, and whether any hit or place was left out.
kernel __attribute__((reqd_work_group_size(GROUP, 1, 1)))
void seed_hits(global const uint *buckets, global const uint *positions, global const ushort *checks,
               global const ulong *reference, uint words, uint entries, uint seed_len, uint bucket_bits,
               global const uchar *all_codes, global const uint2 *queries, uint reads, uint limit,
               global uint *counters, global uint *scratch, uint scratch_words,
               global uint *summaries, global ulong *found) {
    // By offset, a seed's first entry and count. By rarity, its offset and the hits before it.
    local uint starts[MAX_ROWS], counts[MAX_ROWS], befores[MAX_ROWS];
    local ushort offsets[MAX_ROWS];
    local uchar turned[MAX_ROWS];
    local ulong kept[MAX_LIMIT], sorted[MAX_LIMIT], places[GROUP];
    local ulong2 blocks[2][MAX_ROWS / BLOCK + 1];
    local uint slots[GROUP], tally[256], read, total, places_seen, kept_count, least_votes, room, first;
    uint item = get_local_id(0), budget = limit * HITS_A_CANDIDATE;
    global ulong *hits = (global ulong *)(scratch + (size_t)get_group_id(0) * scratch_words);
    global uint *votes = (global uint *)(hits + budget), *table = votes + budget;

    if (item == 0) read = atomic_inc(counters);
    SYNC;
    while (read < reads) {
        global const uchar *codes = all_codes + queries[read].x;
        uint len = queries[read].y, seeds = len < seed_len ? 0 : len - seed_len + 1;
        if (item == 0) total = places_seen = kept_count = 0;
        FOR_EACH(k, 256) tally[k] = 0;
        FOR_EACH(k, seeds) {
            uint3 seed = look_up(codes + k, seed_len, bucket_bits, buckets, checks, entries);
            starts[k] = seed.x, counts[k] = seed.y, turned[k] = seed.z;
        }
        FOR_EACH(k, (len + BLOCK - 1) / BLOCK * 2) {
            ulong2 block = 0;
            for (uint at = k / 2 * BLOCK; at < min(len, k / 2 * BLOCK + BLOCK); at++) {
                uint code = codes[k % 2 ? len - 1 - at : at];
                block |= (ulong2)((k % 2 ? ~code : code) & 3, code != N) << (ulong)(at % BLOCK * 4);
            }
            blocks[k % 2][k / 2] = block;
        }
        SYNC;

        FOR_EACH(k, seeds) {
            uint rank = 0, count = counts[k];
            ulong before = 0;
            for (uint other = 0; other < seeds; other++) {
                bool is_rarer = counts[other] < count || counts[other] == count && other < k;
                rank += is_rarer, before += is_rarer ? counts[other] : 0;
            }
            offsets[rank] = k, befores[rank] = min(before, (ulong)budget);
            if (rank == seeds - 1) total = min(before + count, budget + 1UL);
        }
        SYNC;
        uint spent = min(total, budget), bits = 32 - clz(max(4 * spent, 2u) - 1);
        FOR_EACH(k, 1u << bits) table[k] = 0;
        FOR_EACH(k, spent) {
            uint rank = 0;
            for (uint step = MAX_ROWS / 2; step > 0; step /= 2)
                if (rank + step < seeds && befores[rank + step] <= k) rank += step;
            uint offset = offsets[rank], entry = starts[offset] + k - befores[rank];
            bool is_reverse = (checks[entry] ^ turned[offset]) & 1;
            if (is_reverse) offset = len - seed_len - offset;
            hits[k] = (is_reverse ? REVERSE : 0) | (ulong)positions[entry] * STEP + len - offset << OFFSET_BITS | offset;
            votes[k] = 0;
        }
        SYNC;

        // Each hit votes for the first of the unbroken run of its place in its slot. The table
        // holds one more than that hit's number, as the waves before this one left it.
        for (uint wave = 0; wave < spent; wave += GROUP) {
            uint own = wave + item, leader = own;
            ulong place = own < spent ? (hits[own] >> OFFSET_BITS) / CLUSTER : 0;
            uint slot = place * GOLDEN >> 64 - bits, earlier = table[slot];
            places[item] = place, slots[item] = slot;
            SYNC;
            if (own < spent) {
                int other = (int)item - 1;
                for (; other >= 0; other--) {
                    if (slots[other] != slot) continue;
                    if (places[other] != place) break;
                    leader = wave + other;
                }
                if (other < 0 && earlier > 0 && (hits[earlier - 1] >> OFFSET_BITS) / CLUSTER == place) leader = earlier - 1;
                atomic_inc(votes + leader);
                atomic_max(table + slot, leader + 1);
            }
            SYNC;
        }

        FOR_EACH(k, spent) if (votes[k] > 0) atomic_inc(tally + min(votes[k], 255u));
        SYNC;
        if (item == 0) {
            least_votes = 0, room = 0;
            for (uint count = 255; count > 0; count--) {
                if (places_seen < limit) least_votes = count, room = limit - places_seen;
                places_seen += tally[count];
            }
        }
        SYNC;
        // Of the places with the least votes, the first few fill what room is left.
        uint share = (spent + GROUP - 1) / GROUP, end = min(spent, (item + 1) * share), ties = 0;
        for (uint k = item * share; k < end; k++) ties += min(votes[k], 255u) == least_votes;
        slots[item] = ties;
        SYNC;
        ties = 0;
        for (uint other = 0; other < item; other++) ties += slots[other];
        for (uint k = item * share; k < end; k++) {
            uint count = min(votes[k], 255u);
            if (count > least_votes || count == least_votes && ties++ < room) kept[atomic_inc(&kept_count)] = hits[k];
        }
        SYNC;

        FOR_EACH(k, kept_count) {
            uint rank = 0;
            for (uint other = 0; other < kept_count; other++) rank += kept[other] < kept[k] + (other < k);
            sorted[rank] = kept[k];
        }
        SYNC;
        if (item == 0) {
            uint count = 0;
            for (uint k = 0; k < kept_count; k++)
                if (count == 0 || (sorted[k] >> OFFSET_BITS) - (kept[count - 1] >> OFFSET_BITS) > CLUSTER) kept[count++] = sorted[k];
            kept_count = count, first = atomic_add(counters + 1, count);
            vstore3((uint3)(first, count, total > budget || places_seen > limit), read, summaries);
        }
        SYNC;
        FOR_EACH(k, kept_count) {
            ulong hit = kept[k];
            long start = (long)((hit & ~REVERSE) >> OFFSET_BITS) - len;
            sorted[k] = estimate(blocks[hit >> 63], len, reference, words, start, hit % (1 << OFFSET_BITS) / BLOCK);
        }
        SYNC;
        FOR_EACH(k, kept_count) {
            uint rank = 0;
            for (uint other = 0; other < kept_count; other++) rank += (uint)sorted[other] + (other < k) > (uint)sorted[k];
            found[first + rank] = kept[k] | sorted[k] << ESTIMATE_SHIFT;
        }
        if (item == 0) read = atomic_inc(counters);
        SYNC;
    }
}
