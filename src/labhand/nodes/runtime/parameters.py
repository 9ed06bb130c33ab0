"""A task's options as ROS parameters."""

import sys
from typing import Any, Literal, get_args, get_origin

from pydantic.fields import FieldInfo
from rcl_interfaces.msg import FloatingPointRange, IntegerRange, ParameterDescriptor
from rclpy.exceptions import InvalidParameterValueException

from labhand.errors import InputError


def declare(node: Any, name: str, field: FieldInfo) -> Any:
    """Any type is let in, so that the options can name what is wrong with it, or take `1` for `1.0`."""
    descriptor = ParameterDescriptor(description=field.description or "", read_only=True, dynamic_typing=True)
    bounds = {key: getattr(rule, key) for rule in field.metadata for key in ("ge", "gt", "le") if hasattr(rule, key)}
    low, high = bounds.get("ge", bounds.get("gt", -sys.maxsize)), bounds.get("le", sys.maxsize)
    if bounds and field.annotation is int:
        descriptor.integer_range = [IntegerRange(from_value=low, to_value=high, step=1)]
    elif bounds:
        descriptor.floating_point_range = [FloatingPointRange(from_value=float(low), to_value=float(high))]
    elif get_origin(field.annotation) is Literal:
        descriptor.additional_constraints = f"One of: {', '.join(get_args(field.annotation))}"
    try:
        return node.declare_parameter(name, field.default, descriptor).value
    except InvalidParameterValueException:
        raise InputError(f"{name} must lie between {low} and {high}") from None
