"""Random loop-heavy programs that are valid as C and as C++, and have no undefined behaviour.

Each kernel is one loop, with a random header around a few random statements. Any two statements may meet, on any of the
arrays, so some loops are independent, some need a move, and some only look independent on the traced input. Integers
are unsigned and doubles hold whole numbers, so a right rewrite prints the same bytes.

A program takes SIZE, SEED and FLAG. An odd SEED gives repeated keys, and FLAG wakes code that the traced input skips.
"""
import random
import re

TRACED_INPUT = "40 2 0"
UNSEEN_INPUTS = ["0 2 0", "1 3 1", "2 4 0", "7 5 0", "61 6 1", "600 7 1", "600 8 0"]

PROLOGUE = """\
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define ROOM 2048
#define SIDE 34
typedef struct node { unsigned value; struct node *next; } node;
typedef struct { unsigned total, most, bins[8]; unsigned *cells; } tally;
typedef struct { unsigned x, y; } pair;

static unsigned ga[ROOM], gb[ROOM], grid[SIDE][SIDE], bins[16], buffer[8], counter, state, keys[ROOM];
static double gd[ROOM];
static pair pairs[ROOM];
static node nodes[ROOM];
static unsigned *heap, *other, *cells, *spare;
static tally shared;
static int flag, shift;

static unsigned mix(unsigned x)
{
    for (int round = 0; round < 24; round++)
        x = (x ^ x >> 13) * 2654435761u + 7u;
    return x >> 3;
}

static unsigned draw(void)
{
    state = state * 1103515245u + 12345u;
    return state >> 8;
}

static unsigned digest(const unsigned *words, int count, unsigned hash)
{
    while (count-- > 0)
        hash = hash * 31u + *words++;
    return hash;
}

static void reset(int n, unsigned seed)
{
    state = seed;
    for (int i = 0; i < ROOM; i++) {
        ga[i] = draw() % 1000, gb[i] = draw() % 7, heap[i] = draw(), other[i] = draw() % 90, gd[i] = draw() % 64;
        pairs[i].x = draw() % 50, pairs[i].y = draw();
        keys[i] = seed % 2 ? draw() % 12 : (unsigned)i * 5 % ROOM;
        nodes[i].value = draw(), nodes[i].next = i + 1 < n ? &nodes[i + 1] : NULL;
        grid[i / SIDE % SIDE][i % SIDE] = draw() % 9;
    }
    shared.cells = cells;
}

static void show(int kernel)
{
    unsigned hash = digest(heap, ROOM, digest(other, ROOM, digest(ga, ROOM, digest(gb, ROOM, counter + state))));
    hash = digest(shared.bins, 8, digest(cells, 16, digest(bins, 16, hash + shared.total * 3 + shared.most)));
    for (int i = 0; i < ROOM; i++)
        hash = hash * 33u + (unsigned)gd[i] + pairs[i].x * 5 + pairs[i].y + nodes[i].value + grid[i / SIDE % SIDE][i % SIDE];
    printf("state %d: %u\\n", kernel, hash);
}
"""

MAIN = """
int main(int argc, char **argv)
{
    int n = atoi(argv[1]);
    unsigned seed = (unsigned)atoi(argv[2]);
    flag = argc > 3 && atoi(argv[3]), shift = flag ? 1 : 0;
    heap = (unsigned *)calloc(ROOM, sizeof *heap), other = (unsigned *)calloc(ROOM, sizeof *other);
    cells = (unsigned *)calloc(16, sizeof *cells), spare = (unsigned *)calloc(8, sizeof *spare);
    srand(seed);
CALLS
    return 0;
}
"""

