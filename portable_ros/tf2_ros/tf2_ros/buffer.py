"""Ten seconds of the transform tree."""

import bisect
import threading

import numpy as np
from geometry_msgs.msg import Quaternion, TransformStamped, Vector3
from rclpy.time import Time
from scipy.spatial.transform import Rotation, Slerp

CACHE_NANOSECONDS = 10 * 10**9


class TransformException(Exception):
    pass


class LookupException(TransformException):
    pass


class ConnectivityException(TransformException):
    pass


class ExtrapolationException(TransformException):
    pass


def _stamp(transform: TransformStamped) -> int:
    return transform.header.stamp.sec * 10**9 + transform.header.stamp.nanosec


class Buffer:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._history: dict[str, list[TransformStamped]] = {}
        self._static: set[str] = set()

    def set_transform_static(self, transform: TransformStamped, authority: str) -> None:
        with self._lock:
            self._history[transform.child_frame_id] = [transform]
            self._static.add(transform.child_frame_id)

    def set_transform(self, transform: TransformStamped, authority: str) -> None:
        with self._lock:
            history = self._history.setdefault(transform.child_frame_id, [])
            bisect.insort(history, transform, key=_stamp)
            while _stamp(history[0]) < _stamp(history[-1]) - CACHE_NANOSECONDS:
                del history[0]

    def lookup_transform(self, target_frame: str, source_frame: str, time: Time) -> TransformStamped:
        """A time of zero asks for the latest that all the transforms on the way have in common."""
        with self._lock:
            up, down = self._ancestry(source_frame), self._ancestry(target_frame)
            if up[-1] != down[-1]:
                raise ConnectivityException(f"{target_frame} and {source_frame} are not in the same tree")
            up, down = [frame for frame in up if frame not in down], [frame for frame in down if frame not in up]
            latest = [_stamp(self._history[frame][-1]) for frame in up + down if frame not in self._static]
            when = time.nanoseconds or min(latest, default=0)
            X = np.linalg.inv(self._compose(down, when)) @ self._compose(up, when)
        result = TransformStamped(child_frame_id=source_frame)
        result.header.frame_id, result.header.stamp = target_frame, Time(nanoseconds=when).to_msg()
        result.transform.translation = Vector3(**dict(zip("xyz", X[:3, 3], strict=True)))
        result.transform.rotation = Quaternion(
            **dict(zip("xyzw", Rotation.from_matrix(X[:3, :3]).as_quat(), strict=True))
        )
        return result

    def _ancestry(self, frame: str) -> list[str]:
        parents = {child: history[-1].header.frame_id for child, history in self._history.items()}
        if frame not in parents and frame not in parents.values():
            raise LookupException(f'"{frame}" does not exist')
        chain = [frame]
        while chain[-1] in parents and parents[chain[-1]] not in chain:
            chain.append(parents[chain[-1]])
        return chain

    def _compose(self, frames: list[str], when: int) -> np.ndarray:
        X = np.eye(4)
        for frame in frames:
            X = self._to_parent(frame, when) @ X
        return X

    def _to_parent(self, frame: str, when: int) -> np.ndarray:
        history = self._history[frame]
        if frame not in self._static and not _stamp(history[0]) <= when <= _stamp(history[-1]):
            raise ExtrapolationException(f"the pose of {frame} is not known at {when / 1e9:.3f} s")
        index = min(bisect.bisect_left(history, when, key=_stamp), len(history) - 1)
        before, after = history[max(index - 1, 0)], history[index]
        share = (when - _stamp(before)) / (_stamp(after) - _stamp(before)) if _stamp(after) > _stamp(before) else 1.0
        ends = [before.transform, after.transform]
        turns = Rotation.from_quat([[getattr(end.rotation, axis) for axis in "xyzw"] for end in ends])
        X = np.eye(4)
        X[:3, :3] = Slerp([0, 1], turns)(share).as_matrix()
        X[:3, 3] = np.array([1 - share, share]) @ [[getattr(end.translation, axis) for axis in "xyz"] for end in ends]
        return X
