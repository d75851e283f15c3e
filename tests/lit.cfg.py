"""Runs tests/lit (stage dumps) and tests/e2e (whole commands): lit --param build=BUILD_DIRECTORY tests/lit"""
import os
import sys

import lit.formats

build: str = os.path.abspath(lit_config.params.get("build", "build/debug"))
tests: str = os.path.dirname(os.path.abspath(__file__))
with open(os.path.join(build, "llvm-prefix"), encoding="utf-8") as file:
    llvm_tools: str = os.path.join(file.read().strip(), "bin")

config.name = "heddle"
config.test_format = lit.formats.ShTest(execute_external=True)
config.suffixes = [".c", ".cpp", ".test"]
config.excludes = ["Inputs", "unit", "fuzz", "property", "sanitize"]
config.test_source_root = tests
config.test_exec_root = os.path.join(build, "tests")
# FileCheck, not and split-file. Last, so that cc and clang stay the system's.
config.environment["PATH"] = os.pathsep.join([os.environ["PATH"], llvm_tools])
if lit_config.params.get("sanitize") == "ON":
    config.available_features.add("sanitize")
    # A finding must not look like the status 1 that `not %heddle` expects.
    config.environment.update(ASAN_OPTIONS="abort_on_error=1", UBSAN_OPTIONS="abort_on_error=1:print_stacktrace=1")
config.substitutions += [
    ("%heddle", os.path.join(build, "bin", "heddle")),
    ("%build", build),
    ("%python", sys.executable),
    ("%scripts", os.path.join(os.path.dirname(tests), "scripts")),
    # Runs a command while a private Slurm is up.
    ("%slurm", os.path.join(os.path.dirname(tests), "scripts", "slurm-demo")),
    ("%examples", os.path.join(os.path.dirname(tests), "examples")),
    # With more threads than CPUs, OpenMP does not spin at barriers, which on a busy machine would time a run out.
    ("%one_cpu", f"taskset -c {max(os.sched_getaffinity(0))}"),
    # Makes an empty directory for the test, and enters it.
    ("%fresh", "rm -rf %t && mkdir -p %t && cd %t"),
]
