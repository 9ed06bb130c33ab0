"""How long selection takes on recorded observations, in the library and as a command.

python benchmarks/cloth/timing.py OBSERVATION …
"""

import subprocess
import sys
import time
from pathlib import Path

import numpy as np

from labhand.evaluation.cloth_episodes import RecordedCell

if __name__ == "__main__":
    for folder in map(Path, sys.argv[1:]):
        cell = RecordedCell(folder)
        runs = [cell.select("learned", 5).seconds for _ in range(9)]
        medians = {stage: round(float(np.median([run[stage] for run in runs])), 3) for stage in runs[0]}
        began = time.perf_counter()
        subprocess.run([sys.executable, "-m", "labhand", "cloth", "select", folder], check=True, capture_output=True)
        print(folder, medians, f"whole command {time.perf_counter() - began:.2f}")
