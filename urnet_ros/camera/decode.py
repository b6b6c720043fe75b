"""Image and CompressedImage messages to arrays, whether rclpy or a bag reader made them.

A result may share memory with its message, and may be read-only: copy it before changing it.
"""

import re
import struct
from typing import Any, NamedTuple

import cv2
import numpy as np

from urnet_ros.camera.codecs import check_size, decode_file, decode_rvl, decompress


class _Encoding(NamedTuple):
    dtype: str
    channels: int
    to_rgb: int | None = None
    rows: float = 1  # stored rows for each image row: planar YUV appends its chroma


class _RawImage(NamedTuple):
    """The fields of an Image, in the order in which the zstd transport sends them."""

    height: int
    width: int
    is_bigendian: int
    step: int
    encoding: str
    data: Any


# OpenCV names a Bayer pattern by its second row and column, ROS by its first.
_BY_CHANNEL_ORDER = {
    "rgb": (3, None),
    "bgr": (3, cv2.COLOR_BGR2RGB),
    "rgba": (4, cv2.COLOR_RGBA2RGB),
    "bgra": (4, cv2.COLOR_BGRA2RGB),
    "bayer_rggb": (1, cv2.COLOR_BayerBG2RGB),
    "bayer_bggr": (1, cv2.COLOR_BayerRG2RGB),
    "bayer_gbrg": (1, cv2.COLOR_BayerGR2RGB),
    "bayer_grbg": (1, cv2.COLOR_BayerGB2RGB),
}
COLOR_ENCODINGS = {
    **{
        f"{order}{bits}": _Encoding(f"u{bits // 8}", channels, to_rgb)
        for bits in (8, 16)
        for order, (channels, to_rgb) in _BY_CHANNEL_ORDER.items()
    },
    "mono8": _Encoding("u1", 1, cv2.COLOR_GRAY2RGB),
    "mono16": _Encoding("u2", 1, cv2.COLOR_GRAY2RGB),
    "8uc1": _Encoding("u1", 1, cv2.COLOR_GRAY2RGB),
    "8uc3": _Encoding("u1", 3, cv2.COLOR_BGR2RGB),
    "8uc4": _Encoding("u1", 4, cv2.COLOR_BGRA2RGB),
    "yuv422": _Encoding("u1", 2, cv2.COLOR_YUV2RGB_UYVY),
    "uyvy": _Encoding("u1", 2, cv2.COLOR_YUV2RGB_UYVY),
    "yuv422_yuy2": _Encoding("u1", 2, cv2.COLOR_YUV2RGB_YUY2),
    "yuyv": _Encoding("u1", 2, cv2.COLOR_YUV2RGB_YUY2),
    "nv12": _Encoding("u1", 1, cv2.COLOR_YUV2RGB_NV12, 1.5),
    "nv21": _Encoding("u1", 1, cv2.COLOR_YUV2RGB_NV21, 1.5),
}
DEPTH_ENCODINGS = {
    "16uc1": _Encoding("u2", 1),
    "mono16": _Encoding("u2", 1),
    "32fc1": _Encoding("f4", 1),
    "64fc1": _Encoding("f8", 1),
}
LABEL_ENCODINGS = {
    "mono8": _Encoding("u1", 1),
    "8uc1": _Encoding("u1", 1),
    "mono16": _Encoding("u2", 1),
    "16uc1": _Encoding("u2", 1),
    "16sc1": _Encoding("i2", 1),
    "32sc1": _Encoding("i4", 1),
}

_EXPECTED_COLOR = "rgb8, bgr8, rgba8, bgra8, mono8, mono16, or a YUV or Bayer encoding"
_EXPECTED_DEPTH = "16UC1 (millimetres) or 32FC1 (metres)"
_FILE_TO_RGB = {1: cv2.COLOR_GRAY2RGB, 3: cv2.COLOR_BGR2RGB, 4: cv2.COLOR_BGRA2RGB}
_DEPTH_HEADER = struct.Struct("<iff")
_ZSTD_HEADER = struct.Struct("<IIBII")  # height, width, is_bigendian, step, the encoding's length
_MAX_PIXEL_BYTES = 16  # with row padding
_VIDEO_CODECS = re.compile(r"h\.?26[45]|hevc|av1|vp[89]|theora|ffmpeg")
_WHITE_PERCENTILE = 99.5  # Reflections in infrared are far brighter than the scene.
REPUBLISH = "Use the raw topic, or make one with `ros2 run image_transport republish`"


