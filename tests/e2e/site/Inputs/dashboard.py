"""The dashboard, as Chromium shows it."""
import hashlib
import html
import os
import re
import subprocess
from pathlib import Path

from lab import HERE, Lab, environment, expect, open_lab, until

MARKUP: str = "<script>document.title='x'</script><b>bold</b> & \"so on\""


def browse(lab: Lab, credentials: str) -> str:
    flags = "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking"
    flags += " --disable-component-update --disable-sync --no-proxy-server --window-size=1100,1300"
    command = ["chromium", *flags.split(), *(["--no-sandbox"] if os.geteuid() == 0 else []),
               "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1", f"--user-data-dir={HERE}/profile",
               f"--screenshot={HERE}/dashboard.png", "--dump-dom", f"http://{credentials}@127.0.0.1:{lab.port}/"]
    return subprocess.run(command, env=environment("browser"), capture_output=True, text=True, check=True).stdout


def table(page: str, name: str) -> list[list[str]]:
    body = page.split(f'<table id="{name}">')[1].split("</table>")[0]
    return [[html.unescape(cell) for cell in re.findall("<td[^>]*>([^<]*)</td>", row)] for row in body.split("<tr>")[2:]]


def take_lease(lab: Lab) -> str:
    def ask() -> str | None:
        lease = lab.call("POST", "/api/leases", {"machine": "node"}, "builder")["lease"]
        return f"/api/leases/{lease['id']}" if lease else None

    return until("there is work", ask)


with open_lab() as site:
    site.serve()
    site.register()
    machine = {"type": "made-up", "free_bytes": 3 << 30, "works": True, "idle_for": 0, "spooled": 7}
    site.call("PUT", "/api/machines/node", machine, "builder")
    site.call("POST", "/api/feedback", {"records": site.records(4)})
    site.call("POST", take_lease(site) + "/failure", {"reason": MARKUP}, "builder")
    artifact = hashlib.sha256(b"faster").hexdigest()
    site.request("PUT", f"/api/files/{artifact}", "builder", b"faster")
    version = {**site.get("programs/sum")["versions"][0], "number": 1, "machine": "made-up", "state": "current",
               "gain": 1.75, "artifact": artifact}
    site.call("POST", take_lease(site) + "/result", {"versions": [version], "tracks": [], "steps": [], "lessons": []},
              "builder")
    take_lease(site)
    site.call("POST", "/api/feedback", {"records": site.records(1)})

    dom = browse(site, "anyone:" + Path("reader").read_text().strip())
    expect(table(dom, "programs"), [["sum", "1.75×", "2", "5", "1", "5", "1.0\xa0GiB"]])
    expect([row[:2] + row[4:] for row in table(dom, "machines")], [["node", "made-up", "3.0\xa0GiB", "7", "working on sum"]])
    expect([row[:1] + row[2:4] + row[5:] for row in table(dom, "analyses")], [["sum", "5.0", "10.0", "waits for node"]])
    expect([row[:2] + row[6:] for row in table(dom, "compilations")], [["sum", "made-up", "0", "running on node"]])
    expect(re.findall("<title>(version [^<]*)", dom), ["version 0: 1.00×", "version 1: 1.75×"])
    assert any(row[2].endswith(MARKUP) for row in table(dom, "events"))
    assert not re.search("<(script|b|form|button|input)\\b", dom)
