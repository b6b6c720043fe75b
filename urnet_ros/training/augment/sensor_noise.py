"""Makes clean images look as a robot's camera gives them."""

from torch import Tensor
from torch.nn import functional as F

from urnet_ros.training.augment.batch_random import BatchRandom
from urnet_ros.training.augment.grids import centres
from urnet_ros.training.recipe import Augment


def vary_color(rgb: Tensor, strength: float, random: BatchRandom) -> Tensor:
    """Change sharpness, saturation, contrast, exposure and white balance, and add noise."""
    blurred = F.avg_pool2d(rgb, 3, stride=1, padding=1, count_include_pad=False)
    rgb = rgb.lerp(blurred, random.around(strength))
    rgb = rgb.lerp(rgb.mean(1, keepdim=True), random.around(0.5 * strength))
    rgb = rgb.lerp(rgb.mean((1, 2, 3), keepdim=True), random.around(0.35 * strength))
    gain = (random.between(-0.6, 0.3) + random.around(0.12, (3, 1, 1))).mul(strength).exp()
    noise = random.between(-4, 7).relu() * strength * random.grain(rgb.shape[1:])
    return noise.addcmul_(rgb, gain).clamp_(0, 255)


def degrade_depth(depth: Tensor, settings: Augment, random: BatchRandom) -> Tensor:
    """Add a depth camera's faults to normalised log depth, whose holes are 0."""
    keep = (depth != 0) & ~random.chance(settings.no_depth)
    if settings.holes:
        keep &= ~(_holes(depth, random) & random.chance(settings.holes))
    if strength := settings.depth_noise:
        ripple = random.field(48, depth.shape[2:]) * random.between(-0.02, 0.03).relu()
        depth = depth + strength * (random.around(0.3) + ripple)
        step = strength * random.between(-0.01, 0.025).clamp(min=1e-4)
        depth = ((depth / step).floor() + 0.5) * step
    return depth * keep


def _holes(depth: Tensor, random: BatchRandom) -> Tensor:
    """Patches, shadows at edges, both limits of range, and margins that only colour sees."""
    size = depth.shape[2:]
    speckle = random.field(56, size)
    patches = random.field(7, size) + 0.5 * random.field(20, size) + 0.3 * speckle
    jump = F.max_pool2d(depth, (3, 7), stride=1, padding=(1, 3)) - depth
    # The camera did see this scene, so its near limit leaves at least the farther part.
    middle = depth.sum((2, 3), keepdim=True) / (depth != 0).sum((2, 3), keepdim=True).clamp(min=1)
    near_limit = random.between(-4, -1).minimum(middle - 0.1)  # 0.2 to 1.3 m; a Kinect's is 0.8
    # On a near floor seen edge-on, specks appear and then merge.
    specks = random.field(112, size).lerp(speckle, random.between(0, 1)) + 0.3 * patches
    too_near = (random.between(-4.5, -1.5).minimum(middle) - depth) * random.between(0.2, 1)
    down, across = centres(size[0], depth.device)[:, None], centres(size[1], depth.device)
    framed = (down.abs() > random.between(0.8, 1)) | (across.abs() > random.between(0.8, 1))
    return (
        (patches > random.between(0.25, 1.2))
        | (jump + 0.06 * speckle > random.between(0.1, 0.5))
        | (depth + 0.1 * speckle > random.between(0.8, 4))
        | (specks + too_near > 0.8)
        | (specks > random.between(-0.1, 3))  # Stereo without a projector is sparse all over.
        | (depth < near_limit)
        | (across + 0.02 * speckle < random.between(-1.16, -0.8))  # A stereo camera's left strip
        | (framed & random.chance(0.3))
    )
