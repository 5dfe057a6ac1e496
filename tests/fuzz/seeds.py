"""seeds.py FOLDER writes a few sound inputs for each fuzz target into a folder of its name."""

import json
import random
import re
import struct
import sys
from pathlib import Path

sys.path.append(str(Path(__file__).parents[1] / "outside"))
from formats import IMGCIF_HEADER, MINI_HEADER, Stream1, Stream2, cbf, chunk, image, squeeze  # noqa: E402

SETTINGS = {
    "cell": "79, 79, 38, 90, 90, 90", "space_group": "P 43 21 2", "mode": "grid", "beam_centre": [1, 2], "distance": 90,
    "grid": [{"columns": 3, "rows": 2, "snake": True, "step_um": 5, "origin_um": [1, 2], "omega": 0, "pair_with": 4}],
    "wedges": {"frames": 1, "starts_deg": [0, 45]}, "metadata": {"a": [1]}, "split": 2, "rank_by": "quality",
    "anomalous": True, "target_resolution": 2, "rotation_axis": "0 1 0",
    "detector_pose": {"origin_mm": [1, 2, 90], "fast": [-1, 0, 0], "slow": [0, -1, 0]}}
SPOT_LIST = {
    "wavelength": 1, "beam_direction": [0, 0, 1], "rotation": {"axis": [1, 0, 0], "start_deg": 0, "step_deg": 1},
    "detector": SETTINGS["detector_pose"] | {"size": [9, 9], "pixel_mm": [0.1, 0.1], "sensor_thickness_mm": 1},
    "spots": [[1, 2, 0.5, 30], [4, 5, 1.5, 60]]}


