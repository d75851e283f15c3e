// See specialize.c. The loops marked "parallel" lie around a clone, and inside one.
#include <functional>
#include <stdio.h>
#include <stdlib.h>

enum { N = 1000 };
enum class Mode { Plain, Inverted };
struct Settings { int radius; unsigned char scale; bool clamps; Mode mode; };
static long results[N];

class Filter {
public:
    explicit Filter(const Settings &settings) : settings_(settings), gain_(settings.radius) {}

    void spread(int rounds)
    {
        for (int i = 0; i < N; i++) { // parallel
            const int radius = i < 0 ? 0 : settings_.radius + (rounds < 0 ? i : 0);
            for (int k = 0; k < N; k++)
                results[i] += k / radius; // constant
        }
    }

    void shade()
    {
        for (int i = 0; i < N; i++) { // parallel
            long value = i / settings_.scale; // constant
            if (settings_.mode == Mode::Inverted) // constant
                value = -value;
            results[i] += settings_.clamps ? value % 5 : value; // constant
        }
    }

    long drift()
    {
        long sum = 0;
        for (int i = 0; i < N; i++) {
            raise(gain_);
            sum += N / gain_; // varies
        }
        return sum;
    }

private:
    static void raise(int &value) { value++; }
    Settings settings_;
    int gain_;
};

static int depth;
struct Deeper { ~Deeper() { depth++; } };
struct Counter { int &value; };

static long changes(int start)
{
    int captured = start, referred = start;
    auto raise = [&captured] { captured++; };
    Counter counter{referred};
    long sum = 0;
    depth = start;
    for (int i = 0; i < N; i++) {
        raise();
        sum += N / captured; // varies
    }
    for (int i = 0; i < N; i++) {
        counter.value++;
        sum += N / referred; // varies
    }
    for (int i = 0; i < N; i++) {
        Deeper deeper;
        sum += N / depth; // varies
    }
    return sum;
}

static int serial, defaulted, compared;
struct Numbered { int number = serial++; };
struct Bound { int step; };
struct Assigned { int step; };
struct Placed { int step; };
struct Key { bool operator<(const Key &) const { return compared++ < 0; } };
static int take(int number = defaulted++) { return number; }
template <class T> static void raise_any(T &&value) { value++; }

static long changes_unseen(int start)
{
    int wrapped = start, addressed = start, stepped = start, renamed = start, forwarded = start, last = start;
    std::reference_wrapper<int> wrapper(wrapped);
    int *address = std::addressof(addressed), &after = ++stepped, &second = (static_cast<void>(0), last);
    auto raise = [&name = renamed] { name++; };
    Bound bound{start};
    Assigned assigned{start};
    Placed placed{start};
    auto &[binding] = bound;
    Key key;
    long sum = 0;
    serial = defaulted = compared = start;
    for (int i = 0; i < N; i++) {
        wrapper++;
        sum += N / wrapped; // varies
    }
    for (int i = 0; i < N; i++) {
        ++*address;
        sum += N / addressed; // varies
    }
    for (int i = 0; i < N; i++) {
        after++;
        sum += N / stepped; // varies
    }
    for (int i = 0; i < N; i++) {
        second++;
        sum += N / last; // varies
    }
    for (int i = 0; i < N; i++) {
        raise();
        sum += N / renamed; // varies
    }
    for (int i = 0; i < N; i++) {
        raise_any(forwarded);
        sum += N / forwarded; // varies
    }
    for (int i = 0; i < N; i++) {
        binding++;
        sum += N / bound.step; // varies
    }
    for (int i = 0; i < N; i++) {
        assigned = {i + 1};
        sum += N / assigned.step; // varies
    }
    for (int i = 0; i < N; i++) {
        new (&placed) Placed{i + 1};
        sum += N / placed.step; // varies
    }
    for (int i = 0; i < N; i++) {
        sum += Numbered{}.number;
        sum += N / serial; // varies
    }
    for (int i = 0; i < N; i++) {
        sum += take();
        sum += N / defaulted; // varies
    }
    for (int i = 0; i < N; i++) {
        sum += &std::max(key, key) == &key;
        sum += N / compared; // varies
    }
    return sum;
}

int main(int, char **argv)
{
    int seed = atoi(argv[1]);
    Filter filter({seed, static_cast<unsigned char>(seed + 2), seed == 3, seed == 3 ? Mode::Inverted : Mode::Plain});
    filter.spread(seed);
    filter.shade();
    long total = 0;
    for (long result : results)
        total = total * 3 % 1000003 + result;
    printf("%ld %ld %ld\n", total, filter.drift(), changes(seed) + changes_unseen(seed));
}
