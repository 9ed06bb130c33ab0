"""The likeliest reasons why a search found nothing."""

import numpy as np

from labhand.geometry.arrays import Depth, Mask
from labhand.geometry.camera import Intrinsics
from labhand.perception.pose.estimator import PoseEstimator
from labhand.perception.pose.inputs import checked_depth
from labhand.perception.pose.scene import NOISE_SPAN
from labhand.perception.pose.surfaces import depth_noise

FEWEST_PIXELS = 22
USUAL_METRES = (0.1, 3.0)
NEAR_MISS = 0.15


def why_nothing_was_found(
    estimator: PoseEstimator, depth: Depth, intrinsics: Intrinsics, mask: Mask | None, min_score: float
) -> list[str]:
    """Sentences for the user, the likeliest cause first."""
    depth = checked_depth(depth, intrinsics)
    searched = depth if mask is None else depth[mask]
    if not searched.any():
        return ["There is no depth where the search looked: check the mask or boxes, and the camera's range."]
    distance = float(np.median(searched[searched > 0]))
    hints = []
    if not USUAL_METRES[0] <= distance <= USUAL_METRES[1]:
        hints.append(f"The scene is {distance:.3g} m away, an unusual range: if that is wrong, set --depth-scale.")
    noise = depth_noise(depth, NOISE_SPAN)[0]
    for name, model in estimator.models.items():
        pixels = model.diameter * intrinsics.fx / distance
        size = f"{name} is {1000 * model.diameter:.3g} mm across, which is {pixels:.0f} pixels at {distance:.2f} m"
        if pixels < FEWEST_PIXELS:
            hints.append(f"{size}: too small to find. Check its unit (--mesh-unit) and --depth-scale, or move closer.")
        elif pixels > max(depth.shape):
            hints.append(
                f"{size}: larger than the image. Check its unit (--mesh-unit) and --depth-scale, or move back."
            )
        elif noise > 0.04 * model.diameter:
            hints.append(f"{size}, and depth noise of {1000 * noise:.1f} mm hides its shape: move closer.")
    if (missing := np.mean(searched == 0)) > 0.5:
        hints.append(f"{missing:.0%} of the pixels have no depth: the scene may be out of range, shiny or dark.")
    best = estimator.estimate(depth, intrinsics, mask=mask, min_score=NEAR_MISS)[:1] if not hints else []
    if best:
        hints.append(
            f"The best fit scored {best[0].score:.2f}, below {min_score:g}. The part may be mostly hidden, or differ "
            f"from its mesh; see it with --min-score {NEAR_MISS} and --picture."
        )
    sizes = ", ".join(f"{name} is {1000 * model.diameter:.3g} mm across" for name, model in estimator.models.items())
    return hints or [
        f"Nothing in view has this shape and size ({sizes}; the scene is {distance:.2f} m away). "
        "If the part is there, check those figures: --mesh-unit and --depth-scale set them."
    ]
