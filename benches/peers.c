// Times one routine of parasail or SSW, reading aside, and prints its CPU seconds and sum of scores.
//   peers dna|protein|all ROUTINE QUERY TARGET
// dna and protein go pair by pair; with all, each protein meets every target.
#include <parasail.h>
#include <parasail/io.h>
#include <ssw.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

static int8_t *two_bit(const parasail_string_t *letters) {
    int8_t *codes = malloc(letters->l);
    for (size_t at = 0; at < letters->l; at++) codes[at] = letters->s[at] >> 1 & 3;
    return codes;
}

static int by_ssw(const parasail_string_t *query, const parasail_string_t *target, int trace) {
    static const int8_t scores[] = {1, -4, -4, -4, -4, 1, -4, -4, -4, -4, 1, -4, -4, -4, -4, 1};
    int8_t *rows = two_bit(query), *columns = two_bit(target);
    s_profile *profile = ssw_init(rows, query->l, scores, 4, 0);
    s_align *found = ssw_align(profile, columns, target->l, 7, 1, trace, 0, 0, query->l / 2);
    int score = found->score1;
    align_destroy(found);
    init_destroy(profile);
    free(rows);
    free(columns);
    return score;
}

static int take_score(parasail_result_t *result) {
    int score = parasail_result_get_score(result);
    parasail_result_free(result);
    return score;
}

int main(int argc, char **argv) {
    if (argc != 5) return 2;
    const char *routine = argv[2];
    int is_dna = !strcmp(argv[1], "dna"), trace = strstr(routine, "trace") != NULL, first = is_dna ? 7 : 12;
    const parasail_matrix_t *matrix = is_dna ? parasail_matrix_create("ACGT", 1, -4) : parasail_matrix_lookup("blosum62");
    parasail_sequences_t *queries = parasail_sequences_from_file(argv[3]), *targets = parasail_sequences_from_file(argv[4]);
    parasail_function_t *align = parasail_lookup_function(routine);
    long sum = 0;
    clock_t started = clock();
    for (size_t n = 0; n < queries->l; n++) {
        const parasail_string_t *query = &queries->seqs[n].seq;
        if (!strcmp(argv[1], "all")) {
            parasail_profile_t *profile = parasail_lookup_pcreator(routine)(query->s, query->l, matrix);
            parasail_pfunction_t *search = parasail_lookup_pfunction(routine);
            int best = 0;
            for (size_t k = 0; k < targets->l; k++) {
                int score = take_score(search(profile, targets->seqs[k].seq.s, targets->seqs[k].seq.l, first, 1));
                if (score > best) best = score;
            }
            parasail_profile_free(profile);
            sum += best;
            continue;
        }
        const parasail_string_t *target = &targets->seqs[n].seq;
        if (!strncmp(routine, "ssw", 3)) {
            sum += by_ssw(query, target, trace);
            continue;
        }
        parasail_result_t *result = align(query->s, query->l, target->s, target->l, first, 1, matrix);
        if (trace) parasail_cigar_free(parasail_result_get_cigar(result, query->s, query->l, target->s, target->l, matrix));
        sum += take_score(result);
    }
    printf("%f %ld\n", (double)(clock() - started) / CLOCKS_PER_SEC, sum);
}
