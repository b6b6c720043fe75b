import array
import gzip
import struct
import zlib
from itertools import groupby
from types import SimpleNamespace

import cv2
import numpy as np
import pytest
import zstandard
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays

from urnet_ros.camera.decode import decode_color, decode_depth, decode_labels

seeded = settings(derandomize=True, deadline=None, max_examples=60, database=None)
ORANGE = np.full((4, 6, 3), (250, 120, 20), np.uint8)
SHAPES = array_shapes(min_dims=2, max_dims=2, max_side=12)


def raw(pixels, encoding, padding=0, big_endian=False, height=None):
    ordered = pixels.astype(pixels.dtype.newbyteorder(">" if big_endian else "<"))
    rows = np.pad(ordered.reshape(len(pixels), -1).view(np.uint8), ((0, 0), (0, padding)))
    return SimpleNamespace(
        height=height or len(pixels),
        width=pixels.shape[1],
        encoding=encoding,
        is_bigendian=int(big_endian),
        step=rows.shape[1],
        data=array.array("B", rows.tobytes()),
    )


def compressed(format_, data):
    return SimpleNamespace(format=format_, data=np.frombuffer(data, np.uint8))


def encoded(suffix, pixels):
    return cv2.imencode(suffix, pixels)[1].tobytes()


def rvl(depth):
    """A plain encoder, one pixel at a time, to check the vectorised decoder against."""
    runs = [(bool(key), list(run)) for key, run in groupby(depth.ravel().tolist(), bool)]
    numbers, previous = [0] if runs[0][0] else [], 0
    for is_reading, run in runs:
        numbers.append(len(run))
        for value in run if is_reading else ():
            delta, previous = value - previous, value
            numbers.append(2 * delta if delta >= 0 else -2 * delta - 1)
    digits = ""
    for number in numbers + ([] if runs[-1][0] else [0]):
        while number > 7:
            digits, number = digits + f"{number & 7 | 8:x}", number >> 3
        digits += f"{number:x}"
    words = [int(digits[i : i + 8].ljust(8, "0"), 16) for i in range(0, len(digits), 8)]
    return struct.pack(f"<II{len(words)}I", depth.shape[1], depth.shape[0], *words)


@pytest.mark.parametrize("padding", [0, 3])
@pytest.mark.parametrize(
    ("encoding", "pixel"),
    [
        ("rgb8", np.uint8([250, 120, 20])),
        ("bgr8", np.uint8([20, 120, 250])),
        ("8UC3", np.uint8([20, 120, 250])),
        ("rgba8", np.uint8([250, 120, 20, 7])),
        ("bgra8", np.uint8([20, 120, 250, 7])),
        ("rgb16", np.uint16([250, 120, 20]) * 256),
        ("bgra16", np.uint16([20, 120, 250, 7]) * 256),
    ],
)
def test_colour_encodings_give_rgb(encoding, pixel, padding):
    message = raw(np.tile(pixel, (4, 6, 1)), encoding, padding, big_endian=True)
    assert np.array_equal(decode_color(message), ORANGE)


@pytest.mark.parametrize("pattern", ["rggb", "bggr", "gbrg", "grbg"])
def test_bayer_patterns_raw_and_compressed(pattern):
    cell = np.uint8([{"r": 250, "g": 120, "b": 20}[c] for c in pattern]).reshape(2, 2)
    mosaic, name = np.tile(cell, (2, 3)), f"bayer_{pattern}8"
    assert np.array_equal(decode_color(raw(mosaic, name)), ORANGE)
    packed = compressed(f"{name}; png compressed ", encoded(".png", mosaic))
    assert np.array_equal(decode_color(packed), ORANGE)


Y, U, V = 143, 63, 192  # ORANGE in BT.601


