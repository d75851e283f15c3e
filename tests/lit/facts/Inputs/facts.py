"""Scans a sample, and prints the facts of each loop whose line carries a `// name` comment."""
import json
import os
import re
import shutil
import subprocess
import sys


def describe(storage):
    role = storage["role"] + (f"({storage['op']})" if storage["role"] == "reduction" else "")
    return f"{storage['name']}={role}" + ("+live" if "live_out" in storage["flags"] and role == "scratch" else "")


heddle, source, *options = sys.argv[1:]
shutil.copy(source, ".")
scan = subprocess.run([heddle, "scan", os.path.basename(source), "--all", "--json", *options], stdout=subprocess.PIPE, check=True)
lines = open(source, encoding="utf-8").read().split("\n")
for loop in sorted(json.loads(scan.stdout)["loops"], key=lambda loop: (loop["line"], loop["column"])):
    name = re.search(r"// ([a-z_]+)$", lines[loop["line"] - 1])
    if not name:
        continue
    print(f"{name[1]}: {loop['pattern']} {loop['evidence']} static={loop['static_pattern']}")
    print("  storage:", " ".join(sorted(describe(storage) for storage in loop["storage"])))
    for line in sorted({f"{hazard['kind']}: {hazard.get('guard') or 'open'}" for hazard in loop["hazards"]}):
        print("  hazard", line)
    for reason in loop["reasons"]:
        print("  reason:", reason["message"])
    print("  end")
