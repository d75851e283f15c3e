"""With Slurm and no working agent, the server sends a compilation to a node."""
import subprocess

from lab import HERE, expect, open_lab, until, use

with open_lab() as lab:
    lab.serve("--executor=slurm", "--partition=trials", "--constraint=demo", "--time-limit=5", "--allow-root",
              f"--scratch={HERE}/shared")
    lab.register()
    lab.round("desk")
    use("desk", 3)
    lab.round("desk")
    end = until("it ends", lambda: [e["text"] for e in lab.get("events")["events"] if e["kind"] in ("done", "failed")])
    assert end[-1].endswith("on Slurm is done"), end
    expect([version["number"] for version in lab.get("programs/sum")["versions"]], [0, 1])
    jobs = subprocess.check_output(["squeue", "--noheader", "--states=all", "--format=%P %f %l"], text=True)
    expect(set(jobs.splitlines()), {"trials demo 5:00"})
    lab.round("desk")
    use("desk")
expect(list((HERE / "shared").iterdir()), [])
