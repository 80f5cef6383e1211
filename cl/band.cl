// Any mode inside any band, with traceback. A work group takes one alignment row by row, a cell
// for each item, and finds a row's deletions by a prefix scan. The recurrence, the direction bits
// and the walk back are those of src/align/scalar.rs and src/align/banded.rs.

#define WIDTH 32
enum { CLIPPED, END_TO_END, SEMI_GLOBAL, GLOBAL };
enum { BEST, STEM, ALIGNED, INSERTION, DELETION, START };

// All but the lengths and diagonals are offsets: `rows` into the bands, or ~0 for a band of
// diagonals; the last three into scratch memory. `widest` is the longest row.
typedef struct {
    uint query, query_len, target, target_len;
    int low, high;
    uint rows, widest, frontier, path, directions, unused;
} Job;

// The walk back stopped after `rows` and `columns` symbols. Its operations, last first, are in `paths`.
typedef struct {
    int score;
    uint query_end, target_end, rows, columns, path, path_len, unused;
} Result;

int gap_cost(int length) {
    return length ? min(OPEN_0 + length * EXTEND_0, OPEN_1 + length * EXTEND_1) : 0;
}

int clip_score(int mode, int penalty, int clipped) {
    return mode <= END_TO_END && clipped == 0 ? 0 : mode == CLIPPED ? -penalty : UNREACHED;
}

int top_edge(int mode, int columns) {
    return mode == GLOBAL ? -gap_cost(columns) : mode == SEMI_GLOBAL ? 0 : UNREACHED;
}

int left_edge(int mode, int rows) { return mode <= END_TO_END ? UNREACHED : -gap_cost(rows); }

int2 columns_of(const Job *job, global const int2 *bands, int row) {
    if (job->rows != ~0u) return bands[job->rows + row];
    return clamp((int2)(row + job->low, row + max(job->high, job->low - 1) + 1), (int2)0, (int2)job->target_len);
}

// Writes the path's operations in BAM's encoding, and returns how many there are.
// `directions` points behind the last row.
uint walk_back(const Job *job, Result *result, int mode, int penalty, constant char *table,
               global const uchar *codes, global const int2 *bands, global const uchar *directions, global uint *path) {
    int rows = result->query_end, columns = result->target_end, band_row = job->query_len, piece = 0;
    int layer = mode <= END_TO_END ? ALIGNED : BEST;
    int score = result->score - (mode <= END_TO_END ? clip_score(mode, penalty, job->query_len - rows) : 0);
    uint count = 0, run = 0;
    int2 band = 0;
    while (layer != START && rows > 0 && columns > 0) {
        while (band_row >= rows) {
            band = columns_of(job, bands, --band_row);
            directions -= band.y - band.x;
        }
        uint bits = directions[columns - 1 - band.x];
        if (layer >= INSERTION && !(bits >> ((layer == INSERTION ? INSERTION_GOES_ON : DELETION_GOES_ON) + piece) & 1)) {
            score += OPEN(piece);
            layer = STEM;
        }
        if (layer == BEST) {
            piece = (int)(bits >> SOURCE & 3) - 1;
            layer = piece < 0 ? STEM : DELETION;
        }
        if (layer == STEM) {
            piece = (int)(bits >> STEM_SOURCE & 3) - 1;
            layer = piece < 0 ? ALIGNED : INSERTION;
        }
        uint kind = layer - ALIGNED;
        rows -= layer != DELETION;
        columns -= layer != INSERTION;
        if (layer == ALIGNED) {
            score -= table[codes[job->query + rows] * 32 + codes[job->target + columns]];
            layer = score == clip_score(mode, penalty, rows) ? START : BEST;
        } else {
            score += EXTEND(piece);
        }
        if (run >= 16 && (run & 15) != kind) {
            path[count++] = run;
            run = 0;
        }
        run = (run | kind) + 16;
    }
    if (run) path[count++] = run;
    result->rows = rows;
    result->columns = columns;
    return count;
}

