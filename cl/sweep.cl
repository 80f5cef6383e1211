// Local alignment over the whole matrix. A team of work items shares HALVES alignments. Each item
// keeps ROWS rows in registers, and runs one column behind the item that has the rows above.
// A query taller than the team takes several passes, joined through global memory.
//
// MATRIX  any score table; otherwise DNA with one mismatch score and no N in the query
// LOCATE  find the end cell too: the row rides in the five bits below the score
// BOUNDED only the diagonals in a job's `bounds` count; it needs HALVES = 1
// TALL    some query needs more than one pass

#define TEAMS (GROUP / TEAM)
#define FOR_HALVES _Pragma("unroll") for (int h = 0; h < HALVES; h++)
#define FOR_ROWS _Pragma("unroll") for (int i = 0; i < ROWS; i++)

#if MATRIX
// Each of COPIES neighbouring items reads its own copy of the table, in its own memory bank.
// Symbols past the alphabet are filler and share the last row and column.
#define ROW_WORDS ((SYMBOLS + 3) / 4)
#define TABLE_WORDS (SYMBOLS * ROW_WORDS * COPIES)

uint table_word(constant char *table, uint word) {
    constant char *four = table + word / COPIES / ROW_WORDS * 32 + word / COPIES % ROW_WORDS * 4;
    return as_uint((char4)(four[0], four[1], four[2], four[3]));
}

uint row_key(const uint *symbols) {
    uint key = 0;
    FOR_HALVES key |= (min(symbols[h], SYMBOLS - 1u) * ROW_WORDS * (4 * COPIES) + get_local_id(0) % COPIES * 4) << 16 * h;
    return key;
}

uint column_key(uint symbol, local const uint *scores) {
    symbol = min(symbol, SYMBOLS - 1u);
    return symbol / 4 * (4 * COPIES) + symbol % 4;
}

uint cell_score(uint row, const uint *columns, local const uint *scores) {
    local const char *bytes = (local const char *)scores;
#if HALVES == 1
    return (int)bytes[row + columns[0]];
#else
    uint second = CROSSED ? HALF(row, 0) : HALF(row, 1);
    return pick_bytes((int)bytes[HALF(row, 0) + columns[0]], (int)bytes[second + columns[1]], 0x5410);
#endif
}
#else
#define TABLE_WORDS 32

// What a target symbol scores against each of the four bases, a byte each.
uint table_word(constant char *table, uint symbol) {
    return as_uint((char4)(table[symbol], table[32 + symbol], table[64 + symbol], table[96 + symbol]));
}

#if HALVES == 1
uint row_key(const uint *symbols) { return symbols[0] < 4 ? symbols[0] : 32; }
uint column_key(uint symbol, local const uint *scores) { return symbol; }

uint cell_score(uint row, const uint *columns, local const uint *scores) {
    return row == columns[0] ? MATCH : columns[0] < 4 ? MISMATCH : -1;
}
#else
// A selector for pick_bytes. Filler picks signs alone, so that it never scores above zero.
uint row_key(const uint *symbols) {
    uint key = 0;
    FOR_HALVES key |= ((symbols[h] < 4 ? symbols[h] * 0x11 | 0x80 : 0x88) + 0x44 * h) << 8 * h;
    return key;
}

uint column_key(uint symbol, local const uint *scores) { return scores[symbol]; }

uint cell_score(uint row, const uint *columns, local const uint *scores) {
    return pick_bytes(columns[0], columns[1], row);
}
#endif
#endif

