"""Generates marked loops, and checks that speculation gives exactly what the plain compiler's build gives.

Usage: speculation.py HEDDLE SEED LOOPS RUNS
"""
import json
import os
import random
import subprocess
import sys
from pathlib import Path

FRAME: str = (Path(__file__).parent / "speculation.c.in").read_text(encoding="utf-8")

# `h` is the iteration's running hash. {k} is an index below SIZE, and {often} a condition.
STATEMENTS: list[str] = [
    "words[{k}] = h;",
    "h += words[{k}];",
    "words[{k}] += h;",
    "p[{k}] ^= h >> 3;",
    "h ^= q[{k}];",
    "h += table[{k}];",
    "bytes[{k}] = (unsigned char)h;",
    "h += bytes[{k}];",
    "bins[h % 7]++;",
    "cells[{k}].weight = cells[{k}].weight * 0.5 + (double)(h % 97);",
    "cells[{k}] = cells[{k}];",
    "h += weigh(cells[{k}]);",
    "cells[{k}].flag ^= 1;",
    "packed[{k}].value += h;",
    "memmove(bytes + {k}, bytes + {k}, h % 90);",
    "memset(bytes + {k}, (int)(h % 3), h % 70);",
    "h += strlen((char *)bytes + {k});",
    "h += memcmp(bytes + {k}, bytes + {k}, 9) > 0;",
    "sum += 1.0 / (double)(h % 1000 + 1);",
    "total = total * 0.75 + (double)(h % 31);",
    "if (h % 1000 > best) {{ best = h % 1000; where = i; }}",
    "for (unsigned j = 0; j < h % 5; j++) count += table[j + {k} / 2] & 1;",
    "h += seed = seed * 6364136223846793005u + 1;",
    "h += draw();",
    "if ({often}) list[used++ % SIZE] = h;",
    "if ({often}) mode = mode * 3 + 1; h += mode;",
    "for (unsigned j = 0; j < 20; j++) h = h * 3 + q[j + {k} / 2];",
    "for (unsigned j = 0; j < 8; j++) scratch[j] = h + j; h += scratch[h % 8];",
    "{{ u64 own[9] = {{0}}; own[h % 9] = h; descend(own, 3); h += own[h % 7]; }}",
    "{{ unsigned n = (unsigned)(h % 9) + 1; u64 own[n]; for (unsigned j = 0; j < n; j++) own[j] = h * j; h += own[h % n]; }}",
    "{{ u64 *own = calloc(4, sizeof *own); own[h % 4] = h; own = realloc(own, 99); h += own[1]; free(own); }}",
    "if ({often}) {{ u64 **slot = &blocks[h % 16]; h += *slot ? **slot : 0; free(*slot); *slot = malloc(8); **slot = h; }}",
    "h += leaves((unsigned)(h % 5));",
    "h += leaves(2); if ({seldom}) h += *peek;",
    '{{ char text[64]; sprintf(text, "%llx", h); char *copy = strdup(text); h += strlen(strcat(text, copy)); free(copy); }}',
    "h = steps[h % 2](h);",
    "h += (u64)(1000 + 999 * sin((double)(h % 100))) + (u64)sqrt((double)(h % 999));",
    'if ({often}) printf("%u %llx %g\\n", i, h, sum);',
    'if ({often}) {{ char text[24]; snprintf(text, sizeof text, "%llu", h); puts(text); }}',
    "if ({often}) h += (u64)rand();",
    "if ({often}) continue;",
    "if ({seldom}) break;",
    "if ({seldom}) goto out;",
    "if ({seldom}) return h;",
    "if (sum > 40) break;",
    # Each of these is harmless only once the iteration before has run.
    "h /= ready[i];",
    "h += *links[i];",
    "for (u64 turn = ready[i]; turn != 1; turn = turn * turn) h += table[turn % SIZE];",
    "{{ u64 own[4] = {{1, 2, 3, 4}}; own[(1 - ready[i]) * (h % 400)] = h; h += own[h % 4]; }}",
    "h += depth(1 - ready[i]);",
]
PREPARES: str = "ready[i + 1] = 1; links[i + 1] = &table[i];"
INDICES: list[str] = ["i", "i", "(i + 1)", "(SIZE - 1 - i)", "order[i]", "order[i]", "(h % SIZE)", "(h % 5)", "(i / 3)"]
HEADERS: list[tuple[str, str]] = [
    ("for (i = 0; i < n; i++) {", "}"),
    ("for (i = 0; i < n; i += 2) {", "}"),
    ("while (++i < n) {", "}"),
    ("do {", "} while (++i < n);"),
    ("for (const struct cell *c = cells; c && (i = (unsigned)(c - cells)) < n; c = next[c - cells]) {", "}"),
]