def is_compressed(msg: Any) -> bool:
    """Tell a CompressedImage from an Image."""
    return hasattr(msg, "format")


def encoding_of(msg: Any) -> str:
    """Give the camera's encoding in lower case; of a compressed image, that before compression."""
    if _is_zstd(msg):
        return _zstd_fields(msg).encoding.strip().lower()
    return (msg.format.partition(";")[0] if is_compressed(msg) else msg.encoding).strip().lower()


def decode_color(msg: Any) -> np.ndarray:
    """Decode a colour message to uint8 HxWx3 in RGB order."""
    msg = _unpacked(msg)
    if is_compressed(msg):
        return _compressed_color(msg)
    encoding = _lookup(msg, COLOR_ENCODINGS, "colour", _EXPECTED_COLOR)
    return _to_rgb(_raw(msg, encoding), encoding.to_rgb)


def decode_depth(msg: Any) -> np.ndarray:
    """Decode a depth message to HxW: uint16 millimetres or float32 metres, holes as they came."""
    msg = _unpacked(msg)
    if is_compressed(msg):
        return _compressed_depth(msg)
    depth = _raw(msg, _lookup(msg, DEPTH_ENCODINGS, "depth", _EXPECTED_DEPTH))
    return depth.astype(np.float32) if depth.dtype == np.float64 else depth


def decode_labels(msg: Any) -> np.ndarray:
    """Decode an image of class ids to HxW integers."""
    msg = _unpacked(msg)
    if not is_compressed(msg):
        return _raw(msg, _lookup(msg, LABEL_ENCODINGS, "label", "class ids as mono8 or mono16"))
    labels = decode_file(_bytes(msg))
    if labels.ndim != 2 or _is_jpeg(msg):
        raise ValueError(f"labels have the format '{msg.format}'; expected a one-channel PNG")
    return labels


def file_to_rgb(image: np.ndarray) -> np.ndarray:
    """Turn what `decode_file` gave into uint8 RGB."""
    channels = image.shape[2] if image.ndim == 3 else 1
    if image.dtype not in (np.uint8, np.uint16) or channels not in _FILE_TO_RGB:
        raise ValueError(
            f"the colour image has {channels} channel(s) of {image.dtype}; expected 8 or 16 bits. "
            "Are colour and depth swapped?"
        )
    return _to_rgb(image, _FILE_TO_RGB[channels])


def _is_zstd(msg: Any) -> bool:
    return is_compressed(msg) and msg.format.strip().lower() == "zstd"


def _zstd_fields(msg: Any) -> _RawImage:
    """Read the header of image_transport's zstd; the data is still compressed."""
    data = _bytes(msg)
    if data.size < _ZSTD_HEADER.size:
        raise ValueError(f"the zstd image has {data.size} bytes, too few for its header")
    height, width, is_bigendian, step, length = _ZSTD_HEADER.unpack_from(data.data)
    encoding, pixels = np.split(data[_ZSTD_HEADER.size :], [length])
    name = encoding[:64].tobytes().decode("ascii", "replace")
    return _RawImage(height, width, is_bigendian, step, name, pixels)


def _unpacked(msg: Any) -> Any:
    """Give a zstd message as the raw image that it holds, and refuse video."""
    if is_compressed(msg) and (codec := _VIDEO_CODECS.search(msg.format.lower())):
        raise ValueError(f"the image is compressed as {codec[0]}, which is not read. {REPUBLISH}")
    if not _is_zstd(msg):
        return msg
    image = _zstd_fields(msg)
    check_size(image.width, image.height)
    step = min(image.step, _MAX_PIXEL_BYTES * image.width)
    return image._replace(data=decompress(image.data, 2 * image.height * step + 1))


def _lookup(msg: Any, table: dict[str, _Encoding], kind: str, expected: str) -> _Encoding:
    if encoding_of(msg) not in table:
        raise ValueError(f"the {kind} image has the encoding '{msg.encoding}'; expected {expected}")
    return table[encoding_of(msg)]


def _bytes(msg: Any) -> np.ndarray:
    return np.frombuffer(msg.data, np.uint8)


def _is_jpeg(msg: Any) -> bool:
    return _bytes(msg)[:2].tobytes() == b"\xff\xd8"


