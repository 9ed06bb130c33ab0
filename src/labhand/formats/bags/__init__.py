"""ROS bags, read and written with no ROS."""

from pathlib import Path

SUFFIXES = (".mcap", ".db3", ".bag")
PACKED = ".zstd"
"""After the suffix of a file that rosbag2 has compressed whole."""
METADATA = "metadata.yaml"


def is_bag(path: Path) -> bool:
    return path.is_dir() or path.suffix.lower() in (*SUFFIXES, PACKED, ".active") or path.name == METADATA
