"""The joint drives that labhand gives its robots in Gazebo and Isaac Sim: a spring and a damper on each joint."""

from dataclasses import dataclass

from labhand.cell.model import ArmModel, CellModel


@dataclass(frozen=True)
class Drive:
    stiffness: float
    damping: float
    rotor: float
    """The inertia, or for a sliding joint the mass, that motor and gears add."""


# Soft enough for admittance to stay stable against rigid contact, although each set point comes a few steps late.
_SHOULDER, _WRIST = Drive(5000.0, 90.0, 0.2), Drive(1200.0, 16.0, 0.05)
_SLIDER, _KNUCKLE = Drive(20000.0, 100.0, 0.25), Drive(100.0, 0.6, 0.002)


def drives(model: CellModel) -> dict[str, Drive]:
    """Each joint of a gripper has its own, since Gazebo's default physics has no mimic joints."""
    of_arms = {name for arm in model.arms.values() for name in arm.joints}
    return {
        name: (_SHOULDER if joint.limits["effort"] > 50 else _WRIST)
        if name in of_arms
        else (_SLIDER if joint.sliding else _KNUCKLE)
        for name, joint in model.joints.items()
    }


def pushing_joints(model: CellModel, arm: ArmModel) -> list[str]:
    """The first joint of each finger, which presses. The rest of a linkage keeps the pads parallel."""
    return [model.joints_above(f"{arm.name}_{side}_pad")[len(arm.joints)].name for side in ("left", "right")]
