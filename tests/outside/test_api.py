import json
import select
import socket
import urllib.parse
import urllib.request

import jsonschema

from beamline import get, metric
from conftest import ROOT


def test_every_documented_reply_is_what_the_server_gives(daemon):
    document = daemon.api("openapi.json")
    assert document == json.loads((ROOT / "daemon/web/openapi.json").read_text())
    unseen = {(path, status) for path, item in document["paths"].items() for operation in item.values()
              for status in operation["responses"] if status != "200" or "events" not in path}
    unseen.remove(("/healthz", "503"))  # test_forwarding.py sees that

    def check(path, status, query="", body=None, headers={}, **names):
        method = "delete" if "groups" in path else "put" if body else "get"
        got, content_type, content = daemon.request(path.format(**names) + query, body, method.upper(), **headers)
        assert got == status, (path, content)
        described = document["paths"][path][method]["responses"][str(status)]
        described = document["components"]["responses"][str(status)] if "$ref" in described else described
        schema = described["content"][content_type]["schema"]
        if content_type == "application/json":
            jsonschema.validate(json.loads(content), schema | {"components": document["components"]})
        unseen.discard((path, str(status)))
        return content

    check("/api/v1/preview", 200)
    grid = daemon.collect(daemon.grid, grid="8x5")["series"]
    rotation = daemon.collect(daemon.rotation, group="a b/c")["series"]
    for path in [path for path, item in document["paths"].items() if "get" in item and "events" not in path]:
        for series in (grid, rotation):
            check(path, 200, id=series, preview=daemon.api("preview")["id"], name="results.h5")
        if "{" in path:
            check(path, 404, id="none", preview=999, name="results.h5")
    for path, query in [("series/{id}/frames", "?from=x"), ("series/{id}/chart", "?points=0"), ("preview", "?hit=2"),
                        ("preview/{preview}/pixels", "?width=30000"), ("series/{id}/preview", "?frame=-1")]:
        check(f"/api/v1/{path}", 400, query, id=grid, preview=1)
    assert len(check("/api/v1/preview/{preview}/pixels", 200, "?x=5&width=9&height=4&bin=2", preview=1)) == 2 * 5 * 2

    settings = "/api/v1/series/{id}/settings"
    for path in (settings, "/api/v1/next-series"):
        check(path, 400, body=b"[", id=grid)
        check(path, 401, body=b"{}", headers={"Authorization": "Bearer s3cre"}, id=grid)
        check(path, 403, body=b"{}", headers={"Origin": "http://elsewhere.example"}, id=grid)
        check(path, 403, body=b"{}", headers={"Origin": "http://rebound.example", "Host": "rebound.example"}, id=grid)
        check(path, 413, body=b" " * 70000, id=grid)
    group = "/api/v1/groups/{name}"
    check(group, 401, headers={"Authorization": ""}, name="a%20b%2Fc")
    check(group, 403, headers={"Origin": "http://elsewhere.example"}, name="a%20b%2Fc")
    check(group, 200, name="a%20b%2Fc")
    check(group, 404, name="a%20b%2Fc")
    check(settings, 404, body=b"{}", id="none")
    check(settings, 409, body=b"{}", id=grid)
    taken = check("/api/v1/next-series", 200, body=b'{"gird": 1}', headers={"Origin": daemon.url})
    assert json.loads(taken) == {"bad_settings": ["gird: there is no such setting; did you mean grid?"]}

    # Clients that never read hold nothing up, but only so many may listen.
    listeners = [socket.create_connection(("127.0.0.1", urllib.parse.urlsplit(daemon.url).port)) for _ in range(64)]
    for listener in listeners:
        listener.sendall(b"GET /api/v1/events HTTP/1.1\r\n\r\n")
        assert b"200" in listener.recv(16)
    check("/api/v1/events", 503)
    assert unseen == {(settings, "200")}  # tests/daemon/live_test.cpp arms a detector for that


def test_frames_come_in_pages_and_are_those_of_the_file(daemon):
    summary = daemon.collect(daemon.grid)
    first = daemon.api(f"series/{summary['series']}/frames?limit=30")
    rest = daemon.api(f"series/{summary['series']}/frames?from={first['next']}")
    with open(f"{summary['folder']}/frames.jsonl") as lines:
        assert first["frames"] + rest["frames"] == [json.loads(line) for line in lines]
    chart = daemon.api(f"series/{summary['series']}/chart?points=4")
    assert chart["hit_rate"][1] == sum(frame["hit"] for frame in first["frames"][10:20]) / 10


def test_settings_that_wait_can_be_read_back_and_can_name_their_series(beamline):
    url = beamline.serve().url + "/api/v1/next-series"

    def ask(**settings):
        body = json.dumps(settings).encode() if settings else None
        with urllib.request.urlopen(urllib.request.Request(url, body, method="PUT" if body else "GET")) as reply:
            return json.load(reply)

    assert ask(tag="forgotten") == ask(tag="for the sixth", detector_series_id=6) == {"bad_settings": []}
    assert ask(tag="for any")["replaced"]["settings"] == {"tag": "forgotten"}
    assert [(each["detector_series_id"], each["settings"]["tag"]) for each in ask()] == [
        (None, "for any"), (6, "for the sixth")]
    assert [beamline.collect(series).get("tag") for series in (4, 5, 6)] == ["for any", None, "for the sixth"]
    assert ask() == []


def test_bulky_requests_do_not_queue_ahead_of_a_health_check(beamline):
    daemon = beamline.serve("--overload", "wait")
    series = beamline.collect(1, frames=4000)["series"]
    port = urllib.parse.urlsplit(daemon.url).port
    clients = [socket.create_connection(("127.0.0.1", port)) for _ in range(300)]
    for client in clients:
        client.sendall(f"GET /api/v1/series/{series}/frames?limit=10000 HTTP/1.1\r\n\r\n".encode())
    assert get(daemon, "/healthz")[0] == 200
    answered = select.select(clients, [], [], 0)[0]
    assert len(answered) < len(clients) / 2


def test_the_verdict_is_in_the_summary_the_list_and_the_metrics(beamline):
    daemon = beamline.serve()
    summary = beamline.collect(1)
    assert (summary["verdict"], summary["verdict_reason"][:18]) == ("unusable", "No frame diffracts")
    assert summary["braggd_version"] == json.loads(get(daemon, "/api/v1/status")[1])["version"]
    assert json.loads(get(daemon, "/api/v1/series")[1])[0]["verdict"] == "unusable"
    assert [metric(daemon, f'braggd_verdict{{verdict="{each}"}}') for each in ("good", "unusable")] == [0, 1]
