"""The bin-picking protocol of docs/bin_picking.md.

./labhand exec python benchmarks/bin_picking.py [--graph] [name:=value …]
"""

import argparse
import json
import subprocess
import sys
import tempfile

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("assignments", nargs="*", help="more arguments for the task, such as part:=my_part.stl")
parser.add_argument("--graph", action="store_true", help="through the ROS graph, which runs in real time")
parser.add_argument("--cells", nargs="+", default=["fr3_bin", "panda_bin", "ur5e_bin"])
parser.add_argument("--trials", type=int, default=10)
arguments = parser.parse_args()

print("| Cell | Placed | Attempts | Collisions | Seconds a part |\n" + "|---" * 5 + "|")
for cell in arguments.cells:
    with tempfile.TemporaryDirectory() as out:
        words = [f"cell:={cell}", f"trials:={arguments.trials}", f"out:={out}", *arguments.assignments]
        command = [sys.executable, "-m", "labhand", "launch" if arguments.graph else "run", "bin_picking", "--json"]
        result = json.loads(subprocess.run(command + words, capture_output=True, check=True).stdout)
    row = "| {cell} | {placed} of {parts} | {attempts} | {collisions} | {seconds_per_part:.1f} |"
    print(row.format(cell=cell, **result), flush=True)
