"""Image files, RVL and deflate to arrays, with the size checked before any pixel is allocated."""

import io
import struct
import warnings
import zlib

import cv2
import numpy as np
from PIL import Image, TiffImagePlugin

MAX_SIDE = 8192
"""Widest and tallest image accepted. The largest RGB-D cameras send 4096x3072."""

_RVL_SIZE = struct.Struct("<II")
_RVL_MAX_NIBBLES = 10  # 30 bits: more than a run over the largest image needs
_ZSTANDARD_MAGIC = b"\x28\xb5\x2f\xfd"
_ZLIB_OR_GZIP = zlib.MAX_WBITS + 32


def check_size(width: int, height: int) -> None:
    """Refuse an empty image, or one beyond the limit."""
    if not (0 < width <= MAX_SIDE and 0 < height <= MAX_SIDE):
        raise ValueError(f"the image is {width}x{height}; expected 1 to {MAX_SIDE} pixels a side")


def decode_file(data: np.ndarray, upright: bool = False) -> np.ndarray:
    """Decode the bytes of an image file at full bit depth, with colour in BGR(A) order.

    `upright` turns it as its EXIF tag says, and leaves alpha out.
    """
    format_, size = _read_header(data)
    check_size(*size)
    flags = cv2.IMREAD_ANYCOLOR | cv2.IMREAD_ANYDEPTH if upright else cv2.IMREAD_UNCHANGED
    image = cv2.imdecode(data, flags)
    if image is None:
        raise ValueError(
            f"the {format_} data is damaged or cut short, or of a kind that OpenCV does not read"
        )
    return image


def _read_header(data: np.ndarray) -> tuple[str | None, tuple[int, int]]:
    """Read a file's format and size, which OpenCV cannot do without decoding."""
    file = io.BytesIO(data.data)
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            if (start := file.read(8))[:4] in (b"II*\0", b"MM\0*"):  # Pillow opens no 64-bit TIFF
                tags = TiffImagePlugin.ImageFileDirectory_v2(start)
                file.seek(tags.next)
                tags.load(file)
                return "TIFF", (tags[TiffImagePlugin.IMAGEWIDTH], tags[TiffImagePlugin.IMAGELENGTH])
            image = Image.open(file)
            return image.format, image.size
    except Image.DecompressionBombError:
        raise ValueError(f"the image is larger than {MAX_SIDE} pixels a side") from None
    except (OSError, KeyError, struct.error):
        raise ValueError(f"its {data.size} bytes are not a PNG, JPEG or TIFF image") from None


def decompress(data: np.ndarray, most_bytes: int) -> bytes:
    """Unpack what image_transport calls zstd: gzip in its releases so far, or Zstandard."""
    if data[:4].tobytes() == _ZSTANDARD_MAGIC:
        import zstandard  # of the `bags` extra

        try:
            return zstandard.ZstdDecompressor().stream_reader(data.tobytes()).read(most_bytes)
        except zstandard.ZstdError as error:
            raise ValueError(f"the zstd image is damaged: {error}") from None
    try:
        return zlib.decompressobj(_ZLIB_OR_GZIP).decompress(data.data, most_bytes)
    except zlib.error as error:
        raise ValueError(f"the zstd image is damaged: {error}") from None


def decode_rvl(data: np.ndarray) -> np.ndarray:
    """Decode width, height and a run-length, variable-length stream (Wilson, 2017) to uint16."""
    if data.size < _RVL_SIZE.size:
        raise ValueError(f"the RVL data has {data.size} bytes, too few for its header")
    width, height = _RVL_SIZE.unpack_from(data.data)
    check_size(width, height)
    pixels = width * height
    # No valid stream spends more than three bytes on a pixel.
    values = _rvl_values(data[_RVL_SIZE.size : _RVL_SIZE.size + 3 * pixels + 16])
    starts, end = _rvl_runs(values, pixels)

    is_delta = np.ones(end, bool)
    is_delta[starts] = is_delta[starts + 1] = False
    zigzag = values[:end][is_delta]
    runs = np.stack([values[starts], values[starts + 1]], axis=1).ravel()
    is_reading = np.repeat(np.tile([False, True], len(starts)), runs)

    depth = np.zeros(pixels, np.uint16)
    depth[is_reading] = np.cumsum(((zigzag >> 1) ^ -(zigzag & 1)).astype(np.uint16), dtype="u2")
    return depth.reshape(height, width)


def _rvl_values(stream: np.ndarray) -> np.ndarray:
    """Decode all variable-length numbers at once: a nibble below 8 ends one."""
    octets = stream[: stream.size // 4 * 4].view("<u4").astype(">u4").view(np.uint8)
    nibbles = np.zeros(2 * octets.size + 1, np.uint8)  # the first is a stop for the walk below
    nibbles[1::2], nibbles[2::2] = octets >> 4, octets & 15
    ends = np.flatnonzero(nibbles < 8)[1:]
    values = nibbles[ends].astype(np.int32)
    # Walk back from each last nibble, which holds the highest bits.
    longer = np.flatnonzero(nibbles[ends - 1] >= 8)
    for back in range(1, _RVL_MAX_NIBBLES):
        at = ends[longer] - back
        values[longer] = (values[longer] << 3) | (nibbles[at] & 7)
        longer = longer[nibbles[at - 1] >= 8]
        if not longer.size:
            return values
    raise ValueError("the RVL data is damaged: it holds a number too long for any image")


def _rvl_runs(values: np.ndarray, pixels: int) -> tuple[np.ndarray, int]:
    """Find where each (zeros, readings) pair of counts stands, and where the stream ends."""
    counts, starts, at, size = values.data, [], 0, len(values)
    while pixels > 0 and at + 1 < size:
        starts.append(at)
        readings = counts[at + 1]
        pixels -= counts[at] + readings
        at += 2 + readings
    if pixels or at > size:
        raise ValueError("the RVL data is damaged or cut short: its runs do not fill the image")
    return np.array(starts), at
