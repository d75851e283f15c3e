#!/usr/bin/env python3
"""Checks heddle's `proven` and `guarded` against brute force, on random loop nests.

heddle scans a generated program and traces one harmless input. The oracle then runs the same nests on inputs that
heddle never saw. A loop is wrong if two of its iterations conflict, its guards hold, and no role that heddle gave to
the storage excuses the conflict. Even seeds give C, and odd seeds C++.
"""
import argparse
import json
import random
import re
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path
from typing import Any

from nests import TRACED_INPUT, Block, Generator, Input, Kernel, unseen_inputs, write_plain, write_program
from oracle import Invocation, Oracle, Touch

Report = dict[str, Any]  # one loop of heddle's JSON
PARALLEL = ("map", "stencil", "reduce")


def scan(options: argparse.Namespace, source: Path) -> dict[int, Report]:
    workload = "--static" if options.static else f"--args={' '.join(TRACED_INPUT.words())}"
    command = [options.heddle, "scan", source.name, workload, "--cflags=-O0", "--all", "--json"]
    done = subprocess.run(command, cwd=source.parent, capture_output=True, text=True, check=False)
    if done.returncode:
        sys.exit(f"heddle scan ended with status {done.returncode}:\n{done.stderr}")
    return {loop["line"]: loop for loop in json.loads(done.stdout)["loops"] if loop["file"] == source.name}


def guards_of(report: Report) -> list[str]:
    return list(dict.fromkeys(hazard["guard"] for hazard in report["hazards"] if hazard["guard"]))


def granted(report: Report, touches: list[Touch], ends_loop: bool) -> set[str]:
    """The roles that heddle gave to every variable through which a word was reached."""
    roles = []
    for variable in {touch.site.variable for touch in touches}:
        roles.append({
            f"reduction {storage['op']}" if storage["role"] == "reduction" else storage["role"]
            for storage in report["storage"]
            if variable[: len(names := tuple(re.findall(r"[a-z]\w*", storage["name"])))] == names
            and (ends_loop or storage["role"] != "scratch" or not {"always_written", "live_out"} <= {*storage["flags"]})
        })
    return set.intersection(*roles)


def fault(report: Report, invocation: Invocation) -> str | None:
    for touches in invocation.conflicts():
        ends_loop = touches[-1].iteration == invocation.iterations
        if not invocation.excuses(touches) & granted(report, touches, ends_loop):
            history = dict.fromkeys(f"{t.site.kind} {'.'.join(t.site.variable)} in {t.iteration}" for t in touches)
            return ", ".join(list(history)[:6])
    return None


def describe(kernel: Kernel, loop: Block, report: Report, values: Input, conflict: str) -> str:
    first, lines = kernel.nest.line, [""] * (kernel.nest.line - 1)
    write_plain(kernel.nest, lines)
    lines[loop.line - 1] += f"  <-- {report['pattern']}, {report['evidence']}"
    roles = [f"{storage['name']} {storage['role']} {storage['flags']}" for storage in report["storage"]]
    return "\n".join([f"{kernel.name}({kernel.arguments}), line {loop.line}", *lines[first - 1 :],
                      f"  storage: {'; '.join(roles)}", f"  guards: {'; '.join(guards_of(report))}",
                      f"  on {values}: {conflict}\n"])


def check_seed(options: argparse.Namespace, seed: int, folder: Path) -> Counter[str]:
    suffix = ".cpp" if seed % 2 else ".c"
    generator = Generator(seed, cxx=suffix == ".cpp")
    kernels = [generator.kernel(f"kernel{number}") for number in range(options.kernels)]
    kernels = [kernel for kernel in kernels if not options.only or kernel.name in options.only]
    source = folder / str(seed) / f"nests{suffix}"
    source.parent.mkdir(parents=True, exist_ok=True)
    source.write_text(write_program(kernels, write_plain), encoding="utf-8")

    reports = scan(options, source)
    claims = {line: report for line, report in reports.items()
              if report["pattern"] in PARALLEL and report["evidence"] in options.levels}
    oracle = Oracle(folder / f"oracle{seed}{suffix}", kernels, generator.sites,
                    {line: guards_of(report) for line, report in claims.items() if report["evidence"] != "proven"})
    loops = {loop.line: (kernel, loop) for kernel in kernels for loop in kernel.loops}
    wrong, dependent, passed, refused = {}, set(), set(), set()
    for values in [TRACED_INPUT, *unseen_inputs(random.Random(seed), options.inputs)]:
        for invocation in oracle.run(values):
            line = invocation.line
            if not all(map(invocation.excuses, invocation.conflicts())):
                dependent.add(line)
            if line not in claims or invocation.iterations < 2:
                continue
            (passed if invocation.guards_hold() else refused).add(line)
            if invocation.guards_hold() and (conflict := fault(claims[line], invocation)):
                wrong.setdefault(line, describe(*loops[line], claims[line], values, conflict))
    for text in wrong.values():
        print(f"seed {seed}: {text}", flush=True)

    level = {line: claims[line]["evidence"] if line in claims else "" for line in loops if line in reports}
    return Counter(loops=len(level), wrong=len(wrong), independent=len(level.keys() - dependent),
                   proven=sum(name == "proven" for name in level.values()),
                   guarded=sum(level[line] == "guarded" for line in passed),
                   saved=sum(level[line] == "guarded" for line in passed & refused & dependent))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("heddle", type=lambda path: str(Path(path).resolve()), help="the executable")
    parser.add_argument("--seed", type=int, default=0, help="the first seed")
    parser.add_argument("--programs", type=int, default=2, help="how many seeds")
    parser.add_argument("--kernels", type=int, default=60, help="nests in each program")
    parser.add_argument("--inputs", type=int, default=16, help="unseen inputs for each program")
    parser.add_argument("--static", action="store_true", help="scan without running: quicker, but only proofs")
    parser.add_argument("--only", nargs="+", metavar="KERNEL", help="leave the other nests out")
    parser.add_argument("--levels", nargs="+", default=["proven", "guarded"], help="the evidence to hold heddle to")
    parser.add_argument("--least-proven", type=float, default=0, help="as a share of the independent loops")
    parser.add_argument("--least-saved", type=int, default=0, help="guarded loops whose guard keeps out a dependence")
    parser.add_argument("--keep", type=Path, metavar="DIR", help="leave the programs there")
    options = parser.parse_args()

    total: Counter[str] = Counter()
    with tempfile.TemporaryDirectory() as scratch:
        for seed in range(options.seed, options.seed + options.programs):
            total.update(check_seed(options, seed, (options.keep or Path(scratch)).resolve()))
    print(f"{total['loops']} loops, {total['independent']} independent on every input tried: {total['proven']} proven, "
          f"{total['guarded']} guarded ({total['saved']} saved by the guard), {total['wrong']} wrong")
    enough = total["proven"] >= options.least_proven * total["independent"] and total["saved"] >= options.least_saved
    if not enough:
        print("too few loops were proven or guarded for the check to mean much")
    return 0 if enough and not total["wrong"] else 1


if __name__ == "__main__":
    sys.exit(main())
