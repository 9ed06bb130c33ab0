"""Each device's entry on /diagnostics."""

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue

from labhand.nodes.runtime.host import Host
from labhand.nodes.wire import convert

OURS = "labhand"


class HealthReport:
    """Publishes at each change, and once a second."""

    def __init__(self, host: Host, device: str) -> None:
        self._device, self._topic = device, host.node.create_publisher(DiagnosticArray, "/diagnostics", 10)
        self._last: object = None

    def update(self, now: float, fault: str, activity: str, **values: str) -> None:
        if (news := (int(now), fault, activity, values)) == self._last:
            return
        self._last = news
        status = DiagnosticStatus(name=self._device, hardware_id=OURS, message=fault or activity)
        status.level = DiagnosticStatus.ERROR if fault else DiagnosticStatus.OK
        status.values = [KeyValue(key=key, value=value) for key, value in values.items()]
        self._topic.publish(DiagnosticArray(header=convert.to_header(now), status=[status]))


class CellHealth:
    """What each device last reported."""

    def __init__(self, host: Host) -> None:
        self._statuses: dict[str, DiagnosticStatus] = {}
        host.node.create_subscription(DiagnosticArray, "/diagnostics", self._on_diagnostics, 20)

    def fault(self, device: str) -> str:
        status = self._statuses.get(device)
        return str(status.message) if status and status.level == DiagnosticStatus.ERROR else ""

    def value(self, device: str, key: str) -> str | None:
        status = self._statuses.get(device)
        return next((entry.value for entry in status.values if entry.key == key), None) if status else None

    def _on_diagnostics(self, message: DiagnosticArray) -> None:
        self._statuses |= {status.name: status for status in message.status if status.hardware_id == OURS}