# In the templates, # is the kernel's number and $ the statement's. Words in capitals are drawn afresh at each use:
# E an expression, C a condition, W an element to write, J an index, OP an operator that commutes.
HEADERS = [
    *["for (int i = 0; i < n; i++) {@}"] * 6,
    "for (i = 0; i < n; ++i) {@}",
    "for (i = 1; i <= n; i += 2) {@}",
    "for (int i = n - 1; i >= 0; i--) {@}",
    "for (long i = n; i > 2; i -= 3) {@}",
    "for (size_t i = 0; i != (size_t)n; i++) {@}",
    "for (unsigned i = 3; i + 4 <= (unsigned)n; i += 4) {@}",
    "for (i = n; i-- > 0;) {@}",
    "for (i = 0, k = 5; i < n; i++, k += 2) {@}",
    "i = 0;\nwhile (i < n) {@i++;\n}",
    "for (unsigned *walker = p; walker < p + n; walker++) {\nint i = (int)(walker - p);@}",
    "for (node *link = n ? nodes : NULL; link; link = link->next) {\nint i = (int)(link->value % 900);@}",
    "for (int step = 0; step < 3; step++)\nfor (int i = 0; i < n; i++) {@}",
    "for (int row = 0; row < n % 5; row++) {\nfor (int column = 0; column < 6; column++) {\nint i = row * 6 + column;@}\n}",
]