def _raw(msg: Any, encoding: _Encoding) -> np.ndarray:
    """View a raw image's pixels; only row padding or a foreign byte order costs a copy."""
    check_size(msg.width, msg.height)
    dtype = np.dtype(encoding.dtype)
    data, rows = _bytes(msg), int(msg.height * encoding.rows)
    row_bytes = msg.width * encoding.channels * dtype.itemsize
    if msg.step < row_bytes or data.size != rows * msg.step:
        raise ValueError(
            f"the {msg.width}x{msg.height} {msg.encoding} image has step {msg.step} and "
            f"{data.size} bytes; expected a step of at least {row_bytes} and {rows} times as many"
        )
    packed = np.ascontiguousarray(data.reshape(rows, msg.step)[:, :row_bytes])
    pixels = packed.view(dtype.newbyteorder(">" if msg.is_bigendian else "<"))
    pixels = np.require(pixels, dtype, "A")
    return pixels.reshape(rows, msg.width, -1) if encoding.channels > 1 else pixels


def _to_rgb(image: np.ndarray, conversion: int | None) -> np.ndarray:
    if image.dtype == np.uint16:
        image = _to_8_bits(image, is_grey=conversion == cv2.COLOR_GRAY2RGB)
    if conversion is None:
        return image
    try:
        return cv2.cvtColor(image, conversion)
    except cv2.error:
        width = image.shape[1]
        raise ValueError(f"the YUV or Bayer image ({width} wide) needs even sides") from None


def _to_8_bits(image: np.ndarray, is_grey: bool) -> np.ndarray:
    """Sensors put 10, 12 or 14 bits in 16, and no encoding says so. Infrared has no white."""
    if is_grey:
        white = max(float(np.percentile(image[::4, ::4], _WHITE_PERCENTILE)), 255)
        return cv2.convertScaleAbs(image, alpha=255 / white)
    top = int((image[..., :3] if image.ndim == 3 else image).max())
    bits = next(bits for bits in (8, 10, 12, 14, 16) if top < 1 << bits)
    return (image >> (bits - 8)).astype(np.uint8)


def _compressed_color(msg: Any) -> np.ndarray:
    source, stored = encoding_of(msg), msg.format.partition(";")[2].lower()
    if "compresseddepth" in stored or source in DEPTH_ENCODINGS.keys() - COLOR_ENCODINGS:
        raise ValueError(f"the colour image has the format '{msg.format}', which is depth")
    image = decode_file(_bytes(msg))
    is_mosaic = source.startswith("bayer") and image.ndim == 2 and "mono" not in stored
    if is_mosaic and source in COLOR_ENCODINGS:
        return _to_rgb(image, COLOR_ENCODINGS[source].to_rgb)
    if image.ndim == 2 and image.dtype != np.uint8 and source != "mono16":
        raise ValueError(f"the colour image is grey {image.dtype}. Are colour and depth swapped?")
    return file_to_rgb(image)


def _compressed_depth(msg: Any) -> np.ndarray:
    data, stored = _bytes(msg), msg.format.partition(";")[2].lower()
    if "compresseddepth" not in stored:
        if _is_jpeg(msg):
            raise ValueError(
                f"depth has the format '{msg.format}': JPEG cuts it to 8 bits. "
                "Use the raw or the compressedDepth topic"
            )
        return _checked_depth(decode_file(data), msg.format)
    if data.size <= _DEPTH_HEADER.size:
        raise ValueError(f"the compressedDepth image has {data.size} bytes and no pixels")
    decode = decode_rvl if "rvl" in stored else decode_file
    depth = _checked_depth(decode(data[_DEPTH_HEADER.size :]), msg.format)
    if encoding_of(msg) != "32fc1":
        return depth
    _, a, b = _DEPTH_HEADER.unpack_from(data.data)
    with np.errstate(all="ignore"):
        metres = np.float32(a) / (depth.astype(np.float32) - np.float32(b))
    metres[depth == 0] = np.nan
    return metres


def _checked_depth(depth: np.ndarray, format_: str) -> np.ndarray:
    if depth.ndim != 2 or depth.dtype not in (np.uint16, np.float32):
        raise ValueError(
            f"depth has the format '{format_}' and decodes to {depth.dtype} of shape "
            f"{depth.shape}; expected {_EXPECTED_DEPTH}"
        )
    return depth
