"""Misbehaving cameras, for the quick tests and for the full measurements alike."""

import array
import random
import time

from rig import color, depth

from urnet_ros.camera.pairing import SECOND, stamp_of

PERIOD = SECOND // 30
ENCODINGS = [
    "",
    "rgb8",
    "bgra8",
    "mono8",
    "16UC1",
    "32FC1",
    "yuv422",
    "nv12",
    "bayer_rggb8",
    "%s\n{é",
]
CODECS = ["", "jpeg compressed bgr8", "compressedDepth png", "compressedDepth rvl"]
NUMBERS = [0, 1, 3, 47, 63, 65, 8193, 2**31, 2**32 - 1]


def malformed_file(message, rng):
    """Cut a compressed image short, or overwrite some of its bytes; maybe misname it too."""
    data = message.data
    if rng.random() < 0.5:
        del data[rng.randrange(len(data) // 2) :]
    else:
        for _ in range(rng.randint(1, 20)):
            data[rng.randrange(len(data))] ^= rng.randrange(1, 256)
    if rng.random() < 0.3:
        message.format = f"{rng.choice(ENCODINGS)}; {rng.choice(CODECS)}"
    return message


def malformed_image(message, rng):
    """Damage one to three fields of an image."""
    damages = {
        "encoding": lambda: rng.choice(ENCODINGS),
        "width": lambda: rng.choice(NUMBERS),
        "height": lambda: rng.choice(NUMBERS),
        "step": lambda: rng.choice(NUMBERS),
        "is_bigendian": lambda: rng.randrange(1, 256),
        "data": lambda: array.array("B", rng.randbytes(rng.choice([0, 1, len(message.data) - 1]))),
    }
    first = rng.choice(["width", "height", "step", "data", "encoding"])
    for name in {first: None, **dict.fromkeys(rng.sample(sorted(damages), rng.randrange(3)))}:
        setattr(message, name, "no encoding" if name == first == "encoding" else damages[name]())
    if rng.random() < 0.1:
        message.header.stamp.sec = rng.choice([0, -1, 2**31 - 1, -(2**31)])
        message.header.stamp.nanosec = rng.choice(NUMBERS)
    return message


def warm(rig, *outputs):
    """Send frames until every listener has heard one, so that none is still being matched."""
    for received in outputs:
        received.clear()
    rig.until(lambda: all(outputs), rig.stream())
    # Nothing is under way any more once a last frame has come back.
    stamp = time.time_ns() + 3600 * SECOND
    rig.send(color(0, stamp), depth(0, stamp))
    rig.until(lambda: all(stamp_of(received[-1]) == stamp for received in outputs))


def restart_camera(rig):
    for publisher in rig.publishers.values():
        rig.node.destroy_publisher(publisher)
    rig.camera()


def labelled(rig, received, number, stamp, size=(48, 64)):
    """Send one good pair, once, and wait for its output."""
    rig.send(color(number, stamp, size), depth(number, stamp, size))
    return rig.until(lambda: [m for m in received[-5:] if stamp_of(m) == stamp])[0]


def send_malformed(rig, count, seed=0):
    """Send `count` bad messages; after every few, a good pair must be labelled. Count those."""
    rng, labels, good, sent = random.Random(seed), rig.listen("labels"), 0, 0
    rig.camera()
    warm(rig, labels)
    stamp = 1000 * SECOND
    while sent < count:
        for _ in range(min(rng.randint(1, 4), count - sent)):
            stamp, sent = stamp + PERIOD, sent + 1
            pair, bad = rig.encoded(color(0, stamp), depth(0, stamp)), rng.randrange(2)
            pair[bad] = (malformed_file if rig.compresses else malformed_image)(pair[bad], rng)
            rig.send(*pair)
        stamp, good = stamp + PERIOD, good + 1
        labelled(rig, labels, good, stamp)
    return good


def disturbances():
    """Give, by name, the (colour, depth) frame numbers that a camera sends; None is a lost one."""

    def both(numbers):
        return [(n, n) for n in numbers]

    return {
        "bag loops": 2 * [(n, n if n < 50 else None) for n in range(60)],
        "depth stalls": both(range(5)) + [(n, None) for n in range(5, 45)] + both(range(45, 50)),
        "colour stalls": both(range(5)) + [(None, n) for n in range(5, 45)] + both(range(45, 50)),
        "clock jumps ahead": both(range(5)) + [(5, None)] + both(range(10**6, 10**6 + 5)),
        "clock jumps back": both(range(100, 105)) + [(None, 105)] + both(range(5)),
        "every third lost": [(n if n % 3 else None, n if n % 4 else None) for n in range(24)],
    }


def play(rig, labels, confidences, frames):
    """Send frames; each whole pair must come back, and be made of its own two halves."""
    pairs = 0
    for numbers in frames:
        stamps = [None if n is None else 2000 * SECOND + n * PERIOD for n in numbers]
        labels.clear()
        confidences.clear()
        rig.send(
            *(s and make(n, s) for make, n, s in zip((color, depth), numbers, stamps, strict=True))
        )
        if None in numbers:
            rig.spin(0.005)
            continue
        rig.until(lambda: labels and confidences)
        assert [stamp_of(m) for m in labels + confidences] == stamps
        assert labels[0].data[0] == confidences[0].data[0] == numbers[0] % 256
        pairs += 1
    return pairs