# Each is its declarations in the kernel, its place in the loop, what it prints afterwards, and any function it needs.
STATEMENTS = [
    *[("", "W = E;", "", "")] * 8,
    ("", "W OP= E;", "", ""),
    ("unsigned t$ = 1;", "p[i] = t$;\nt$ = mix(R);", "t$", ""),
    ("", "if (C)\nW = E;\nelse\nW = E;", "", ""),
    ("", "if (flag)\nW = E;", "", ""),
    ("", "gd[J] = gd[i] + (double)(E % 64);", "", ""),
    ("", "pairs[i].x = pairs[J].y OP E;", "", ""),
    ("", "{\npair made = {E, E};\npairs[J] = made;\n}", "", ""),
    ("", "memcpy(&W, &gb[J], sizeof(unsigned));", "", ""),
    ("unsigned s$ = 5;", "s$ OP= E;", "s$", ""),
    ("unsigned s$ = 5;", "if (C)\ns$ = s$ + E;", "s$", ""),
    ("unsigned s$ = 5;", "s$ -= E;", "s$", ""),
    ("unsigned s$ = 5;", "s$ += E;\nif (flag)\nW = s$;", "s$", ""),
    ("unsigned s$ = 5;", "s$ = s$ * 3 + E;", "s$", ""),
    ("unsigned char s$ = 5;", "s$ += (unsigned char)E;", "s$", ""),
    ("double s$ = 1;", "s$ += gd[i] + (double)(E % 32);", "s$", ""),
    ("int s$ = 0;", "if (C)\ns$ = 1;", "s$", ""),
    ("int s$ = 1;", "s$ = s$ && C;", "s$", ""),
    ("unsigned s$ = 400;", "{\nunsigned v = E;\nif (v CMP s$)\ns$ = v;\n}", "s$", ""),
    ("unsigned s$ = 4, at$ = 99;", "{\nunsigned v = E % 9;\nif (v CMP s$) {\ns$ = v;\nat$ = (unsigned)i;\n}\n}",
     "s$ * 1000 + at$", ""),
    ("unsigned t$ = 1;", "t$ = E;\nW = t$ OP E;", "", ""),
    ("unsigned t$ = 1;", "t$ = E;\nW = t$;", "t$", ""),
    ("unsigned t$ = 1;", "if (C)\nt$ = E;", "t$", ""),
    ("unsigned t$ = 1;", "if (!flag || C)\nt$ = E;\nW = t$;", "", ""),
    ("unsigned t$ = 1;", "W = t$ + E;\nt$ = E;", "t$", ""),
    ("int k$ = 2;", "ARRAY[k$++] = E;", "k$", ""),
    ("int k$ = 0;", "if (C)\nARRAY[k$++] = E;", "k$", ""),
    ("unsigned *to$ = ARRAY;", "*to$++ = E;", "", ""),
    ("unsigned row$[8] = {0};", "for (int j = 0; j < 8; j++)\nrow$[j] = E + (unsigned)j;\nW = row$[E % 8];", "row$[3]", ""),
    ("unsigned row$[8] = {1, 2, 3, 4, 5, 6, 7, 8};",
     "for (int j = 0; j < 8 - SHORTFALL; j++)\nrow$[j] = E;\nW = row$[7];", "", ""),
    ("", "for (int j = 0; j < 8; j++)\nSCRATCH[j] = E + (unsigned)j;\nW = buffer[i % 8] + spare[2];", "", ""),
    ("", "for (int j = 0; j < 8; j++)\nspare[j] = E + (unsigned)j;\nW = spare[E % 8];", "", ""),
    ("", "for (int j = 0; j < 8; j++)\nbuffer[j] = E + (unsigned)j;\nW = buffer[E % 8];", "buffer[1]", ""),
    ("", "for (int j = 0; j < (int)(i % 5); j++)\nW += E;", "", ""),
    ("", "BINS[E % 8] OP= E;", "", ""),
    ("", "BINS[E % 8]++;", "", ""),
    ("", "{\nunsigned v = E, slot = E % 16;\nif (v > bins[slot])\nbins[slot] = v;\n}", "", ""),
    ("unsigned own$[8] = {0};", "own$[E % 8] += E;", "digest(own$, 8, 0)", ""),
    ("", "t->total += E;", "", ""),
    ("", "counter OP= E;", "", ""),
    ("", "add$(t, E);", "", "static void add$(tally *t, unsigned v)\n{\nt->bins[v % 8] += v;\nt->total++;\n}"),
    ("", "add$(E);", "", "static void add$(unsigned v)\n{\nBINS0[v % 8] OP= v;\n}"),
    ("", "W = fold$(E);", "", "static unsigned fold$(unsigned v)\n{\nstatic unsigned parts[4];\n"
     "for (int j = 0; j < 4; j++)\nparts[j] = v >> j;\nreturn parts[v % 4];\n}"),
    ("", "W = recall$(E % 32);", "", "static unsigned recall$(unsigned v)\n{\nstatic unsigned memo[32];\n"
     "if (!memo[v])\nmemo[v] = mix(v);\nreturn memo[v];\n}"),
    ("", "W = noisy$(E);", "", "static unsigned noisy$(unsigned v)\n{\nreturn mix(v + DRAW) + mix(v);\n}"),
    ("", "W = warn$(E);", "", "static unsigned warn$(unsigned v)\n{\nunsigned r = mix(mix(v));\nif (r % 7 == 0)\n"
     'printf("odd %u\\n", r);\nreturn r;\n}'),
    ("", "W = mix(DRAW);", "", ""),
    ("", "if (C)\nW = mix(DRAW + E);", "", ""),
    ("", 'printf("%u\\n", mix(E));', "", ""),
    ("", 'if (C)\nprintf("%d %u\\n", (int)i, mix(E));', "", ""),
    ("", "switch (E % 3) {\ncase 0:\nW = E;\nbreak;\ncase 1:\nW = E;\n}", "", ""),
    ("", "if (E % 97 == 0 && i > 30)\nbreak;", "", ""),
    ("", "if (flag && i == 5)\nreturn;", "", ""),
    ("", "if (C)\ncontinue;", "", ""),
]

CELL = "grid[y][x] = (grid[NEAR][NEAR0] + grid[NEAR][NEAR0] * 3 + MAYBE_MIX(grid[NEAR][NEAR0])) % 1000;"
NESTS = [
    "for (int y = 1; y <= n % 33; y++)\nfor (int x = 1; x < SIDE - 1; x++)\n" + CELL,
    "for (int x = 1; x < SIDE - 1; x++)\nfor (int y = n % 33; y > 0; y--)\n" + CELL,
    "for (int y = 1; y <= n % 33; y++) {\nfor (int x = 1; x <= y; x++) {\n" + CELL + "\n}\n}",
    "for (int step = 0; step < 3; step++) {\nfor (i = 1; i < n; i++)\nW = E;\nfor (i = 1; i < n; i++)\nW = E;\n}",
]

