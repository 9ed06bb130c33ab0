"""ROS bags, read and written with no ROS."""

from pathlib import Path

SUFFIXES = (".mcap", ".db3", ".bag")
METADATA = "metadata.yaml"


def is_bag(path: Path) -> bool:
    return path.is_dir() or path.suffix.lower() in (*SUFFIXES, ".zstd", ".active") or path.name == METADATA
