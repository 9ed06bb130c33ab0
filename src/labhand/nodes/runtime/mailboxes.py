"""Subscriptions that a node's main thread empties when it likes. Waking for each message costs rclpy far more."""

from collections.abc import Sequence
from typing import Any

from rclpy.callback_groups import CallbackGroup
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy

from labhand.nodes.runtime.host import Host


def latched(depth: int = 1) -> QoSProfile:
    return QoSProfile(depth=depth, durability=DurabilityPolicy.TRANSIENT_LOCAL)


def fitting_qos(offers: Sequence[Any], depth: int) -> QoSProfile:
    """A reliable subscriber hears nothing from a best-effort publisher, and a best-effort one loses frames."""
    profiles = [offer.qos_profile for offer in offers]
    kept = all(profile.durability == DurabilityPolicy.TRANSIENT_LOCAL for profile in profiles)
    qos = latched(depth) if kept else QoSProfile(depth=depth)
    if any(profile.reliability == ReliabilityPolicy.BEST_EFFORT for profile in profiles):
        qos.reliability = ReliabilityPolicy.BEST_EFFORT
    return qos


class _NeverExecuted(CallbackGroup):  # type: ignore[misc]
    def can_execute(self, entity: Any) -> bool:
        return False


class Mailbox:
    """It holds as many messages as its QoS is deep. With `raw` they stay serialised."""

    def __init__(self, host: Host, kind: Any, topic: str, qos: QoSProfile | int, raw: bool = False) -> None:
        self.kind = kind
        self._subscription = host.node.create_subscription(
            kind, topic, lambda _: None, qos, callback_group=_NeverExecuted(), raw=raw
        )
        self.topic: str = self._subscription.topic_name
        self.latched = self._subscription.qos_profile.durability == DurabilityPolicy.TRANSIENT_LOCAL

    def take_timed(self) -> list[tuple[int, Any]]:
        """Each with the computer's time of its sending, in nanoseconds."""
        taken, subscription = [], self._subscription
        with subscription.handle:
            for _ in range(subscription.qos_profile.depth):
                if not (found := subscription.handle.take_message(self.kind, subscription.raw)):
                    break
                taken.append((found[1]["source_timestamp"], found[0]))
        return taken

    def take(self) -> list[Any]:
        return [message for _, message in self.take_timed()]