// A sequence is an offset and a length. A block, the targets of one work group, is its longest
// query, its longest target, its first column in `seams`, and its number among all blocks.
// With CROSSED, each of `bunches` bunches of `spread` queries, longest first, meets every block,
// and a query has `slots` results. Otherwise both are 1, and query k meets target k.
// A result is a score or, with LOCATE, a score and the symbols used of query and target.
kernel __attribute__((reqd_work_group_size(GROUP, 1, 1)))
void sweep(constant char *table, global const uchar *query_codes, global const uint2 *queries,
           global const uchar *target_codes, global const uint2 *targets, global const uint4 *blocks,
           global const int2 *bounds, uint bunches, uint spread, uint slots, global uint *seams,
           global uint *results) {
    local uint scores[TABLE_WORDS], exchange[GROUP];
    local ulong keys[LOCATE ? GROUP : 1];
    uint item = get_local_id(0), team = item / TEAM, lane = item % TEAM;
    for (uint word = item; word < TABLE_WORDS; word += GROUP) scores[word] = table_word(table, word);
    barrier(CLK_LOCAL_MEM_FENCE);

    uint bunch = get_group_id(0) % bunches;
    uint4 block = blocks[get_group_id(0) / bunches];
    uint which = bunch * spread + team % spread, first_job = (block.w * TEAMS + team) / spread * HALVES;
    int rows = CROSSED ? queries[bunch * spread].y : block.x, columns = block.y;
    seams += ((ulong)block.z * bunches + (ulong)bunch * columns) * TEAMS * (1 + PIECES) + team;
    uint2 query[HALVES], target[HALVES];
    int2 bound = BOUNDED ? bounds[first_job] : 0;
    uint best[HALVES], best_row[HALVES], best_column[HALVES];
    FOR_HALVES {
        query[h] = queries[CROSSED ? which : first_job + h];
        target[h] = targets[first_job + h];
        best[h] = best_row[h] = best_column[h] = 0;
    }

    for (int pass = 0; pass < (TALL ? rows : 1); pass += TEAM * ROWS) {
        uint row_keys[ROWS], left[ROWS], deletion[ROWS][PIECES], first_row = pass + lane * ROWS;
        FOR_ROWS {
            uint symbols[HALVES];
            FOR_HALVES symbols[h] = first_row + i < query[h].y ? query_codes[query[h].x + first_row + i] : FILLER;
            row_keys[i] = row_key(symbols);
            left[i] = 0;
            FOR_PIECES deletion[i][piece] = 0;
        }
        uint above = 0, corner = 0, insertion[PIECES], top = 0, top_column[HALVES];
        FOR_PIECES insertion[piece] = 0;
        FOR_HALVES top_column[h] = 0;

        for (int step = 0; step < columns + TEAM - 1; step++) {
            uint j = step - lane, column_keys[HALVES];
            FOR_HALVES column_keys[h] = column_key(j < target[h].y ? target_codes[target[h].x + j] : FILLER, scores);
            global uint *seam = seams + (ulong)j * TEAMS * (1 + PIECES);
            if (lane == 0) {
                bool joined = TALL && pass > 0 && j < columns;
                above = joined ? seam[0] : 0;
                FOR_PIECES insertion[piece] = joined ? seam[(1 + piece) * TEAMS] : 0;
            }
            uint diagonal = corner, top_before = top;
            corner = above;
            FOR_ROWS {
                uint score = add(diagonal, cell_score(row_keys[i], column_keys, scores));
                FOR_PIECES score = larger_or_zero(larger(score, deletion[i][piece]), insertion[piece]);
                if (BOUNDED && j - first_row - bound.x - i > (uint)(bound.y - bound.x)) score = 0;
                diagonal = left[i];
                left[i] = score;
                FOR_PIECES {
                    uint opened = add(score, EVERY(-OPEN(piece) - EXTEND(piece)));
                    deletion[i][piece] = larger(add(deletion[i][piece], EVERY(-EXTEND(piece))), opened);
                    insertion[piece] = larger(add(insertion[piece], EVERY(-EXTEND(piece))), opened);
                }
                top = larger_unsigned(top, LOCATE ? score * 32 + EVERY(31 - i) : score);
            }
            FOR_HALVES if (LOCATE && HALF(top ^ top_before, h)) top_column[h] = j;
            if (TALL && lane == TEAM - 1 && j < columns && pass + TEAM * ROWS < rows) {
                seam[0] = left[ROWS - 1];
                FOR_PIECES seam[(1 + piece) * TEAMS] = insertion[piece];
            }
            above = from_lower(left[ROWS - 1], 1, exchange);
            FOR_PIECES insertion[piece] = from_lower(insertion[piece], 1, exchange);
        }

        FOR_HALVES if (HALF(top, h) >> 5 * LOCATE > best[h]) {
            best[h] = HALF(top, h) >> 5 * LOCATE;
            best_row[h] = first_row + 31 - (HALF(top, h) & 31);
            best_column[h] = top_column[h];
        }
        if (TALL) barrier(CLK_GLOBAL_MEM_FENCE);
    }

    FOR_HALVES {
        size_t job = (size_t)slots * which + first_job + h;
#if LOCATE
        ulong key = (ulong)best[h] << 32 | ~best_row[h];
        ulong winner = largest_among(key, TEAM, keys);
        if (lane == 0) keys[item] = winner;
        barrier(CLK_LOCAL_MEM_FENCE);
        if (key == keys[item - lane]) vstore3((uint3)(best[h], best_row[h] + 1, best_column[h] + 1), job, results);
        barrier(CLK_LOCAL_MEM_FENCE);
#else
        for (uint distance = 1; distance < TEAM; distance *= 2) best[h] = max(best[h], from_lower(best[h], distance, exchange));
        if (lane == TEAM - 1) results[job] = best[h];
#endif
    }
}

// Reduces each query's row of `scores` to its best `keep` targets, as a score and the target's
// entry of `names`. Of equal scores the lower name wins.
kernel __attribute__((reqd_work_group_size(GROUP, 1, 1)))
void keep_best(global const uint *scores, global const uint *names, uint count, uint keep, global uint2 *kept) {
    local ulong keys[GROUP], taken;
    uint item = get_local_id(0);
    scores += get_group_id(0) * count;
    ulong below = ULONG_MAX;
    for (uint place = 0; place < keep; place++) {
        ulong best = 0;
        for (uint target = item; target < count; target += GROUP) {
            ulong key = (ulong)scores[target] << 32 | ~names[target];
            if (key < below) best = max(best, key);
        }
        best = largest_among(best, GROUP, keys);
        if (item == 0) {
            taken = best;
            kept[get_group_id(0) * keep + place] = (uint2)(best >> 32, ~(uint)best);
        }
        barrier(CLK_LOCAL_MEM_FENCE);
        below = taken;
    }
}
