"""Integrating detectors: a gain, read noise, negative and float pixels; and each frame's radial profile."""
import shutil

import h5py
import numpy as np
import pytest

from formats import unchunk
from test_finishing import columns, indices, run, summary_of

CRYSTAL = "--cell 55,55,72,90,90,90 --space-group P41212 --resolution 2.6 --frames 12 --oscillation 2".split()
GAIN, READ_NOISE_PHOTONS = 12, 0.3


@pytest.fixture(scope="module")
def counted(tmp_path_factory):
    """A folder with a counting detector's frames, and their results."""
    folder = tmp_path_factory.mktemp("counted")
    run("simulate", *CRYSTAL, "--counts", 1500, "--background", 0.05, "--output", folder)
    summary_of("process", folder / "master.h5", folder / "results", "--space-group", "P41212")
    return folder


def intensities(folder):
    table = columns(folder / "merged.mtz")
    return dict(zip(indices(table), zip(table["IMEAN"], table["SIGIMEAN"])))


@pytest.mark.parametrize("dtype", ["i2", "f4"])
def test_read_noise_adds_no_bias_to_weak_intensities(counted, tmp_path, dtype):
    random = np.random.default_rng(1)
    shutil.copy(counted / "master.h5", tmp_path)
    with h5py.File(counted / "data_000001.h5") as source, h5py.File(tmp_path / "data_000001.h5", "w") as file:
        stack = source["data"]
        images = file.create_dataset("data", stack.shape, dtype, chunks=stack.chunks)
        for number in range(len(stack)):
            photons = unchunk(stack.id.read_direct_chunk((number, 0, 0))[1], "u2").reshape(stack.shape[1:])
            values = GAIN * (photons + random.normal(0, READ_NOISE_PHOTONS, photons.shape))
            flag = -32768 if dtype == "i2" else np.nan
            images[number] = np.where(photons == 65535, flag, np.minimum(values.round(), 32767))
    summary = summary_of("process", tmp_path / "master.h5", tmp_path, "--gain", GAIN, "--space-group", "P41212")
    assert summary["verdict"] == "good" and summary["indexed"] == 12

    before, after = intensities(counted / "results"), intensities(tmp_path)
    (exact, _), (noisy, sigmas) = np.array([(before[each], after[each]) for each in before if each in after]).transpose(
        1, 2, 0)
    weak = exact < np.quantile(exact, 0.2)
    misses = (noisy - exact * noisy.sum() / exact.sum())[weak] / sigmas[weak]
    assert weak.sum() > 400 and abs(misses.mean()) < 0.1 and 0.3 < misses.std() < 1
    plain, scaled = (h5py.File(each / "results.h5")["entry/frames/background"][:]
                     for each in (counted / "results", tmp_path))
    assert scaled.mean() == pytest.approx(GAIN * plain.mean(), rel=0.15)


@pytest.mark.parametrize("counts, tolerance", [(0, 0.015), (6000, 0.04)])
def test_the_radial_profile_is_corrected_for_solid_angle_and_polarisation(tmp_path, counts, tolerance):
    """The simulator's background is the same in every pixel. Only its spots' tails may show."""
    run("simulate", "--frames", 1, "--counts", counts, "--background", 5, "--output", tmp_path)
    summary_of("process", tmp_path / "master.h5", tmp_path, "--radial-bins", 40)
    with h5py.File(tmp_path / "results.h5") as results:
        q, (intensity,) = results["entry/radial_profile/q"][:], results["entry/radial_profile/intensity"][:]
    two_theta = 2 * np.arcsin(0.9795 * q / 2)
    expected = 5 / np.cos(two_theta) ** 3 / (1 - np.sin(two_theta) ** 2 / 2)
    whole_rings = (q > 0.1) & (q < 0.5)
    assert len(q) == 40 and intensity[whole_rings] == pytest.approx(expected[whole_rings], rel=tolerance)
