"""Random loop-heavy programs, in C or C++, that have no undefined behaviour.

Each kernel is one loop, with a random header around a few random statements. Any two statements may meet, on any of the
arrays, so some loops are independent, some need a move, and some only look independent on the traced input. Integers
are unsigned and doubles hold whole numbers, so a right rewrite prints the same bytes.
"""
import random

from drawing import expand, framed, lay_out
from statements import CXX_HEADERS, CXX_STATEMENTS, GUARDED_STATEMENTS, HEADERS, NESTS, STATEMENTS, WORDS

GUARDED_SHARE = 0.2
PRINT = ("", 'printf("%d\\n", (int)i);', "", "")  # makes it a loop for a queue
POINTERS = ["heap, other", "heap, other", "ga, gb", "heap, heap", "heap + 1, flag ? heap : other"]


def write_kernel(number: int, containers: bool, rng: random.Random) -> str:
    header = rng.choice(HEADERS + CXX_HEADERS * containers) if rng.random() < 0.9 else rng.choice(NESTS)
    usable = [parts for parts in STATEMENTS + CXX_STATEMENTS * 3 * containers
              if "continue" not in parts[1] or "while" not in header]
    chosen = rng.choices(usable, k=rng.choice([1, 1, 2, 2, 3, 4])) if "@" in header else []
    if chosen and rng.random() < GUARDED_SHARE:
        chosen = [rng.choice(GUARDED_STATEMENTS), PRINT][:rng.choice([1, 2])]
    parts = [[expand(part.replace("$", f"{number}_{index}"), WORDS, rng) for part in statement]
             for index, statement in enumerate(chosen)]
    loop = expand(header, WORDS, rng).replace("@", "".join(f"\n{part[1]}" for part in parts) + "\n")
    results = [part[2] for part in parts if part[2]] + rng.choice([[], ["i + k"]])
    return lay_out("\n".join([
        *(part[3] for part in parts),
        f"static void kernel{number}(int n, unsigned *p, const unsigned *q, tally *t)\n{{\nint i = -1, k = 1;",
        *(part[0] for part in parts),
        loop,
        *(f'printf("kernel {number}: %u\\n", (unsigned)({result}));' for result in results),
        "}",
    ]), rng)


def write_program(seed: int, kernels: int, cxx: bool) -> tuple[str, str]:
    rng = random.Random(seed)
    # The library's headers make each build several times as slow.
    containers = cxx and rng.random() < 0.5
    functions = [write_kernel(number, containers, rng) for number in range(kernels)]
    calls = [f"reset(n, seed), kernel{number}(n, {rng.choice(POINTERS)}, &shared), show({number});"
             for number in range(kernels)]
    frame, program = framed("kernels.c.in", functions, calls)
    return frame, "#define CONTAINERS\n" * containers + program