def fill(chance: random.Random, template: str) -> str:
    first, *rest = template.split("{k}")
    text = first + "".join(chance.choice(INDICES) + part for part in rest)
    return text.format(often=f"h % {chance.choice([2, 9, 60])} == 0", seldom=f"h % {chance.choice([90, 700])} == 1")


def function(chance: random.Random, number: int, dealt: list[str]) -> str:
    body = [fill(chance, template) for template in dealt + chance.sample(STATEMENTS, chance.randint(1, 3))]
    chance.shuffle(body)
    dooms = any("ready" in line or "links" in line for line in body)
    head, tail = HEADERS[0] if dooms else chance.choice(HEADERS)
    lines = "".join(f"        {line}\n" for line in ["h = mix(i + salt);", *[PREPARES] * dooms, *body, "out[i] = h;"])
    return (f"static u64 loop{number}(unsigned n, u64 *p, const u64 *q)\n{{\n    LOCALS\n#pragma heddle parallel\n"
            f"    {head}\n{lines}    {tail}\n    goto out;\nout:\n    return RESULT;\n}}\n")


def program(chance: random.Random, loops: int) -> str:
    deck = chance.sample(STATEMENTS, len(STATEMENTS))
    functions = "\n".join(function(chance, number, deck[number::max(loops, 16)]) for number in range(loops))
    return FRAME.replace("@FUNCTIONS@", functions).replace("@NAMES@", ", ".join(f"loop{n}" for n in range(loops)))


def run(command: list[str], settings: dict[str, str]) -> bytes:
    return subprocess.run(command, env={**os.environ, **settings}, stdout=subprocess.PIPE, check=True, timeout=120).stdout


def main() -> int:
    heddle, (seed, loops, runs) = sys.argv[1], map(int, sys.argv[2:])
    chance = random.Random(seed)
    Path("loops.c").write_text(program(chance, loops), encoding="utf-8")
    Path("counts").unlink(missing_ok=True)
    run(["cc", "-O0", "-w", "loops.c", "-o", "sequential", "-lm"], {})
    run([heddle, "cc", "-O2", "-w", "loops.c", "-o", "speculative", "-lm"], {})
    for number in range(runs):
        arguments = [str(chance.randrange(1 << 30)), str(chance.choice([0, 1, 7, 200, 500, 500]))]
        settings = {"OMP_NUM_THREADS": str(chance.choice([2, 2, 3, 7])), "HEDDLE_COUNTS": "counts",
                    "OMP_WAIT_POLICY": "passive", "HEDDLE_STRIP": str(chance.choice([1, 16, 50, 300, 1024])),
                    "HEDDLE_ROLLBACKS": str(chance.randrange(1, 1 << 30) * (number % 2))}
        if run(["./speculative", *arguments], settings) != run(["./sequential", *arguments], {}):
            print(f"seed {seed}: ./speculative {' '.join(arguments)} differs with {settings}")
            return 1
    records = [json.loads(line) for line in Path("counts").read_text(encoding="utf-8").splitlines()]
    sites = [site for record in records for site in record["sites"]]
    speculated = len({record["line"] for record in records if record["parallel"] > 0})
    traps, conflicts = (sum(site[key] for site in sites) for key in ("traps", "conflicts"))
    print(f"seed {seed}: {runs} runs agree; {speculated} of {loops} loops committed, {traps} traps, {conflicts} conflicts")
    # Agreement would mean nothing if the loops had stayed sequential.
    return 0 if 4 * speculated >= 3 * loops and traps > 0 and conflicts > 0 else 1


if __name__ == "__main__":
    sys.exit(main())
