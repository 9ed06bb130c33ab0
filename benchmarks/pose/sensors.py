"""What depth cameras do to a true depth image."""

import cv2
import numpy as np

from labhand.geometry.arrays import Depth, Floats, Mask
from labhand.geometry.camera import Intrinsics

DISPARITY_AT_ONE_METRE = 42.0


def industrial(depth: Depth, camera: Intrinsics, parts: Mask, random: np.random.Generator) -> Depth:
    """0.3 to 1.5 mm of noise, part of it smooth; nothing at grazing angles, and half the pixels at edges lost."""
    slope = _slope(depth, camera)
    lost = (slope > 5) & (random.random(depth.shape) < np.where(slope > 12, 0.5, 0.9))
    noise = 0.9e-3 * random.standard_normal(depth.shape) + 0.45e-3 * _smooth_noise(depth.shape, 2, random)
    noise *= random.uniform(0.3, 1.5)
    return np.where(lost | (depth == 0), 0, depth + noise).astype(np.float32)


def stereo(depth: Depth, camera: Intrinsics, parts: Mask, random: np.random.Generator) -> Depth:
    """Ragged, swollen or shrunken, blurred edges; shadows and dark patches;
    smooth noise and steps that grow with the square of distance; warp.

    Each frame draws its own amounts, from a sharp active-stereo camera to a soft structured-light one.
    """
    softness = random.uniform(0.25, 1.4)
    rows, columns = np.indices(depth.shape, np.float32)
    far = np.where(depth > 0, depth, 20).astype(np.float32)
    resized = (cv2.erode, cv2.erode, cv2.dilate)[random.integers(3)](
        far, np.ones((3, 3)), iterations=random.choice([0, 1, 1 + (softness > 0.8)])
    )
    swollen = np.where(np.abs(resized - far) > random.uniform(3, 10) * far / camera.fx, resized, far)
    shift = [softness * _smooth_noise(depth.shape, 2.5, random) for _ in range(2)]
    seen = cv2.remap(swollen, columns + shift[0], rows + shift[1], cv2.INTER_NEAREST, borderMode=cv2.BORDER_REPLICATE)
    disparity = np.float32(DISPARITY_AT_ONE_METRE) / seen
    in_other_eye = columns - disparity
    shadow = in_other_eye > np.minimum.accumulate(in_other_eye[:, ::-1], axis=1)[:, ::-1] + 1.5
    disparity = cv2.bilateralFilter(cv2.medianBlur(disparity, 5), -1, 1.3 * softness, 2.2 * softness * camera.fx / 600)
    steep = _slope(DISPARITY_AT_ONE_METRE / disparity, camera) * np.exp(0.6 * _smooth_noise(depth.shape, 3, random))
    lost = shadow | (seen > 10) | (steep > random.uniform(6, 14))
    lost |= parts & (_smooth_noise(depth.shape, 9, random) > random.uniform(1.0, 3.5))
    disparity += random.uniform(0.02, 0.08) * _smooth_noise(depth.shape, random.uniform(1, 3), random)
    disparity += random.uniform(0.01, 0.04) * _smooth_noise(depth.shape, 14, random)
    disparity += parts * random.uniform(0, 0.08) * _smooth_noise(depth.shape, 8, random)
    bow = random.normal(0, random.uniform(0, 0.12), (4, 5)).astype(np.float32)
    disparity += cv2.resize(bow, depth.shape[::-1], interpolation=cv2.INTER_CUBIC)
    disparity *= random.normal(1, 0.01)
    steps = random.choice([8, 16, 32])
    measured = DISPARITY_AT_ONE_METRE / np.maximum(np.round(disparity * steps) / steps, 0.1)
    return np.where(lost, 0, np.round(measured, 3)).astype(np.float32)


def shiny(depth: Depth, camera: Intrinsics, parts: Mask, random: np.random.Generator) -> Depth:
    """As `industrial`, but glare takes a quarter of the parts' pixels and reflections push others back."""
    measured = industrial(depth, camera, parts, random)
    glare = _smooth_noise(depth.shape, 4, random)
    measured[parts & (measured > 0) & (glare < -1.9)] += 0.008
    return np.where(parts & (glare > 0.67), 0, measured)


SENSORS = {sensor.__name__: sensor for sensor in (industrial, stereo, shiny)}


def _slope(depth: Depth, camera: Intrinsics) -> Floats:
    return np.hypot(*np.gradient(depth)) * camera.fx / np.maximum(depth, 1e-3)


def _smooth_noise(shape: tuple[int, ...], pixels: float, random: np.random.Generator) -> Floats:
    noise = cv2.GaussianBlur(random.standard_normal(shape, np.float32), (0, 0), pixels)
    return noise / noise.std()
