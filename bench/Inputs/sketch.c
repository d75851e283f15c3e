// A count-min sketch with conservative updates, over a stream of made-up keys: sketch ITEMS WIDTH DEPTH
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

enum { MOST_DEPTH = 16 };

static uint64_t next_key(uint64_t *state)
{
    *state = *state * 6364136223846793005u + 1442695040888963407u;
    uint64_t draw = *state >> 44;
    return draw * draw >> 24; // small keys are commoner
}

static uint64_t count_stream(uint32_t *cells, long items, uint64_t width, int depth)
{
    uint64_t state = 1, estimates = 0;
    for (long item = 0; item < items; item++) {
        uint64_t key = next_key(&state), places[MOST_DEPTH];
        uint32_t least = UINT32_MAX;
        for (int row = 0; row < depth; row++) {
            uint64_t hash = (key + row) * 0x9e3779b97f4a7c15u;
            places[row] = row * width + (hash ^ hash >> 29) % width;
            least = cells[places[row]] < least ? cells[places[row]] : least;
        }
        for (int row = 0; row < depth; row++)
            cells[places[row]] += cells[places[row]] == least;
        estimates += least;
    }
    return estimates;
}

int main(int argc, char **argv)
{
    long items = argc == 4 ? atol(argv[1]) : 0, width = argc == 4 ? atol(argv[2]) : 0;
    int depth = argc == 4 ? atoi(argv[3]) : 0;
    uint32_t *cells = width > 0 && depth > 0 && depth <= MOST_DEPTH ? calloc(width * depth, sizeof *cells) : NULL;
    if (!cells) {
        fprintf(stderr, "usage: sketch ITEMS WIDTH DEPTH\n");
        return 2;
    }
    printf("sum of estimates %llu\n", (unsigned long long)count_stream(cells, items, width, depth));
    free(cells);
    return 0;
}
