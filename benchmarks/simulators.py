"""The protocol of docs/simulators.md.

./labhand exec python benchmarks/simulators.py [--backend isaac] [--only TEXT]

For `isaac`, first start isaac/build_cell.py, or test/simulators/isaac_stand_in.py, on the same ROS domain.
"""

import argparse
import json
import subprocess
import sys
import tempfile

RUNS = (
    "bin_picking trials:=5",
    "bin_picking cell:=ur5e_bin trials:=2",
    "insertion stage:=insert trials:=9",
    "insertion stage:=insert trials:=9 clearance:=0.0005",
    "insertion stage:=insert trials:=9 cell:=ur5e_insertion",
)
ROWS = {
    "bin_picking": "{placed} of {parts} placed, in {attempts} attempts | {collisions} collisions",
    "insertion": "{seated} of {trials} seated | {peak_force_n:.0f} N at the peak",
}

parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
parser.add_argument("--backend", choices=["gazebo", "isaac"], default="gazebo")
parser.add_argument("--only", default="", help="the runs whose arguments end like this")
arguments = parser.parse_args()

print("| Run | Result | Contact |\n|---|---|---|")
for run in RUNS:
    if run.endswith(arguments.only):
        with tempfile.TemporaryDirectory() as out:
            words = ["launch", *run.split(), f"backend:={arguments.backend}", f"out:={out}", "--json"]
            answer = subprocess.run([sys.executable, "-m", "labhand", *words], stdout=subprocess.PIPE, check=True)
        print(f"| `{run}` | {ROWS[run.split()[0]].format(**json.loads(answer.stdout))} |", flush=True)