WORDS = {
    "E": ["R", "R", "(R + R)", "(R ^ (unsigned)i)", "mix(R)", "mix(R + (unsigned)i)", "(C ? R : 3u)", "(unsigned)i"],
    "R": ["gb[J]", "other[J]", "gb[i]", "other[i]", "q[i]", "p[i]", "ARRAY[i]", "ARRAY[J]", "pairs[i].y", "(unsigned)k"],
    "W": ["TARGET[i]", "TARGET[i]", "TARGET[i]", "TARGET[J]"],
    "J": ["i", "i", "i + 1", "2 * i", "2 * i + 1", "999 - i", "keys[i]", "i + shift", "i / 2", "i + n"],
    "C": ["gb[i] > 2", "other[i] % 2", "i % 3 == 0", "gb[J] < other[i] % 7", "i < 45"],
    "TARGET": ["ga", "heap", "p"],
    "ARRAY": ["ga", "heap", "p", "gb"],
    "BINS": ["bins", "cells", "t->bins", "t->cells", "shared.bins"],
    "BINS0": ["bins", "cells", "shared.cells"],
    "SCRATCH": ["buffer", "spare"],
    "SHORTFALL": ["flag", "flag * (int)(i % 8)"],
    "OP": ["+", "+", "^", "|", "*"],
    "CMP": ["<", ">", "<=", ">="],
    "DRAW": ["draw()", "(unsigned)rand()"],
    "NEAR": ["y", "y", "y - 1", "y + 1"],
    "NEAR0": ["x", "x", "x - 1", "x + 1"],
    "MAYBE_MIX": ["mix", ""],
}


def expand(template: str, rng: random.Random) -> str:
    return re.sub(r"\b[A-Z][A-Z0-9_]*\b",
                  lambda word: expand(rng.choice(WORDS[word[0]]), rng) if word[0] in WORDS else word[0], template)


def indented(code: str) -> str:
    lines, depth, hanging = [], 0, 0
    for line in filter(None, code.split("\n")):
        depth -= line.startswith("}")
        lines.append("    " * (depth + hanging) + line)
        depth += line.endswith("{")
        hanging = 0 if line.endswith(("{", "}", ";", ":")) or depth == 0 else hanging + 1
    return "\n".join(lines) + "\n"


def write_kernel(number: int, rng: random.Random) -> str:
    header = rng.choice(HEADERS) if rng.random() < 0.9 else rng.choice(NESTS)
    usable = [parts for parts in STATEMENTS if "continue" not in parts[1] or "while" not in header]
    chosen = rng.choices(usable, k=rng.choice([1, 1, 2, 2, 3, 4])) if "@" in header else []
    parts = [[expand(part.replace("$", f"{number}_{index}"), rng) for part in statement]
             for index, statement in enumerate(chosen)]
    loop = expand(header, rng).replace("@", "".join(f"\n{part[1]}" for part in parts) + "\n")
    results = [part[2] for part in parts if part[2]] + rng.choice([[], ["i + k"]])
    return "\n" + indented("\n".join([
        *(part[3] for part in parts),
        f"static void kernel{number}(int n, unsigned *p, const unsigned *q, tally *t)\n{{\nint i = -1, k = 1;",
        *(part[0] for part in parts),
        loop,
        *(f'printf("kernel {number}: %u\\n", (unsigned)({result}));' for result in results),
        "}",
    ]))


def write_program(seed: int, kernels: int) -> str:
    rng = random.Random(seed)
    code = [write_kernel(number, rng) for number in range(kernels)]
    pointers = ["heap, other", "heap, other", "ga, gb", "heap, heap", "heap + 1, flag ? heap : other"]
    calls = [f"    reset(n, seed);\n    kernel{number}(n, {rng.choice(pointers)}, &shared);\n    show({number});"
             for number in range(kernels)]
    return PROLOGUE + "".join(code) + MAIN.replace("CALLS", "\n".join(calls))
