"""Simulates the colour and depth noise of a robot's camera."""

from torch import Tensor
from torch.nn import functional as F

from urnet_ros.training.augment.batch_random import BatchRandom
from urnet_ros.training.augment.grids import pixel_centres
from urnet_ros.training.recipe import Augment


def color_jitter(rgb: Tensor, strength: float, random: BatchRandom) -> Tensor:
    """Change sharpness, saturation, contrast, exposure and white balance, and add noise."""
    blurred = F.avg_pool2d(rgb, 3, stride=1, padding=1, count_include_pad=False)
    rgb = rgb.lerp(blurred, random.symmetric(strength))
    rgb = rgb.lerp(rgb.mean(1, keepdim=True), random.symmetric(0.5 * strength))
    rgb = rgb.lerp(rgb.mean((1, 2, 3), keepdim=True), random.symmetric(0.35 * strength))
    gain = (random.uniform(-0.6, 0.3) + random.symmetric(0.12, (3, 1, 1))).mul(strength).exp()
    noise = random.uniform(-4, 7).relu() * strength * random.normal(rgb.shape[1:])
    return noise.addcmul_(rgb, gain).clamp_(0, 255)


def darken(rgb: Tensor, random: BatchRandom) -> Tensor:
    """A room with its lights off: black, or the sensor's noise over a trace of the scene."""
    noise = random.uniform(-3, 5).relu() * random.normal(rgb.shape[1:])
    return noise.addcmul_(rgb, random.uniform(-0.08, 0.08).relu()).clamp_(0, 255).round_()


def degrade_depth(depth: Tensor, settings: Augment, random: BatchRandom) -> Tensor:
    """Add a depth camera's artefacts to normalised log depth, whose holes are 0."""
    valid = (depth != 0) & ~random.bernoulli(settings.no_depth)
    if settings.holes:
        valid &= ~(_holes(depth, random) & random.bernoulli(settings.holes))
    if strength := settings.depth_noise:
        ripple = random.smooth_noise(48, depth.shape[2:]) * random.uniform(-0.02, 0.03).relu()
        depth = depth + strength * (random.symmetric(0.3) + ripple)
        step = strength * random.uniform(-0.01, 0.025).clamp(min=1e-4)
        depth = ((depth / step).floor() + 0.5) * step
    return depth * valid


def _holes(depth: Tensor, random: BatchRandom) -> Tensor:
    """A hole mask: patches, edge shadows, both range limits, and margins outside depth's view."""
    size = depth.shape[2:]
    speckle = random.smooth_noise(56, size)
    patches = random.smooth_noise(7, size) + 0.5 * random.smooth_noise(20, size) + 0.3 * speckle
    jump = F.max_pool2d(depth, (3, 7), stride=1, padding=(1, 3)) - depth
    # The near limit stays below the mean depth, so that the farther part of the scene remains.
    mean = depth.sum((2, 3), keepdim=True) / (depth != 0).sum((2, 3), keepdim=True).clamp(min=1)
    near_limit = random.uniform(-4, -1).minimum(mean - 0.1)  # 0.2 to 1.3 m; a Kinect's is 0.8
    # On a near floor at a grazing angle, specks appear and then merge.
    specks = random.smooth_noise(112, size).lerp(speckle, random.uniform(0, 1)) + 0.3 * patches
    too_near = (random.uniform(-4.5, -1.5).minimum(mean) - depth) * random.uniform(0.2, 1)
    y, x = pixel_centres(size[0], depth.device)[:, None], pixel_centres(size[1], depth.device)
    border = (y.abs() > random.uniform(0.8, 1)) | (x.abs() > random.uniform(0.8, 1))
    return (
        (patches > random.uniform(0.25, 1.2))
        | (jump + 0.06 * speckle > random.uniform(0.1, 0.5))
        | (depth + 0.1 * speckle > random.uniform(0.8, 4))
        | (specks + too_near > 0.8)
        | (specks > random.uniform(-0.1, 3))  # Stereo without a projector is sparse all over.
        | (depth < near_limit)
        | (x + 0.02 * speckle < random.uniform(-1.16, -0.8))  # A stereo camera's left strip
        | (border & random.bernoulli(0.3))
    )
