"""YAML as plain values, within limits that are checked before anything is built."""

from collections.abc import Hashable
from typing import Any

import yaml

DEEPEST = 64
MOST_VALUES = 1_000_000
"""With each alias counted as all that it stands for."""


class _Loader(yaml.CSafeLoader):
    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Hashable, Any]:
        """PyYAML would keep the last of two equal keys, and lose the other without a word."""
        seen = set()
        for key in (key for key, _ in node.value if isinstance(key, yaml.ScalarNode)):
            if key.value in seen:
                raise yaml.MarkedYAMLError(problem=f"{key.value!r} appears twice", problem_mark=key.start_mark)
            seen.add(key.value)
        return super().construct_mapping(node, deep)


_Loader.add_constructor("tag:yaml.org,2002:opencv-matrix", _Loader.yaml_constructors["tag:yaml.org,2002:map"])


def load_yaml(text: bytes) -> Any:
    """The first document, since `ros2 topic echo` ends each message with a marker. Raises `ValueError`."""
    if text.startswith(b"%YAML:"):
        # OpenCV's first line is not YAML.
        text = b"#" + text
    try:
        _check_extent(text)
        return next(yaml.load_all(text, _Loader), None)
    except yaml.MarkedYAMLError as error:
        raise ValueError(f"line {error.problem_mark.line + 1 if error.problem_mark else 1}: {error.problem}") from None
    except yaml.YAMLError:
        raise ValueError("it is not YAML text; save it as UTF-8") from None


def _check_extent(text: bytes) -> None:
    count, sizes, unclosed = 0, dict[str | None, int](), list[tuple[str | None, int]]()
    for event in yaml.parse(text, _Loader):
        if isinstance(event, yaml.DocumentEndEvent):
            return
        if isinstance(event, yaml.CollectionStartEvent):
            unclosed.append((event.anchor, count))
        if isinstance(event, yaml.CollectionEndEvent):
            anchor, start = unclosed.pop()
            sizes[anchor] = count - start
        else:
            count += sizes.get(event.anchor, 1) if isinstance(event, yaml.AliasEvent) else 1
        if len(unclosed) > DEEPEST:
            raise ValueError(f"it is nested more than {DEEPEST} levels deep")
        if count > MOST_VALUES:
            raise ValueError(f"it has more than {MOST_VALUES:,} values")