@pytest.mark.parametrize(
    "message",
    [
        raw(np.tile(np.uint8([[U, Y], [V, Y]]), (4, 3, 1)), "yuv422"),
        raw(np.tile(np.uint8([[Y, U], [Y, V]]), (4, 3, 1)), "yuv422_yuy2"),
        raw(np.uint8([[Y] * 6] * 4 + [[U, V] * 3] * 2), "nv12", height=4),
        raw(np.uint8([[Y] * 6] * 4 + [[V, U] * 3] * 2), "nv21", height=4),
        compressed("rgb8; jpeg compressed bgr8", encoded(".jpg", ORANGE[..., ::-1])),
        compressed("", encoded(".png", ORANGE[..., ::-1])),
        compressed("bgr8; tiff compressed ", encoded(".tiff", ORANGE[..., ::-1])),
    ],
)
def test_yuv_and_compressed_colour(message):
    assert np.abs(decode_color(message).astype(int) - ORANGE).max() <= 3


def test_plain_frames_are_not_copied():
    color, depth = raw(ORANGE, "rgb8"), raw(np.ones((4, 6), np.uint16), "16UC1")
    assert np.shares_memory(decode_color(color), np.frombuffer(color.data, np.uint8))
    assert np.shares_memory(decode_depth(depth), np.frombuffer(depth.data, np.uint8))


@seeded
@given(arrays(st.sampled_from(["u2", "f4"]), SHAPES), st.integers(0, 5), st.booleans())
def test_depth_survives_padding_and_byte_order(depth, padding, big_endian):
    encoding = "16UC1" if depth.dtype == np.uint16 else "32FC1"
    decoded = decode_depth(raw(depth, encoding, padding, big_endian))
    assert decoded.dtype == depth.dtype
    assert np.array_equal(decoded, depth, equal_nan=True)


@pytest.mark.parametrize("codec", ["", " png", " rvl"])
@pytest.mark.parametrize("encoding", ["16UC1", "32FC1"])
def test_compressed_depth_gives_two_and_a_half_metres_and_keeps_holes(encoding, codec):
    a = 100 * 101
    b = 1 - a / 10
    stored = np.full((4, 6), 2500 if encoding == "16UC1" else a / 2.5 + b).astype(np.uint16)
    stored[1, 2] = 0
    payload = rvl(stored) if codec == " rvl" else encoded(".png", stored)
    header = struct.pack("<iff", 0, a, b)
    depth = decode_depth(compressed(f"{encoding}; compressedDepth{codec}", header + payload))
    assert depth[0, 0] == (2500 if encoding == "16UC1" else pytest.approx(2.5, abs=1e-3))
    assert np.argwhere(~(depth > 0)).tolist() == [[1, 2]]


@seeded
@given(arrays("u2", SHAPES, elements=st.just(0) | st.integers(0, 65535)))
def test_rvl_round_trip(depth):
    message = compressed("16UC1; compressedDepth rvl", bytes(12) + rvl(depth))
    assert np.array_equal(decode_depth(message), depth)


@settings(seeded, max_examples=200)
@given(st.binary(max_size=60))
def test_any_rvl_stream_decodes_or_is_refused(stream):
    message = compressed("16UC1; compressedDepth rvl", struct.pack("<12xII", 3, 2) + stream)
    try:
        assert decode_depth(message).shape == (2, 3)
    except ValueError as error:
        assert "RVL data is damaged" in str(error)


def png_claiming(side):
    png = bytearray(encoded(".png", np.ones((2, 2), np.uint16)))
    png[16:24] = struct.pack(">II", side, side)
    png[29:33] = struct.pack(">I", zlib.crc32(png[12:29]))
    return bytes(png)


def changed(message, **fields):
    return SimpleNamespace(**vars(message) | fields)


DEPTH = np.arange(1, 25, dtype=np.uint16).reshape(4, 6) * 99
RVL = "16UC1; compressedDepth rvl"


