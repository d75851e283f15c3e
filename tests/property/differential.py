#!/usr/bin/env python3
"""Puts random programs through instrumentation and every move. Any difference in their output is a fault.

`kernels` and `calls` are the programs of kernels.py and calls.py, and `csmith` are csmith's. Seeds take turns at C and
C++, gcc and clang, -O0 and -O2, and at tracing every loop.
A program with a fault stays in --keep, with the rewritten sources.
"""
import argparse
import shutil
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

import calls
import kernels
from drawing import TRACED_INPUT, UNSEEN_INPUTS

UNUSABLE = 3
CSMITH = ["csmith", "--max-funcs", "4", "--no-packed-struct", "--no-volatiles"]


def prepare(options: argparse.Namespace, seed: int, directory: Path) -> list[str]:
    """Writes the program, and returns the arguments for `exercise` that follow the number of plans."""
    common = ["--threads=3", f"--cc={'clang-19' if seed % 3 == 2 else 'gcc'}", f"--trace-all={seed % 4 < 2}",
              f"--with={options.sequential}"]
    level = "-O2" if seed % 5 == 4 else "-O0"
    if options.generator == "csmith":
        subprocess.run([*CSMITH, "--seed", str(seed), "--output", "main.c"], cwd=directory, check=True)
        return ["--", "main.c", *common, f"--cflags={level} -w -I/usr/include/csmith", "--timeout=1"]
    name = "main.cpp" if seed % 2 else "main.c"
    frame, program = (calls.write_program(seed, options.kernels) if options.generator == "calls"
                      else kernels.write_program(seed, options.kernels, cxx=seed % 2 == 1))
    (directory / "frame.h").write_text(frame, encoding="utf-8")
    (directory / name).write_text(program, encoding="utf-8", newline="\r\n" if seed % 7 == 6 else "\n")
    return [*UNSEEN_INPUTS, "--", name, *common, f"--cflags={level}", f"--args={TRACED_INPUT}"]


def try_seed(options: argparse.Namespace, seed: int, tally: Counter[str]) -> None:
    with tempfile.TemporaryDirectory() as directory:
        command = [str(options.exercise.resolve()), str(options.plans), *prepare(options, seed, Path(directory))]
        done = subprocess.run(command, cwd=directory, capture_output=True, text=True, errors="replace", check=False)
        lines = done.stdout.splitlines()
        tally.update(line.removeprefix("tried ") for line in lines if line.startswith("tried "))
        # Some of csmith's programs never end.
        if done.returncode == UNUSABLE and "timed out" in done.stdout and options.generator == "csmith":
            tally["endless"] += 1
            return
        tally["programs"] += 1
        if done.returncode:
            tally["faulty"] += 1
            said = [line for line in lines if not line.startswith("tried ")]
            print(f"seed {seed}: status {done.returncode}", *said, done.stderr, sep="\n", flush=True)
            if options.keep:
                shutil.copytree(directory, options.keep / f"{options.generator}-{seed}", dirs_exist_ok=True)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("exercise", type=Path, help="build/release/bin/test_exercise")
    parser.add_argument("generator", choices=["kernels", "calls", "csmith"])
    parser.add_argument("--seed", type=int, default=0, help="of the first program")
    parser.add_argument("--programs", type=int, default=1)
    parser.add_argument("--kernels", type=int, default=30, help="in each program")
    parser.add_argument("--plans", type=int, default=3, help="the most builds of a program under each setting")
    parser.add_argument("--with", dest="sequential", default="specialize", help="the sequential moves to try")
    parser.add_argument("--expect", default="", help="moves that must have been tried, with commas between")
    parser.add_argument("--keep", type=Path)
    options = parser.parse_args()
    tally: Counter[str] = Counter()
    for seed in range(options.seed, options.seed + options.programs):
        try_seed(options, seed, tally)
    print(", ".join(f"{name} {count}" for name, count in sorted(tally.items())))
    missing = [move for move in options.expect.split(",") if move and not tally[move]]
    if missing:
        print("never tried:", *missing)
    return 1 if tally["faulty"] or missing else 0


if __name__ == "__main__":
    sys.exit(main())
