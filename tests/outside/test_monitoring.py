import json
import math
import re
import subprocess
import urllib.parse
import urllib.request

from conftest import ROOT, needs, wait_for

pytestmark = needs("promtool")


def test_the_alert_rules_pass_their_tests():
    subprocess.run(["promtool", "test", "rules", ROOT / "tests/outside/alerts_test.yml"], check=True)


def test_every_query_of_the_dashboard_has_data_in_prometheus(daemon, beamline, tmp_path):
    relay = beamline.launch("relay", "--source", beamline.source, "--forward", "inproc://a", "--tee", "inproc://b")
    targets = [each.url[len("http://"):] for each in (daemon, relay)]
    rules = ROOT / "metrics/alerts.yml"
    config, log = tmp_path / "prometheus.yml", tmp_path / "log"
    config.write_text(json.dumps({
        "global": {"scrape_interval": "250ms"},
        "rule_files": [str(rules)],
        "scrape_configs": [{"job_name": "braggd", "static_configs": [{"targets": targets}]}]}))
    daemon.start("prometheus", f"--config.file={config}", f"--storage.tsdb.path={tmp_path}/data",
                 "--web.listen-address=127.0.0.1:0", stderr=log.open("w"))
    address = wait_for(lambda: re.search(r'Listening on.* address=(\S+)', log.read_text()))[1]
    wait_for(lambda: "Server is ready" in log.read_text())

    def values(query):
        with urllib.request.urlopen(f"http://{address}/api/v1/query?query={urllib.parse.quote(query)}") as reply:
            found = [float(each["value"][1]) for each in json.load(reply)["data"]["result"]]
        return [value for value in found if math.isfinite(value)]

    wait_for(lambda: values("up") == [1, 1])
    daemon.collect(daemon.rotation)
    wait_for(lambda: values("braggd_open_series") == [0] and values("braggd_multiplicity") > [3])
    for panel in json.loads((ROOT / "metrics/dashboard.json").read_text())["panels"]:
        for target in panel["targets"]:
            assert values(target["expr"].replace("$instance", ".+").replace("$__rate_interval", "5m")), target["expr"]
    for metric in set(re.findall(r"braggd_\w+", rules.read_text())):
        assert values(metric), metric
    subprocess.run(["promtool", "check", "metrics"], input=daemon.request("/metrics")[2], check=True)