def mtz():
    labels = "H H,K H,L H,M/ISYM Y,BATCH B,I J,SIGI Q,ROT R,FRACTIONCALC R,FLAG I".split(",")
    rows = [(1, 2, 3, 1, 1, 90, 9, 0.5, 1, 0), (2, 0, 1, 258, 1, 40, 7, 0.9, 0.5, 0),
            (2, 0, 1, 258, 2, 50, 7, 1.1, 0.5, 0)]

    def records(*lines):
        return "".join(line.ljust(80) for line in lines).encode()

    data = b"".join(struct.pack("<10f", *row) for row in rows)
    batches = b"".join(
        records(f"BH {n} 185 29 156", "TITLE") + bytes(4 * 65) + struct.pack("<2f", n - 1, n) + bytes(4 * 118)
        + records("BHCH") for n in (1, 2))
    return (b"MTZ " + struct.pack("<i", 21 + len(data) // 4) + b"DA").ljust(80, b"\0") + data + records(
        "VERS MTZ:V1.1", "NCOL 10 3 2", "CELL 30 40 50 90 90 90", "SYMINF 1 1 P 1 'P 1' PG1", "SYMM X,Y,Z",
        *[f"COLUMN {label} 0 0 0" for label in labels], "NDIF 1", "PROJECT 0 p", "DWAVEL 0 1", "BATCH 1 2", "END",
        "MTZBATS") + batches + records("MTZENDOFHEADERS")


def xds_files():
    header = """!SPACE_GROUP_NUMBER= 5
!UNIT_CELL_CONSTANTS= 30 40 50 90 90 90
!UNIT_CELL_A-AXIS= 30 0 0
!UNIT_CELL_B-AXIS= 0 40 0
!UNIT_CELL_C-AXIS= 0 0 50
!DATA_RANGE= 1 9
!STARTING_FRAME= 1  STARTING_ANGLE= 0  OSCILLATION_RANGE= 1  ROTATION_AXIS= 1 0 0  X-RAY_WAVELENGTH= 1  MINPK= 75
!NX= 9  NY= 9  QX= 0.1  QY= 0.1  ORGX= 4  ORGY= 4  DETECTOR_DISTANCE= 90  INCIDENT_BEAM_DIRECTION= 0 0 1
"""
    items = "H K L IOBS SIGMA(IOBS) XD YD ZD RLP PEAK ISET".split()
    columns = "".join(f"!ITEM_{item}={number}\n" for number, item in enumerate(items, 1))
    rows = "!END_OF_HEADER\n1 1 0 9.0E+01 9 1 2 0.5 0.1 100 1\n2 0 0 40 7 3 4 2.5 0.1 80 2\n!END_OF_DATA\n"
    return [("!OUTPUT_FILE=INTEGRATE.HKL\n" + header + rows).encode(),
            ("!FORMAT=XDS_ASCII MERGE=FALSE\n" + header + "! ISET= 2 STARTING_ANGLE= 3\n" + columns + rows).encode()]


def messages(protocol):
    frames = [protocol.frame(1, 0, image(dtype, (22, 23)), codec)
              for dtype in ("u1", "i2", "u4") for codec in (None, "lz4", "bslz4", "bszstd")]
    return [protocol.start(1, 3, **SETTINGS), protocol.end(1), *frames]


small = image("u2", (22, 23))[16:]
mask = image("u4", (4, 4))
CRYSTFEL_STREAM = b"""CrystFEL stream format 2.3
----- Begin geometry file -----
clen = /distance
coffset = 0.1
photon_energy = 9.5 keV
res = 10000
max_fs = 31
min_fs = 0
min_ss = 0
max_ss = 15
dim0 = %
dim2 = ss
dim3 = fs
fs = -y
ss = +1.0x
corner_x = 3
a/dim1 = 0
a/corner_y = 40
b/dim1 = 1
b/corner_y = -2
bad/min_x = 0
bad/max_x = 9
bad/min_y = 0
bad/max_y = 20
----- End geometry file -----
----- Begin chunk -----
photon_energy_eV = 9500
hdf5/distance = -20
Peaks from peak search
fs/px ss/px (1/d)/nm^-1 Intensity Panel
3.5 4.5 1.0 100 b
End of peak list
----- End chunk -----
"""

seeds = {
    "stream2": [parts[0] for parts in messages(Stream2())] + Stream2.message(
        "start", 1, channels=["a"], pixel_mask={"a": Stream2.array(mask)},
        goniometer={"phi": {"start": 1, "increment": 1}}),
    "stream1": [b"\n--\n".join(parts) for parts in messages(Stream1()) + [Stream1.parts(
        {"htype": "dheader-1.0", "series": 1, "header_detail": "all"}, {"omega_increment": 1},
        {"htype": "dpixelmask-1.0", "shape": [4, 4], "type": "uint32"}, mask.tobytes())]],
    "chunk": [bytes([encoding, 22, 5, 1, 2]) + data for encoding, data in enumerate([
        small.tobytes(), chunk(small, "bslz4", 64), chunk(small, "bszstd", 64), chunk(small, "lz4", 64),
        squeeze(small.tobytes(), "lz4"), bytes(range(138))])],
    "cbf": [cbf(small, MINI_HEADER), cbf(small, IMGCIF_HEADER)],
    "settings": [json.dumps({"braggd": SETTINGS}).encode(),
                 b"cell = [79, 79, 38, 90, 90, 90]\nspace-group = 96\ngrid = '3x2'\nanomalous = true\n"],
    "spot_list": [json.dumps(SPOT_LIST).encode()],
    "crystfel": [CRYSTFEL_STREAM],
    "crystals": [re.sub(rb"(?s)(Reflections measured.{2500}[^\n]*\n).*", rb"\1End of reflections\n--- End crystal\n",
                        (Path(__file__).parents[1] / "formats/v1/stills/crystals.stream").read_bytes())],
    "split": [b"frame,state\n0,dark\n1,light # on\nlight\n"],
    "mtz": [mtz()],
    "xds": xds_files(),
    "nxmx": [random.Random(seed).randbytes(400) for seed in range(50)],
}
for target, inputs in seeds.items():
    folder = Path(sys.argv[1], target)
    folder.mkdir(parents=True, exist_ok=True)
    for number, data in enumerate(inputs):
        (folder / f"seed{number}").write_bytes(data)
