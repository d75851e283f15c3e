"""Tokens, roles, limits and TLS."""
import base64
import hashlib
import json
import re
import subprocess
from pathlib import Path

from lab import Lab, expect, heddle, open_lab

ROLES: dict[str, set[str]] = {
    "reader": {"reader", "admin"},
    "reporter": {"reporter", "builder", "admin"},
    "builder": {"builder", "admin"},
    "admin": {"admin"},
}
TOP: Path = Path(__file__).parents[4]


def check_routes(lab: Lab) -> None:
    """The manual's table of routes is the expectation, and it must be the server's whole table."""
    documented = re.findall(r"^\| `([A-Z]+) (/\S*)` \| (\w+) \|", (TOP / "docs/site-api.md").read_text(), re.MULTILINE)
    routes = {(method, re.sub("[A-Z][A-Z0-9]+", "*", path)): role for method, path, role in documented}
    expect(set(routes), set(re.findall(r'\{"([A-Z]+)", +"(/\S*)",', (TOP / "src/site/api.c").read_text())))
    Path("forged").write_text("heddle_" + "0" * 64)
    for (method, pattern), least in routes.items():
        path = pattern.replace("*", "nothing")
        expect([lab.request(method, path, token)[0] for token in (None, "forged")], [401, 401])
        statuses = {role: lab.request(method, path, role)[0] for role in ROLES}
        expect((path, {role for role, status in statuses.items() if status != 403}), (path, ROLES[least]))
        assert set(statuses.values()) <= {200, 400, 403, 404, 409}, (path, statuses)
    expect([lab.request("GET", "/api/nothing", token)[0] for token in (None, "admin")], [401, 404])
    expect(lab.request("POST", "/", "admin")[0], 405)
    password = {"Authorization": "Basic " + base64.b64encode(b"x:" + Path("admin").read_bytes().strip()).decode()}
    expect([lab.request("GET", path, None, headers=password)[0] for path in ("/", "/api/programs")], [200, 401])
    for header in ("Basic", "Basic ", "Basic !", "Basic eA==", "Bearer", "Bearer \xff"):
        expect(lab.request("GET", "/", None, headers={"Authorization": header})[0], 401)


def check_tokens(lab: Lab) -> None:
    Path("guest").write_text(lab.admin("issue", "guest", "--role=reader"))
    expect(lab.request("GET", "/", "guest")[0], 200)
    stored = b"".join(path.read_bytes() for path in Path("site").glob("store.db*"))
    secret = Path("guest").read_bytes().strip()
    assert secret[-32:] not in stored and hashlib.sha256(secret).hexdigest().encode() in stored
    assert "revoke it first" in lab.admin("issue", "guest", "--role=admin", status=1)
    assert "the role must be" in lab.admin("issue", "other", "--role=root", status=1)
    assert "guest: reader\n" in lab.admin("tokens")
    lab.admin("revoke", "guest")
    expect(lab.request("GET", "/", "guest")[0], 401)
    assert "does not allow" in heddle("site", "register", "sum", *lab.access("reporter"), status=1)


def check_limits(lab: Lab) -> None:
    for name in ("..", "%2e%2e", "..%2Fstore.db", "a%00b", "%ff", "%", "", "x" * 65):
        for route in ("files", "programs", "machines", "tokens"):
            expect(lab.request("PUT", f"/api/{route}/{name}", "admin", b"{}")[0], 400)
    expect(lab.request("GET", "/api/files/../store.db", "admin")[0], 404)
    expect(lab.request("GET", "/api/files/store.db", "admin")[0], 404)
    for body in (b"", b"[]", b"{", b"{}", b'{"records":1}', b"\xff", b"[" * 10000):
        expect(lab.request("POST", "/api/feedback", "reporter", body)[0], 400)
    for count, status in ((1000, 200), (1001, 413)):
        expect(lab.request("POST", "/api/feedback", "reporter", json.dumps({"records": [0] * count}).encode())[0], status)
    largest = b'{"records":[]}'.ljust(5 << 20)
    expect(lab.request("POST", "/api/feedback", "reporter", largest)[0], 200)
    expect(lab.request("POST", "/api/feedback", "reporter", headers={"Content-Length": str(len(largest) + 1)})[0], 413)
    expect(lab.request("POST", "/api/feedback", "reporter", headers={"Transfer-Encoding": "chunked"})[0], 411)
    expect(lab.request("PUT", "/api/files/x", "builder", headers={"Content-Length": str((512 << 20) + 1)})[0], 413)


def check_files(lab: Lab) -> None:
    route = "/api/files/" + hashlib.sha256(b"one").hexdigest()
    expect([lab.request("PUT", route, "builder", body)[0] for body in (b"two", b"one")], [400, 200])
    sources = "/api/files/" + lab.get("programs/sum/versions")["document"]["programs"][0]["snapshot"]
    expect([lab.request("GET", sources, token)[0] for token in ("reporter", "builder")], [404, 200])


def check_tls_and_rate(lab: Lab) -> None:
    assert "another server" in heddle("site", "serve", "--store=site", "--listen=127.0.0.1:0", status=1)
    lab.server.terminate()
    expect(lab.server.wait(), 0)
    # An address that is set aside for documentation: no machine has it, so nothing could listen there.
    assert "needs TLS" in heddle("site", "serve", "--store=site", "--listen=192.0.2.1:8750", status=2)
    subprocess.run(["openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:prime256v1", "-nodes",
                    "-subj", "/CN=site", "-addext", "subjectAltName=IP:127.0.0.1", "-keyout", "key", "-out", "cert"],
                   check=True, capture_output=True)
    lab.serve("--tls-cert=cert", "--tls-key=key", "--rate=0.01")
    lab.authority = "cert"
    assert "certificate" in heddle("site", "programs", *lab.access("admin")[:2], status=1)
    assert lab.admin("programs").startswith("sum: ")
    expect([lab.request("GET", "/", "reader")[0] for _ in range(2)], [200, 429])


with open_lab() as site:
    site.serve("--rate=1000")
    site.register()
    for check in (check_routes, check_tokens, check_limits, check_files, check_tls_and_rate):
        check(site)
