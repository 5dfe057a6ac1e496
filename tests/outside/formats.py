"""What detectors and other programs write, made here with none of braggd's code."""

import json
import struct

import cbor2
import lz4.block
import numpy as np
import zstandard

GEOMETRY = {"beam_center_x": 30.0, "beam_center_y": 20.0, "sensor_thickness": 45e-5, "sensor_material": "Si"}


def image(dtype="u2", shape=(48, 64), counts=40):
    """A flat background of 1, and one spot."""
    pixels = np.ones(shape, dtype)
    pixels[19:22, 19:22] = counts
    return pixels


def squeeze(data, codec):
    return zstandard.compress(data) if codec == "bszstd" else lz4.block.compress(data, store_size=False)


def chunk(pixels, codec, block_bytes=1024):
    """As HDF5's filters 32008 and 32004 frame it."""
    data, width = pixels.tobytes(), pixels.itemsize
    blocked = len(data) if codec == "lz4" else len(data) - len(data) % (8 * width)
    packed = struct.pack(">QI", len(data), block_bytes)
    for start in range(0, blocked, block_bytes):
        block = data[start:min(start + block_bytes, blocked)]
        if codec != "lz4":
            bits = np.unpackbits(np.frombuffer(block, "u1").reshape(-1, width), axis=1, bitorder="little")
            block = np.packbits(bits.T, axis=1, bitorder="little").tobytes()
        block = squeeze(block, codec)
        packed += struct.pack(">I", len(block)) + block
    return packed + data[blocked:]


class Stream2:
    """Each method gives a message's parts."""

    @staticmethod
    def message(kind, series, **fields):
        fields = {"type": kind, "series_id": series, "series_unique_id": f"id{series}"} | fields
        return [b"\xd9\xd9\xf7" + cbor2.dumps(fields)]

    @staticmethod
    def array(pixels, codec=None):
        tag = {"u1": 64, "u2": 69, "u4": 70, "i1": 72, "i2": 77, "i4": 78}[pixels.dtype.str[1:]]
        data = cbor2.CBORTag(56500, [codec, pixels.itemsize, chunk(pixels, codec)]) if codec else pixels.tobytes()
        return cbor2.CBORTag(40, [pixels.shape, cbor2.CBORTag(tag, data)])

    def start(self, series, frames, shape=(48, 64), **settings):
        return self.message(
            "start", series, number_of_images=frames, image_size_x=shape[1], image_size_y=shape[0], pixel_size_x=75e-6,
            pixel_size_y=75e-6, incident_wavelength=1.0, detector_translation=[0, 0, -0.1], **GEOMETRY,
            user_data={"acqID": "run7", "braggd": settings})

    def frame(self, series, number, pixels=None, codec=None):
        data = {"threshold_1": self.array(image() if pixels is None else pixels, codec)}
        return self.message("image", series, image_id=number, data=data)

    def end(self, series):
        return self.message("end", series)


class Stream1:
    @staticmethod
    def parts(*parts):
        return [part if isinstance(part, bytes) else json.dumps(part).encode() + b"\n" for part in parts]

    def start(self, series, frames, shape=(48, 64), detail="basic", **settings):
        config = GEOMETRY | {
            "nimages": 1, "ntrigger": frames, "x_pixels_in_detector": shape[1], "y_pixels_in_detector": shape[0],
            "x_pixel_size": 75e-6, "y_pixel_size": 75e-6, "wavelength": 1.0, "detector_distance": 0.1}
        return self.parts({"htype": "dheader-1.0", "series": series, "header_detail": detail, "acqID": "run7"},
                          *[config] * (detail != "none"), {"braggd": settings})

    def frame(self, series, number, pixels=None, codec=None):
        pixels = image() if pixels is None else pixels
        shuffle = f"bs{8 * pixels.itemsize}"
        encoding = {None: "<", "lz4": "lz4<", "bslz4": f"{shuffle}-lz4<", "bszstd": f"{shuffle}-zstd<"}[codec]
        data = pixels.tobytes()
        if codec:
            data = squeeze(data, codec) if codec == "lz4" else chunk(pixels, codec)
        return self.parts(
            {"htype": "dimage-1.0", "series": series, "frame": number},
            {"htype": "dimage_d-1.0", "shape": pixels.shape[::-1], "type": pixels.dtype.name, "encoding": encoding},
            data, {"htype": "dconfig-1.0"}, b"an appendix")

    def end(self, series):
        return self.parts({"htype": "dseries_end-1.0", "series": series})


def cbf(pixels, header):
    """Neighbouring pixels must differ by less than 128."""
    data = np.diff(pixels.ravel().astype("i4"), prepend=0).astype("i1").tobytes()
    return (f"###CBF\ndata_image\n{header}\n_array_data.data\n;\n--CIF-BINARY-FORMAT-SECTION--\n"
            f'conversions="x-CBF_BYTE_OFFSET"\nX-Binary-Size: {len(data)}\n'
            f"X-Binary-Size-Fastest-Dimension: {pixels.shape[1]}\nX-Binary-Size-Second-Dimension: {pixels.shape[0]}\n\n"
            ).replace("\n", "\r\n").encode() + b"\x0c\x1a\x04\xd5" + data


MINI_HEADER = """_array_data.header_contents
;
# Pixel_size 172e-6 m x 172e-6 m
# Silicon sensor, thickness 0.000450 m
# Count_cutoff 100 counts
# Wavelength 1.0 A
# Detector_distance 0.1 m
# Beam_xy (30, 20) pixels
# Start_angle 10 deg.
# Angle_increment 0.5 deg.
;"""

IMGCIF_HEADER = """_diffrn_radiation_wavelength.wavelength 0.7
loop_ _axis.id _axis.type _axis.equipment _axis.depends_on
_axis.vector[1] _axis.vector[2] _axis.vector[3] _axis.offset[1] _axis.offset[2] _axis.offset[3]
OMEGA rotation goniometer . 1 0 0 . . .
PHI rotation goniometer OMEGA 0 1 0 . . .
ARM rotation detector . 1 0 0 . . .
Z translation detector ARM 0 0 -1 0 0 0
X translation detector Z 1 0 0 -3 2 0
Y translation detector X 0 -1 0 0 0 0
loop_ _diffrn_scan_axis.axis_id _diffrn_scan_axis.angle_start _diffrn_scan_axis.angle_increment
_diffrn_scan_axis.displacement_start
OMEGA 90 0 0 PHI 5 0.25 0 ARM 30 0 0 Z 0 0 100
loop_ _array_structure_list.precedence _array_structure_list.axis_set_id 1 X 2 Y
loop_ _array_structure_list_axis.axis_set_id _array_structure_list_axis.axis_id
_array_structure_list_axis.displacement_increment X X 0.1 Y Y 0.1"""


def unchunk(packed, dtype):
    """The flat pixels of a bitshuffle-LZ4 chunk."""
    (size, block_bytes), at, data = struct.unpack_from(">QI", packed), 12, b""
    width = np.dtype(dtype).itemsize
    while (wanted := min(block_bytes, size - size % (8 * width) - len(data))) > 0:
        length, = struct.unpack_from(">I", packed, at)
        block = np.frombuffer(lz4.block.decompress(packed[at + 4:at + 4 + length], wanted), "u1")
        bits = np.unpackbits(block.reshape(8 * width, -1), axis=1, bitorder="little")
        data += np.packbits(bits.T, axis=1, bitorder="little").tobytes()
        at += 4 + length
    return np.frombuffer(data + packed[at:], dtype)
