// Checks the algebra of places against sets of bytes that are spelled out.
#include "ir/pointsto_place.h"

enum { SIZE = 512, ROUNDS = 20000, SEED = 1 };

typedef struct {
    bool at[SIZE];
} Bytes;

static gint64 pick(GRand *rand, gint32 low, gint32 high)
{
    return g_rand_int_range(rand, low, high + 1);
}

static Area random_area(GRand *rand)
{
    Place place = place_slide(PLACE_START, g_rand_boolean(rand) ? 0 : 24 * pick(rand, 1, 4));
    place = place_member(place, 2 * pick(rand, 0, 40), 0);
    for (gint64 depth = pick(rand, 0, 4); depth > 0; depth--)
        place = place_element(place, 4 * pick(rand, 1, 6), pick(rand, 2, 3));
    return (Area){place, 1 << pick(rand, 0, 4)};
}

static void mark(Bytes *bytes, const Area *area, gint64 position, gint64 depth)
{
    if (depth == area->place.depth) {
        for (gint64 i = MAX(position, 0); i < MIN(position + area->bytes, SIZE); i++)
            bytes->at[i] = true;
        return;
    }
    Repeat repeat = area->place.repeats[depth];
    for (gint64 i = 0; i < repeat.count && position + i * repeat.step < SIZE; i++)
        mark(bytes, area, position + i * repeat.step, depth + 1);
}

static Bytes bytes_of(Area area)
{
    Bytes bytes = {0};
    gint64 stride = area.place.stride, periods = stride ? SIZE / stride + 1 : 0;
    for (gint64 i = -periods; i <= periods; i++)
        mark(&bytes, &area, area.place.offset + i * stride, 0);
    return bytes;
}

static void test_overlap(void)
{
    g_autoptr(GRand) rand = g_rand_new_with_seed(SEED);
    int apart = 0, found_apart = 0;
    for (int round = 0; round < ROUNDS; round++) {
        Area a = random_area(rand), b = random_area(rand);
        Bytes left = bytes_of(a), right = bytes_of(b);
        bool meet = false;
        for (int i = 0; i < SIZE; i++)
            meet |= left.at[i] && right.at[i];
        bool may_meet = areas_overlap(&a, &b);
        g_assert_true(may_meet || !meet);
        apart += !meet;
        found_apart += !may_meet;
    }
    g_assert_cmpint(found_apart, >, apart * 3 / 4);
}

static void test_copy(void)
{
    g_autoptr(GRand) rand = g_rand_new_with_seed(SEED);
    for (int round = 0; round < ROUNDS / 4; round++) {
        Area cell = random_area(rand), source = random_area(rand);
        source.bytes = 8 * pick(rand, 1, 12);
        gint64 destination = pick(rand, 0, 16);
        Bytes held = bytes_of(cell), starts = bytes_of((Area){source.place, 1});
        Bytes landed = bytes_of(area_copied(&cell, &source, place_member(PLACE_START, destination, 0)));
        for (gint64 start = 0; start + source.bytes < SIZE; start++)
            for (gint64 i = 0; starts.at[start] && i < source.bytes; i++)
                g_assert_true(!held.at[start + i] || landed.at[destination + i]);
    }
}

// A pointer wanders over an array member, up to one past its end. Wherever it may be used, its place must hold it.
static void test_arithmetic_in_a_member(void)
{
    enum { STEP = 8, COUNT = 6, MEMBER = 16, MOVES = 6 };
    g_autoptr(GRand) rand = g_rand_new_with_seed(SEED);
    for (int round = 0; round < ROUNDS; round++) {
        Place place = place_member(PLACE_START, MEMBER, g_rand_boolean(rand) ? STEP * COUNT : 0);
        gint64 index = 0;
        if (g_rand_boolean(rand)) {
            index = pick(rand, 0, COUNT);
            place = place_element(place, STEP, COUNT);
        }
        for (int move = 0; move < MOVES; move++) {
            gint64 next = pick(rand, 0, COUNT), bytes = (next - index) * STEP, way = pick(rand, 0, 2);
            place = way == 0   ? place_shift(place, bytes)
                    : way == 1 ? place_walk(place, bytes)
                               : place_slide(place, STEP);
            index = next;
            Area claimed = {place, 1}, actual = {{.offset = MEMBER + index * STEP}, 1};
            g_assert_true(index == COUNT || areas_overlap(&claimed, &actual));
        }
    }
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/place/overlap", test_overlap);
    g_test_add_func("/place/copy", test_copy);
    g_test_add_func("/place/arithmetic", test_arithmetic_in_a_member);
    return g_test_run();
}
