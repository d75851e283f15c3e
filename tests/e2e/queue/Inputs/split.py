"""Splits the marked loops of a program, and runs the patched source against the original.

  split.py HEDDLE SOURCE TRAINING[,TRAINING] [ARGUMENTS...] [-- TUNE_OPTION...]

A loop is marked by a comment `force: STEP...` on its line. The patched source is left in `patched/`, built as `gcc`.
"""
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

heddle, source, training, *rest = sys.argv[1:]
split = rest.index("--") if "--" in rest else len(rest)
cases, options = [*training.split(","), *rest[:split]], rest[split + 1:]
name = Path(source).name
gcc, clang = ("g++", "clang++-19") if name.endswith(".cpp") else ("gcc", "clang-19")

forces = [f"--force={name}:{number}={step}"
          for number, line in enumerate(Path(source).read_text().splitlines(), 1)
          if "RUN" not in line and (found := re.search(r"force: ([^*]*)", line)) for step in found[1].split()]
shutil.copy(source, name)
subprocess.run([heddle, "tune", name, "--cc", gcc, "--cflags=-O1", "--threads=2", "--tolerance=0", "--budget=1",
                *(f"--args={args}" for args in training.split(",")), *forces, *options], check=True)
os.mkdir("patched")
shutil.copy(source, "patched")
subprocess.run(["patch", "-s", "-p1", "-i", "../heddle-out/heddle.patch"], cwd="patched", check=True)

builds = {
    "original": [gcc, name],
    "patched/gcc": [gcc, "-O2", "-fopenmp", f"patched/{name}"],
    "patched/clang": [clang, "-fopenmp", f"patched/{name}"],
    "patched/plain": [gcc, "-Wno-unknown-pragmas", "-fsanitize=address,undefined", f"patched/{name}"],
}
compilers = [subprocess.Popen([*command, "-Wall", "-Werror", "-o", program, "-lm"]) for program, command in builds.items()]
assert not any([compiler.wait() for compiler in compilers])


def run(program, args, threads):
    environment = dict(os.environ, OMP_NUM_THREADS=str(threads), OMP_WAIT_POLICY="passive")
    done = subprocess.run([f"./{program}", *args.split()], env=environment, capture_output=True, timeout=60)
    return done.returncode, done.stdout, done.stderr


for args in cases:
    expected = run("original", args, 1)
    for program, threads in [("gcc", 1), ("gcc", 2), ("gcc", 7), ("clang", 2), ("clang", 7), ("plain", 1)]:
        actual = run(f"patched/{program}", args, threads)
        assert actual == expected, f"{program} with {threads} threads on '{args}':\n{actual}\n{expected}"
