#!/usr/bin/env python3
"""Forces every wavefront, interchange and team that heddle offers for random nests, and compares the results.

A nest has one to three inner loops, in its own body or in called functions, that go up or down over rectangles or
triangles, with statements between them. Subscripts are a counter plus a constant. The patch is checked on other sizes
than heddle saw, on one thread too: there the tiles' order is fixed, so a wrong one shows on every run.
"""
import argparse
import os
import random
import re
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

SHAPES = {"wavefront": "wavefront", "inner loop outermost": "interchange:out",
          "parallel in strips": "interchange:in", "one team": "team"}
PRELUDE = """#include <stdio.h>
#include <stdlib.h>
enum { N = 48 };
static unsigned A[N][N], B[N][N], u[N], v[N];
static void show(const char *name)
{
    unsigned sum = 0;
    for (int i = 0; i < N * N; i++) {
        sum = sum * 31 + A[i / N][i % N] + 3 * B[i / N][i % N] + 5 * u[i % N] + 7 * v[i % N];
        A[i / N][i % N] = i * 2654435761U >> 3;
    }
    printf("%s %u\\n", name, sum);
}
"""


def near(dice: random.Random, counter: str) -> str:
    return counter + dice.choice(["", "", "", "", " - 1", " + 1", " - 2", " + 2"])


def element(dice: random.Random, column: str) -> str:
    if dice.random() < 0.35:
        return f"{dice.choice('uv')}[{near(dice, column)}]"
    return f"{dice.choice('AB')}[{near(dice, 'i')}][{near(dice, column)}]"


def assignment(dice: random.Random, column: str) -> str:
    return f"{element(dice, column)} += {element(dice, column)} * 3 + {element(dice, column)};"


def header(dice: random.Random, counter: str, down: bool, low: str, high: str) -> str:
    if down:
        return f"for (int {counter} = {high}; {counter} {dice.choice(['>', '>='])} {low}; {counter}--)"
    return f"for (int {counter} = {low}; {counter} {dice.choice(['<', '<='])} {high}; {counter}++)"


def kernel(dice: random.Random, name: str) -> str:
    callees, body = "", ""
    down, calls = dice.random() < 0.3, dice.random() < 0.4
    for part in range(dice.randint(1, 3)):
        low, high = dice.choice([("2", "n")] * 5 + [("3", "n - 1"), ("i", "n"), ("2", "i")])
        loops = "".join(f"    {header(dice, 'j', down != (dice.random() < 0.15), low, high)}\n"
                        f"        {assignment(dice, 'j')}\n" for _ in range(dice.choice([1, 1, 1, 2])))
        if calls:
            callees += f"static void {name}_{part}(int n, int i)\n{{\n{loops}}}\n"
        body += f"    {name}_{part}(n, i);\n" if calls else loops
        if dice.random() < 0.2:
            body += f"    {assignment(dice, low if down else high)}\n"
    outer = header(dice, "i", dice.random() < 0.3, "2", "n")
    return f"{callees}static void {name}(int n)\n{{\n  {outer} {{\n{body}  }}\n  show(\"{name}\");\n}}\n"


def run(folder: Path, *command: str, threads: int = 1) -> str:
    environment = os.environ | {"OMP_NUM_THREADS": str(threads), "OMP_WAIT_POLICY": "passive"}
    done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True, check=False)
    if done.returncode:
        sys.exit(f"{' '.join(command)} failed:\n{done.stdout}{done.stderr}")
    return done.stdout


def check(heddle: str, seed: int, kernels: int, folder: Path) -> Counter[str]:
    dice = random.Random(seed)
    names = [f"kernel{number}" for number in range(kernels)]
    text = PRELUDE + "".join(kernel(dice, name) for name in names)
    text += "int main(int argc, char **argv)\n{\n" + "".join(f"    {name}(atoi(argv[1]));\n" for name in names) + "}\n"
    (folder / "nests.c").write_text(text)
    common = ["nests.c", "--args=30", "--cflags=-O0", "--threads=2"]
    scan = run(folder, heddle, "scan", *common, "--all")
    forces, shapes = [], Counter[str]()
    for line, moves in re.findall(r"^nests\.c:(\d+):3: loop.*?^  moves +(.*?)$", scan, re.M | re.S):
        for shape in (shape for words, shape in SHAPES.items() if moves.startswith(words)):
            shapes[shape] += 1
            forces.append(f"--force=nests.c:{line}={shape}")
            if shape != "team":
                forces.append(f"--force=nests.c:{line}=tiles:{dice.randint(1, 4)},{dice.randint(2, 5)}")
    run(folder, heddle, "tune", *common, "--tolerance=0", "--budget=1", *forces)
    run(folder, "gcc", "nests.c", "-o", "original")
    for size in ("0", "3", "4", "11", "45"):
        expected = run(folder, "./original", size).splitlines()
        for threads in (1, 3):
            found = run(folder, "heddle-out/program", size, threads=threads).splitlines()
            if found != expected:
                sys.exit(f"seed {seed}, size {size}, {threads} threads: {sorted(set(expected) - set(found))} differ")
    return shapes


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("heddle", type=Path)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--programs", type=int, default=1)
    parser.add_argument("--kernels", type=int, default=40)
    parser.add_argument("--least", type=int, default=1, help="fail if fewer nests were changed")
    parser.add_argument("--keep", type=Path, help="an existing folder for the last program")
    options = parser.parse_args()
    shapes = Counter[str]()
    for seed in range(options.seed, options.seed + options.programs):
        with tempfile.TemporaryDirectory() as folder:
            shapes += check(str(options.heddle.absolute()), seed, options.kernels, options.keep or Path(folder))
    print(dict(shapes))
    if shapes.total() < options.least:
        sys.exit(f"only {shapes.total()} nests were changed")


if __name__ == "__main__":
    main()
