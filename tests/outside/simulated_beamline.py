"""simulated_beamline.py BRAGGD SOURCE HTTP RESULTS runs the example plan in a RunEngine, and prints what happened."""
import json
import signal
import subprocess
import sys

import bluesky.plan_stubs as bps
from bluesky import RunEngine
from ophyd_async.core import init_devices

import braggd
from bluesky_plan import collect_one_sample
from braggd.ophyd import Braggd

CRYSTAL = "--cell 62,62,62,90,90,90 --space-group P432 --resolution 2.8 --background 0.05".split()


class SimulatedBeamline:
    def __init__(self, program, source):
        self.command, self.detector, self.happened = [program, "simulate", "--bind", source, *CRYSTAL], None, {}

    def expose(self, *recipe):
        if self.detector:
            self.detector.wait()
        self.detector = subprocess.Popen([*self.command, *map(str, recipe)], stdout=subprocess.DEVNULL)
        yield from bps.null()

    def scan_grid(self, columns, rows):
        yield from self.expose("--grid", f"{columns}x{rows}")

    def move_sample(self, position_um):
        self.happened["position_um"] = position_um
        yield from bps.null()

    def screen(self):
        yield from self.expose("--frames", 6, "--oscillation", 1)

    def rotate(self, strategy):
        """It would go on for a whole turn, so only the advice stops it."""
        self.happened["strategy"] = strategy.fields
        yield from self.expose("--start", strategy["start_deg"], "--frames", 720, "--oscillation", 0.5, "--rate", 10)

    def stop(self):
        self.detector.send_signal(signal.SIGKILL)
        self.happened["stopped"] = True
        yield from bps.null()


engine, beamline = RunEngine(), SimulatedBeamline(*sys.argv[1:3])
with init_devices():
    analysis = Braggd(braggd.Client(*sys.argv[3:5]))
engine.subscribe(lambda name, document: beamline.happened.update(document["data"]), "event")
try:
    engine(collect_one_sample(analysis, beamline, target_resolution=2.8, target_multiplicity=2))
finally:
    beamline.detector.kill()
print(json.dumps(beamline.happened))
