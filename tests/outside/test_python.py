"""The Python package against a live daemon. Its scripts run in build/venv, which `./run test` makes."""
import json
import os
import subprocess
import sys
import textwrap

import pytest

from conftest import BRAGGD, ROOT, TOKEN, needs
from formats import Stream2
from slurm import free_port

sys.path.append(str(ROOT / "python"))
import braggd  # noqa: E402

PYTHON = ROOT / "build/venv/bin/python"


@pytest.fixture(autouse=True)
def environment(monkeypatch):
    """EPICS's searches and beacons are kept to loopback, and to ports of their own."""
    ports = {"EPICS_CA_SERVER_PORT": free_port(), "EPICS_CA_REPEATER_PORT": (beacons := free_port()),
             "EPICS_CAS_BEACON_PORT": beacons}
    for name, value in {"PYTHONPATH": f"{ROOT}/python:{ROOT}/examples", "EPICS_CA_AUTO_ADDR_LIST": "NO",
                        "EPICS_CA_ADDR_LIST": "127.0.0.1", "EPICS_CAS_AUTO_BEACON_ADDR_LIST": "NO",
                        "EPICS_CAS_BEACON_ADDR_LIST": "127.0.0.1", **ports}.items():
        monkeypatch.setenv(name, str(value))


def start(daemon, *arguments, python=PYTHON):
    return daemon.start(python, *arguments, daemon.url, daemon.results, stdout=subprocess.PIPE, text=True,
                        cwd=daemon.folder)


def test_a_run_engine_centres_screens_collects_and_stops(daemon):
    daemon.restart("--idle-timeout", "5")
    plan = start(daemon, ROOT / "tests/outside/simulated_beamline.py", BRAGGD, daemon.source)
    happened = json.loads(plan.communicate(timeout=600)[0])
    crystals = [((x * 8 - 0.5) * 20, (y * 5 - 0.5) * 20) for x, y in [(0.23, 0.38), (0.8, 0.72)]]
    assert any(happened["position_um"] == pytest.approx(each, abs=10) for each in crystals)
    assert happened["strategy"]["laue_group"] == "m-3" and happened["stopped"]
    assert (happened["analysis-decision"], happened["analysis-space_group"]) == ("enough_data", "P 4 3 2")
    assert happened["analysis-frames"] < 720 and happened["analysis-completeness"] > 0.9


def test_an_epics_client_reads_the_process_variables(daemon):
    daemon.start(PYTHON, "-m", "braggd.ioc", "--prefix", "T:", "--http", daemon.url, "--results", daemon.results)
    client = start(daemon, "-c", textwrap.dedent("""
        import epics, json, time
        def wait_for(name, value):
            while epics.caget("T:" + name, timeout=60) != value:
                time.sleep(0.1)
        wait_for("Connected", 1)
        print(epics.caget("T:State"), flush=True)
        wait_for("State", "finished")
        wait_for("Decision:Count", 1)
        values = {name: epics.caget("T:" + name) for name in ("Frames", "Verdict", "Decision:Code", "Decision:Series")}
        frames = epics.get_pv("T:Frames", connect=True)
        print(json.dumps(values | {"Tag": epics.caget("T:Tag", as_string=True), "writable": frames.write_access,
                                   "Centre": list(epics.caget("T:Decision:Centre")[:2])}), flush=True)
        wait_for("Connected", 0)
        print(frames.get_with_metadata(use_monitor=False)["severity"])"""))
    assert client.stdout.readline() == "idle\n"
    summary = daemon.collect(daemon.grid, grid="8x5", tag=(tag := "a tag that is far too long for a string of EPICS"))
    assert json.loads(client.stdout.readline()) == {
        "Frames": 40, "Verdict": "good", "Decision:Code": "centre_here", "Decision:Series": summary["series"],
        "Tag": tag, "writable": False, "Centre": summary["crystals"][0]["centre_of_mass"]}
    daemon.process.terminate()
    assert client.communicate(timeout=60)[0] == "3\n"  # INVALID


