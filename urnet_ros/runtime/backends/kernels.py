"""Triton kernels for URNet's blocks and for upsampling labels.

Maps are NxHxWx2xC: both streams side by side, channels last. Sizes are run-time arguments, so
one compilation serves every stage and model. Widths are passed as `octets` (channels / 8), which
tells the compiler that it may vectorise loads by eight.
"""

# Triton reads annotations as kernel types, so plain arguments have none.
# mypy: disable-error-code="no-untyped-def"

import triton
import triton.language as tl


@triton.jit(do_not_specialize=["height", "width", "rows", "columns", "octets"])
def depthwise(
    x, weight, bias, out, sums, height, width, rows, columns, octets,
    KERNEL: tl.constexpr, STRIDE: tl.constexpr, PIXELS: tl.constexpr, CHANNELS: tl.constexpr,
):  # fmt: skip
    """A depthwise convolution; `sums` gets each pixel's sum over this program's channels."""
    channels, plane = octets * 8, tl.program_id(2)
    frame, stream = (plane // 2).to(tl.int64), plane % 2
    pixel = tl.program_id(0) * PIXELS + tl.arange(0, PIXELS)
    channel = tl.program_id(1) * CHANNELS + tl.arange(0, CHANNELS)
    used, inside = (channel < channels)[None, :], pixel < rows * columns
    channel = (channel + stream * channels)[None, :]
    top, left = pixel // columns * STRIDE - KERNEL // 2, pixel % columns * STRIDE - KERNEL // 2
    x += frame * height * width * 2 * channels
    total = tl.zeros((PIXELS, CHANNELS), tl.float32) + tl.load(bias + channel, used, 0)
    for dy in range(KERNEL):
        row = top + dy
        for dx in tl.static_range(KERNEL):
            column = left + dx
            valid = inside & (row >= 0) & (row < height) & (column >= 0) & (column < width)
            offset = (row * width + column)[:, None] * 2 * channels + channel
            value = tl.load(x + offset, valid[:, None] & used, 0)
            tap = tl.load(weight + (dy * KERNEL + dx) * 2 * channels + channel, used, 0)
            total += value.to(tl.float32) * tap.to(tl.float32)
    out += frame * rows * columns * 2 * channels
    tl.store(out + pixel[:, None] * 2 * channels + channel, total, inside[:, None] & used)
    sums += (plane * tl.num_programs(1) + tl.program_id(1)) * rows * columns
    tl.store(sums + pixel, tl.sum(total, 1), inside)


@triton.jit(do_not_specialize=["height", "width", "octets", "parts"])
def gate(
    x, sums, weight, bias, pooled, height, width, octets, parts,
    PARTS: tl.constexpr, PIXELS: tl.constexpr, CHANNELS: tl.constexpr,
):  # fmt: skip
    """Scale each stream by the other's gate, in place; `pooled` gets partial sums of its mean."""
    channels, plane, area = octets * 8, tl.program_id(2), height * width
    frame, stream = (plane // 2).to(tl.int64), plane % 2
    pixel = tl.program_id(0) * PIXELS + tl.arange(0, PIXELS)
    channel = tl.program_id(1) * CHANNELS + tl.arange(0, CHANNELS)
    used = (pixel < area)[:, None] & (channel < channels)[None, :]
    x += (frame * area + pixel[:, None]) * 2 * channels + stream * channels + channel[None, :]
    value = tl.load(x, used, 0).to(tl.float32)
    part = tl.arange(0, PARTS)[None, :]
    sums += ((plane ^ 1) * parts + part) * area
    total = tl.zeros((PIXELS, PARTS), tl.float32)
    for tap in tl.static_range(9):
        row, column = pixel // width + (tap // 3 - 1), pixel % width + (tap % 3 - 1)
        valid = (row >= 0) & (row < height) & (column >= 0) & (column < width)
        cell = tl.load(sums + (row * width + column)[:, None], valid[:, None] & (part < parts), 0)
        total += cell * tl.load(weight + (1 - stream) * 9 + tap).to(tl.float32)
    logit = tl.sum(total, 1) / channels + tl.load(bias + 1 - stream).to(tl.float32)
    value *= 1 + tl.sigmoid(logit)[:, None]
    tl.store(x, value, used)
    pooled += (plane * tl.num_programs(0) + tl.program_id(0)) * channels
    tl.store(pooled + channel, tl.sum(value, 0) / area, channel < channels)


@triton.jit(do_not_specialize=["parts", "inputs", "outputs"])
def dense(
    x, weight, bias, out, parts, inputs, outputs,
    SIGMOID: tl.constexpr, PARTS: tl.constexpr, INPUTS: tl.constexpr, OUTPUTS: tl.constexpr,
):  # fmt: skip
    """One layer of squeeze-and-excitation, on a vector given as partial sums."""
    plane = tl.program_id(1)
    output = tl.program_id(0) * OUTPUTS + tl.arange(0, OUTPUTS)
    source = tl.arange(0, INPUTS)[None, :]
    unit, used = plane % 2 * outputs + output, output < outputs
    matrix = tl.load(weight + unit[:, None] * inputs + source, used[:, None] & (source < inputs), 0)
    total = tl.load(bias + unit, used, 0).to(tl.float32)
    partial = tl.zeros((PARTS, INPUTS), tl.float32)
    for first in range(0, parts, PARTS):
        part = first + tl.arange(0, PARTS)[:, None]
        valid = (part < parts) & (source < inputs)
        partial += tl.load(x + (plane * parts + part) * inputs + source, valid, 0)
    total += tl.sum(matrix.to(tl.float32) * tl.sum(partial, 0)[None, :], 1)
    total = tl.sigmoid(total) if SIGMOID else tl.maximum(total, 0)
    tl.store(out + plane * outputs + output, total, used)


@triton.jit(do_not_specialize=["area", "groups", "input_octets", "output_octets"])
def pointwise(
    x, weight, bias, scale, residual, out, area, groups, input_octets, output_octets,
    RELU: tl.constexpr, PIXELS: tl.constexpr, INPUTS: tl.constexpr, OUTPUTS: tl.constexpr,
):  # fmt: skip
    """A grouped 1x1 convolution; it may scale its input channels first and add a residual."""
    inputs, outputs = input_octets * 8, output_octets * 8
    frame, group = (tl.program_id(2) // groups).to(tl.int64), tl.program_id(2) % groups
    pixel = tl.program_id(0) * PIXELS + tl.arange(0, PIXELS)[:, None]
    output = tl.program_id(1) * OUTPUTS + tl.arange(0, OUTPUTS)[None, :]
    vector = (frame * area + pixel) * groups + group
    unit = group * outputs + output
    total = tl.zeros((PIXELS, OUTPUTS), tl.float32)
    for step in range(tl.cdiv(inputs, INPUTS)):
        source = step * INPUTS + tl.arange(0, INPUTS)
        valid = source < inputs
        value = tl.load(x + vector * inputs + source[None, :], (pixel < area) & valid[None, :], 0)
        if scale is not None:
            value *= tl.load(scale + frame * inputs + source[None, :], valid[None, :], 0)
        mask = (output < outputs) & valid[:, None]
        total = tl.dot(value, tl.load(weight + unit * inputs + source[:, None], mask, 0), total)
    total += tl.load(bias + unit, output < outputs, 0).to(tl.float32)
    if RELU:
        total = tl.maximum(total, 0)
    used = (pixel < area) & (output < outputs)
    if residual is not None:
        total += tl.load(residual + vector * outputs + output, used, 0).to(tl.float32)
    tl.store(out + vector * outputs + output, total, used)


@triton.jit
def _neighbours(position, size):
    """The two samples around a position, and the second one's weight."""
    position = tl.maximum(position - 0.5, 0.0)
    first = tl.minimum(position.to(tl.int32), size - 1)
    return first, tl.minimum(first + 1, size - 1), position - first


@triton.jit
def _bilinear(x, stride, mask, top, bottom, dy, left, right, dx):
    upper = tl.load(x + (top + left) * stride, mask, 0).to(tl.float32)
    upper += dx * (tl.load(x + (top + right) * stride, mask, 0).to(tl.float32) - upper)
    lower = tl.load(x + (bottom + left) * stride, mask, 0).to(tl.float32)
    lower += dx * (tl.load(x + (bottom + right) * stride, mask, 0).to(tl.float32) - lower)
    return upper + dy * (lower - upper)


@triton.jit(do_not_specialize=["rows", "columns", "height", "width"])
def upsample(
    logits, confidence, out, rows, columns, height, width, top, left, row_step, column_step,
    CLASSES: tl.constexpr, PADDED: tl.constexpr, PIXELS: tl.constexpr,
):  # fmt: skip
    """Labels, then confidence, at the frame's size; the upsampled logits stay in registers."""
    pixel = tl.program_id(0) * PIXELS + tl.arange(0, PIXELS)[:, None]
    inside = pixel < height * width
    upper, lower, dy = _neighbours(top + (pixel // width + 0.5) * row_step, rows)
    first, second, dx = _neighbours(left + (pixel % width + 0.5) * column_step, columns)
    upper, lower = upper * columns, lower * columns
    label = tl.arange(0, PADDED)[None, :]
    is_class = label < CLASSES
    scores = _bilinear(logits + label, CLASSES, is_class, upper, lower, dy, first, second, dx)
    best = tl.argmax(tl.where(is_class, scores, -float("inf")), 1, keep_dims=True)
    tl.store(out + pixel, best, inside)
    conf = _bilinear(confidence, 1, inside, upper, lower, dy, first, second, dx)
    tl.store(out + height * width + pixel, (conf + 0.5).to(tl.int32), inside)