@pytest.mark.parametrize(
    ("decode", "message", "cause"),
    [
        (decode_depth, raw(ORANGE, "rgb8"), "'rgb8'; expected 16UC1"),
        (decode_color, raw(DEPTH, "16UC1"), "'16UC1'; expected rgb8"),
        (decode_color, compressed("png", encoded(".png", DEPTH)), "swapped"),
        (decode_color, changed(raw(ORANGE, "rgb8"), step=12), "step 12"),
        (decode_color, changed(raw(ORANGE, "rgb8"), data=b"123"), "3 bytes"),
        (decode_color, changed(raw(ORANGE, "rgb8"), width=0), "0x4"),
        (decode_color, changed(raw(ORANGE, "rgb8"), height=10**6), "8192"),
        (decode_color, compressed("h264", b"\0\0\0\1gibberish"), "compressed as h264.*republish"),
        (decode_color, compressed("jpeg", b""), "0 bytes"),
        (decode_color, compressed("png", encoded(".png", ORANGE)[:-20]), "damaged"),
        (
            decode_depth,
            compressed("16UC1; jpeg compressed", encoded(".jpg", ORANGE)),
            "compressedDepth",
        ),
        (decode_depth, compressed("png", png_claiming(10_000)), "8192"),
        (decode_depth, compressed("png", png_claiming(900_000)), "8192"),
        (decode_depth, compressed(RVL, struct.pack("<12xII", 2**31, 2**31)), "8192"),
        (decode_depth, compressed(RVL, bytes(12) + rvl(DEPTH)[:-8]), "cut short"),
        (decode_depth, compressed(RVL, bytes(12)), "no pixels"),
        (decode_labels, compressed("jpeg", encoded(".jpg", ORANGE[..., 0])), "PNG"),
    ],
)
def test_refusals_name_the_cause(decode, message, cause):
    with pytest.raises(ValueError, match=cause):
        decode(message)


def test_a_jpeg_cut_short_is_refused():
    noise = np.random.default_rng(0).integers(0, 255, (64, 64, 3), np.uint8)
    jpeg = encoded(".jpg", noise)
    with pytest.raises(ValueError, match="cut short"):
        decode_color(compressed("jpeg", jpeg[: len(jpeg) // 2]))


@pytest.mark.parametrize("bits", [8, 10, 12, 14, 16])
def test_colour_of_fewer_bits_than_its_encoding_keeps_its_brightness(bits):
    pixels = ORANGE.astype(np.uint16) << (bits - 8)
    opaque = np.dstack([pixels, np.full(pixels.shape[:2], 65535, np.uint16)])
    assert np.array_equal(decode_color(raw(pixels, "rgb16")), ORANGE)
    assert np.array_equal(decode_color(raw(opaque, "rgba16")), ORANGE)


def test_dim_infrared_is_brightened_whatever_its_reflections():
    infrared = np.tile(np.linspace(0, 1020, 256).astype(np.uint16), (64, 1))
    infrared[0, 0] = 65535
    assert np.allclose(decode_color(raw(infrared, "mono16"))[1, :, 0], np.arange(256), atol=4)


def zstd(pixels, encoding, compress=gzip.compress, height=None):
    """As zstd_image_transport's publisher writes it."""
    fields = height or len(pixels), pixels.shape[1], 0, pixels[0].nbytes, len(encoding)
    return compressed(
        "zstd", struct.pack("<IIBII", *fields) + encoding.encode() + compress(pixels.tobytes())
    )


@pytest.mark.parametrize("compress", [gzip.compress, zstandard.compress])
def test_the_zstd_transport_gives_the_raw_image(compress):
    assert np.array_equal(decode_color(zstd(ORANGE[..., ::-1], "bgr8", compress)), ORANGE)
    assert np.array_equal(decode_depth(zstd(DEPTH, "16UC1", compress)), DEPTH)


@pytest.mark.parametrize(
    ("message", "cause"),
    [
        (compressed("zstd", bytes(5)), "too few for its header"),
        (zstd(DEPTH, "16UC1", bytes), "damaged"),
        (zstd(DEPTH, "16UC1", height=10**6), "8192"),
        (zstd(DEPTH, "16UC1", lambda _: gzip.compress(bytes(10**6))), "97 bytes"),
    ],
)
def test_a_bad_zstd_image_is_refused_before_it_is_unpacked_whole(message, cause):
    with pytest.raises(ValueError, match=cause):
        decode_depth(message)