def test_the_package_installs_into_a_fresh_environment_and_runs_the_examples(daemon, tmp_path, monkeypatch):
    monkeypatch.delenv("PYTHONPATH")
    subprocess.run([sys.executable, "-m", "venv", tmp_path], check=True)
    subprocess.run([tmp_path / "bin/pip", "install", "--quiet", ROOT / "python"], check=True)
    assert list(tmp_path.glob("lib/*/site-packages/braggd/py.typed")) and (tmp_path / "bin/braggd-ioc").exists()

    def output_of(example, recipe):
        script = start(daemon, ROOT / "examples" / example[0], *example[1:], python=tmp_path / "bin/python")
        assert script.stdout.readline() in ("start the scan\n", "listening\n")
        daemon.collect(recipe)
        return script.communicate(timeout=60)[0]

    x, y = map(float, output_of(["centre.py", "8", "5"], daemon.grid).split()[2:4])
    assert (x, y) == pytest.approx(((0.23 * 8 - 0.5) * 20, (0.38 * 5 - 0.5) * 20), abs=10)
    assert "frame 3: " in output_of(["follow.py"], ["--frames", "4"])
    assert output_of(["stop_on_advice.py"], daemon.rotation + ["--rate", "10"]).startswith("close the shutter: ")

    tables = start(daemon, "-c", textwrap.dedent(f"""
        import sys
        sys.path.append({str(ROOT / "python")!r})
        import braggd, braggd.tables as tables
        client = braggd.Client(*sys.argv[1:])
        rotation, stills, grid = map(client.series, tables.series(client).series)
        print(len(tables.frames(rotation).to_records()), len(tables.members(rotation)), len(tables.crystals(grid)),
              tables.shells(rotation).cc_half[0] > 0.9, tables.reflections(rotation).int_prf.mean() > 0)"""))
    assert tables.communicate(timeout=60)[0].split() == ["80", "1", "2", "True", "True"]


def test_a_client_that_hears_nothing_still_gets_each_decision_of_its_own_series(beamline):
    daemon, protocol = beamline.serve("--idle-timeout", "1", "--token", TOKEN), Stream2()
    with braggd.Client(daemon.url, results=None, token=TOKEN) as client:
        with pytest.raises(braggd.BraggdError, match="distance.*d_min.*folder"):
            client.expect(distance="far", d_min=3, d_max=2, folder="/elsewhere", grid="9x9")
        assert [each["settings"] for each in client.connection.api("next-series")] == [{}]
        beamline.collect(1, tag="again", grid="3x1")
        series = client.expect(tag="again", grid=[{"columns": 2, "rows": 1}, {"columns": 2, "rows": 1}])
        with pytest.raises(TimeoutError, match="has not started"):
            series.next_decision(timeout=0.1)

        # The second grid is finished only after a pause, by a series that continues the first.
        beamline.send(protocol.start(2, 4), *[protocol.frame(2, number) for number in range(3)])
        first = beamline.next("end", end_reason="timeout")["series"]
        beamline.send(protocol.frame(2, 3), protocol.end(2))
        second = beamline.next("end", continues=first)["series"]
        beamline.collect(3, tag="again", grid="3x1")
        decisions = [series.next_decision("no_crystal", timeout=30) for _ in range(2)]
        assert [(each.series, each["grid_index"]) for each in decisions] == [(first, 0), (second, 1)]
        with pytest.raises(braggd.NoDecision, match="No frame diffracts"):
            series.next_decision("no_crystal", timeout=30)


def test_advice_for_one_sample_does_not_stop_the_next(daemon):
    with braggd.Client(daemon.url, daemon.results, TOKEN) as client:
        series = client.expect(target_multiplicity=1, target_completeness=0.5)
        summary = daemon.collect([*daemon.rotation[2:], "--frames", "16"])
        assert [each["code"] for each in summary["decisions"]] == ["enough_data"]
        assert series.advice_to_stop(timeout=30) is None


@needs("systemd-analyze")
def test_systemd_accepts_the_unit(tmp_path):
    unit = tmp_path / "braggd-ioc@.service"
    unit.write_text((ROOT / "python" / unit.name).read_text().replace("/opt/braggd/bin/braggd-ioc", os.fspath(PYTHON)))
    said = subprocess.run(["systemd-analyze", "verify", unit], capture_output=True, text=True, check=True)
    assert "braggd" not in said.stderr
