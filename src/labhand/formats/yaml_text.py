"""YAML 1.2 as plain values, within limits that are checked before anything is built."""

import re
from collections.abc import Hashable
from typing import Any

import yaml

DEEPEST = 64
MOST_VALUES = 1_000_000
"""With each alias counted as all that it stands for."""
_TAG = "tag:yaml.org,2002:"


class _Loader(yaml.CSafeLoader):
    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Hashable, Any]:
        """PyYAML would keep the last of two equal keys, and lose the other without a word."""
        seen = set()
        for key in (key for key, _ in node.value if isinstance(key, yaml.ScalarNode)):
            if key.value in seen:
                raise yaml.MarkedYAMLError(problem=f"{key.value!r} appears twice", problem_mark=key.start_mark)
            seen.add(key.value)
        return super().construct_mapping(node, deep)


# PyYAML's own rules are those of YAML 1.1, by which 0615 is 397, 1e-3 is text, 1:30 is 90 and no is false.
_Loader.yaml_implicit_resolvers = {}
for _kind, _pattern in {
    "null": "~|null|Null|NULL|",
    "bool": "true|True|TRUE|false|False|FALSE",
    "int": "[-+]?[0-9]+",
    "float": r"[-+]?(([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]+)?|\.(inf|Inf|INF))|\.(nan|NaN|NAN)",
    "merge": "<<",
}.items():
    _Loader.add_implicit_resolver(_TAG + _kind, re.compile(f"({_pattern})$"), None)
_Loader.add_constructor(_TAG + "int", lambda _, node: int(node.value))
_Loader.add_constructor(_TAG + "opencv-matrix", _Loader.yaml_constructors[_TAG + "map"])


def load_yaml(text: bytes, first_of_many: bool = False) -> Any:
    """Raises `ValueError`, also for a second document unless `first_of_many`."""
    if text.startswith(b"%YAML:"):
        # OpenCV's first line is not YAML.
        text = b"#" + text
    try:
        _check_extent(text, first_of_many)
        return next(yaml.load_all(text, _Loader), None)
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line if error.problem_mark else 0
        quoted = b"".join(text.splitlines()[line : line + 1]).decode(errors="replace")[:60]
        hint = "; the file has no-break spaces, which YAML does not take for spaces" if "\xa0".encode() in text else ""
        raise ValueError(f"line {line + 1}: {error.problem}" + (f", in {quoted!r}" if quoted else "") + hint) from None
    except yaml.YAMLError:
        raise ValueError("it is not YAML text; save it as UTF-8") from None
    except (LookupError, AttributeError, TypeError):
        raise ValueError("a value does not fit its !!tag") from None


def _check_extent(text: bytes, first_of_many: bool) -> None:
    ended = False
    count, sizes, unclosed = 0, dict[str | None, int](), list[tuple[str | None, int]]()
    for event in yaml.parse(text, _Loader):
        ended |= isinstance(event, yaml.DocumentEndEvent)
        if ended and first_of_many:
            return
        if ended and isinstance(event, yaml.ScalarEvent) and event.value:
            raise ValueError(f"{event.value[:40]!r} stands below a ---, which ends the document")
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
