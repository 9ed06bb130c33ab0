"""A message type's definition, as a bag carries it."""

import re
from pathlib import Path
from typing import Any

from ament_index_python.packages import get_package_share_directory

_COMPOUND_FIELD = re.compile(r"^\s*(?:(\w+)/)?([A-Z]\w*)(?:\[.*?\])?\s+\w", re.MULTILINE)


def type_name(kind: Any) -> str:
    return f"{kind.__module__.partition('.')[0]}/msg/{kind.__name__}"


def definition(kind: Any) -> str:
    """Its own text, and then that of every type within it."""
    names, texts = [(kind.__module__.partition(".")[0], kind.__name__)], list[str]()
    for package, name in names:
        text = Path(get_package_share_directory(package), "msg", f"{name}.msg").read_text("utf-8")
        texts.append(f"{'=' * 80}\nMSG: {package}/{name}\n{text}" if texts else text)
        used = dict.fromkeys((other or package, inner) for other, inner in _COMPOUND_FIELD.findall(text))
        names += [inner for inner in used if inner not in names]
    return "\n".join(texts)