// `paths[0]` counts the operations that follow it.
kernel __attribute__((reqd_work_group_size(WIDTH, 1, 1)))
void band(constant char *table, global const uchar *codes, global const Job *jobs, global const int2 *bands,
          int mode, int penalty, int trace, global int *scratch, global Result *results, global uint *paths) {
    local uint exchange[WIDTH];
    local ulong keys[WIDTH];
    local char scores[32 * 32];
    const Job job = jobs[get_group_id(0)];
    int item = get_local_id(0), rows = job.query_len;
    for (int k = item; k < 32 * 32; k += WIDTH) scores[k] = table[k];
    barrier(CLK_LOCAL_MEM_FENCE);

    // Two rows take turns. Each holds its scores, then each piece's insertions.
    global int *above = scratch + job.frontier, *below = above + (1 + PIECES) * job.widest;
    global uchar *directions = (global uchar *)(scratch + job.directions);
    int2 previous = 0;
    int best = mode == SEMI_GLOBAL ? left_edge(mode, rows) : UNREACHED, best_rows = rows, best_columns = 0;
    for (int i = 0; i < rows; i++) {
        int2 columns = columns_of(&job, bands, i);
        int symbol = codes[job.query + i], carried[PIECES];
        FOR_PIECES carried[piece] = (columns.x ? UNREACHED : left_edge(mode, i + 1)) - OPEN(piece) - EXTEND(piece);
        for (int first = columns.x; first < columns.y; first += WIDTH) {
            int j = first + item, at = j - previous.x, insertion[PIECES];
            bool inside = j < columns.y;
            int corner = i == 0 ? top_edge(mode, j) : j == 0 ? left_edge(mode, i) : at > 0 && j <= previous.y ? above[at - 1] : UNREACHED;
            int aligned = max(corner, clip_score(mode, penalty, i)) + scores[symbol * 32 + (inside ? codes[job.target + j] : FILLER)];
            int stem = max(aligned, UNREACHED);
            uint stem_source = 0, source = 0, bits = 0;
            FOR_PIECES {
                insertion[piece] = i == 0 ? top_edge(mode, j + 1) - OPEN(piece) - EXTEND(piece)
                    : j < previous.y ? above[(1 + piece) * job.widest + at] : UNREACHED;
                if (insertion[piece] > stem) stem = insertion[piece], stem_source = piece + 1;
            }
            int score = stem;
            FOR_PIECES {
                int opening = stem - OPEN(piece);
                int leaving = (item ? opening : max(opening, carried[piece])) - EXTEND(piece);
                #pragma unroll
                for (int distance = 1; distance < WIDTH; distance *= 2) {
                    int lower = from_lower(leaving, distance, exchange);
                    if (item >= distance) leaving = max(leaving, lower - distance * EXTEND(piece));
                }
                // The first item gets what leaves the last, which is what it needs next time.
                int entering = from_lower(leaving, 1, exchange), deletion = item ? entering : carried[piece];
                carried[piece] = entering;
                if (deletion > score) score = deletion, source = piece + 1;
                bits |= (uint)(insertion[piece] > opening) << (INSERTION_GOES_ON + piece);
                bits |= (uint)(deletion > opening) << (DELETION_GOES_ON + piece);
                if (inside) below[(1 + piece) * job.widest + j - columns.x] = max(insertion[piece], opening) - EXTEND(piece);
            }
            if (inside) {
                below[j - columns.x] = score;
                if (trace) directions[j - columns.x] = bits | stem_source << STEM_SOURCE | source << SOURCE;
                bool ends = i == rows - 1 && (mode == SEMI_GLOBAL || j == job.target_len - 1);
                int total = mode <= END_TO_END ? add_sat(aligned, clip_score(mode, penalty, rows - 1 - i)) : ends ? score : UNREACHED;
                if (total > best) best = total, best_rows = i + 1, best_columns = j + 1;
            }
        }
        directions += columns.y - columns.x;
        previous = columns;
        global int *swapped = above;
        above = below, below = swapped;
        barrier(CLK_GLOBAL_MEM_FENCE);
    }

    // The tie rule in two rounds: score and row, then column.
    ulong key = (ulong)(uint)(best - UNREACHED) << 32 | ~(uint)best_rows;
    ulong winner = largest_among(key, WIDTH, keys);
    if (item == 0) keys[0] = winner;
    barrier(CLK_LOCAL_MEM_FENCE);
    key = key == keys[0] ? ~(uint)best_columns : 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    key = largest_among(key, WIDTH, keys);
    if (item == 0) {
        Result result = {(int)(winner >> 32) + UNREACHED, ~(uint)winner, ~(uint)key, 0, 0, 0, 0, 0};
        if (trace && result.score > UNREACHED / 2) {
            global uint *path = (global uint *)scratch + job.path;
            result.path_len = walk_back(&job, &result, mode, penalty, table, codes, bands, directions, path);
            result.path = 1 + atomic_add(paths, result.path_len);
            for (uint k = 0; k < result.path_len; k++) paths[result.path + k] = path[k];
        }
        results[get_group_id(0)] = result;
    }
}
