#!/usr/bin/env python3
"""Checks weak intensities from an integrating detector against the truth, and a radial profile against pyFAI's.

It needs gemmi, h5py, hdf5plugin and pyFAI.
"""
import json
import os
import shutil
import subprocess
import tempfile
from pathlib import Path

import gemmi
import h5py
import hdf5plugin  # noqa: F401
import numpy as np
from pyFAI.integrator.azimuthal import AzimuthalIntegrator

BRAGGD = os.getenv("BRAGGD", "build/bin/braggd")
GAIN, READ_NOISE_PHOTONS, EDGE, PIXEL_M = 12, 0.3, 1.8, 75e-6


def braggd(*arguments: object) -> None:
    subprocess.run([BRAGGD, *map(str, arguments)], check=True, capture_output=True)


def add_read_noise(counted: Path, folder: Path, dtype: str) -> None:
    random = np.random.default_rng(1)
    flag, highest = (np.nan, np.inf) if dtype == "f4" else (np.iinfo(dtype).min, np.iinfo(dtype).max)
    shutil.copy(counted / "master.h5", folder)
    with h5py.File(counted / "data_000001.h5") as source, h5py.File(folder / "data_000001.h5", "w") as file:
        images = file.create_dataset("data", source["data"].shape, dtype, chunks=source["data"].chunks)
        for number, photons in enumerate(source["data"]):
            values = GAIN * (photons + random.normal(0, READ_NOISE_PHOTONS, photons.shape))
            images[number] = np.where(photons == 65535, flag, np.minimum(values.round(), highest))


def print_bias(title: str, counted: Path, results: Path) -> None:
    truth = {tuple(row[:3]): row[3] for row in np.loadtxt(counted / "truth.hkl")}
    mtz = gemmi.read_mtz_file(str(results / "merged.mtz"))
    inside = mtz.make_d_array() > EDGE
    true = np.array([truth[tuple(index)] for index in mtz.make_miller_array()[inside]])
    found, sigma = (mtz.column_with_label(label).array[inside] for label in ("IMEAN", "SIGIMEAN"))
    weak = true < np.quantile(true, 0.1)
    misses = ((found - true * found.sum() / true.sum()) / sigma)[weak]
    print(f"{title}: the weakest {weak.sum()} have a mean I/sigma of {(found / sigma)[weak].mean():.2f}, and a bias of "
          f"{misses.mean():+.3f} +- {misses.std() / weak.sum() ** 0.5:.3f} sigma")


def compare_profiles(folder: Path, tilts: tuple[float, float, float]) -> None:
    braggd("simulate", "--frames", 1, "--counts", 0, "--background", 20, "--output", folder)
    truth = json.loads((folder / "truth.json").read_text())
    braggd("process", folder / "master.h5", "--poni-rotations=" + ",".join(map(str, tilts)), "--output", folder)
    with h5py.File(folder / "results.h5") as results, h5py.File(folder / "data_000001.h5") as frames:
        q, ours = results["entry/radial_profile/q"][:], results["entry/radial_profile/intensity"][0]
        image = frames["data"][0]
    x, y = truth["beam_centre_px"]
    integrator = AzimuthalIntegrator(truth["distance_mm"] / 1000, y * PIXEL_M, x * PIXEL_M, *tilts, PIXEL_M, PIXEL_M,
                                     wavelength=truth["wavelength"] * 1e-10)
    theirs = integrator.integrate1d(image, len(q), mask=image == 65535, polarization_factor=0.998, unit="q_A^-1",
                                    radial_range=(0, 2 * np.pi * (q[0] + q[-1])), method=("no", "histogram", "cython"))
    for pixels in 200, 500:
        full = theirs.count > pixels
        worst = np.abs(ours[full] / theirs.intensity[full] - 1).max()
        print(f"tilts of {tilts}: {full.sum()} shells of over {pixels} pixels are within {worst:.2%} of pyFAI's")


with tempfile.TemporaryDirectory() as temporary:
    root = Path(temporary)
    braggd("simulate", "--frames", 90, "--oscillation", 0.5, "--counts", 300, "--background", 0.05,
           "--resolution", EDGE, "--output", root / "counted")
    braggd("process", root / "counted/master.h5", "--space-group", "P43212", "--output", root)
    print_bias("counting", root / "counted", root)
    for dtype in "i2", "i4", "f4":
        add_read_noise(root / "counted", root, dtype)
        braggd("process", root / "master.h5", "--space-group", "P43212", "--gain", GAIN, "--output", root)
        print_bias(np.dtype(dtype).name, root / "counted", root)
    for tilts in (0, 0, 0), (0.1, -0.2, 0.3):
        compare_profiles(root / "flat", tilts)
