"""What measures the figures of docs/figures.md. `./labhand benchmark` runs it."""

import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]

# The benchmarks share the tests' generators and stand-ins.
sys.path.append(str(ROOT / "test"))
