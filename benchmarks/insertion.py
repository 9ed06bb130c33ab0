"""The insertion protocols of docs/insertion.md.

./labhand exec python benchmarks/insertion.py [--seed N] [--assemblies FOLDER] [NAME …]
"""

import argparse
import json
import subprocess
import sys
import tempfile

PROTOCOLS = {
    "insert": "stage:=insert trials:=45",
    "insert, no search": "stage:=insert trials:=45 search:=false",
    "tight": "stage:=insert trials:=45 clearance:=0.00025",
    "tight, no search": "stage:=insert trials:=45 clearance:=0.00025 search:=false",
    "full": "stage:=full trials:=30",
    "full, by the fixture": "stage:=full trials:=30 regrasp:=true",
    "ur5e": "stage:=insert trials:=45 cell:=ur5e_insertion",
    "blocked": "stage:=insert trials:=9 fault:=blocked_hole",
    "lattice": "stage:=assembly trials:=10",
}

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("names", nargs="*", help="which protocols; by default all")
parser.add_argument("--seed", type=int, default=7000)
parser.add_argument("--assemblies", help="the folder with FMB's board_1_base.obj and the others")
arguments = parser.parse_args()
protocols = {name: words.split() for name, words in PROTOCOLS.items()}
for board in ("board_1", "board_2", "board_3") if arguments.assemblies else ():
    protocols[board] = ["stage:=assembly", "trials:=10", f"assembly:={arguments.assemblies}/{board}"]

print("| Protocol | Seated | 95% interval | At the first descent | Mean s | Peak N | Collisions |\n" + "|---" * 7 + "|")
for name in arguments.names or protocols:
    with tempfile.TemporaryDirectory() as out:
        command = [
            sys.executable,
            "-m",
            "labhand",
            "run",
            "insertion",
            "--json",
            f"seed:={arguments.seed}",
            f"out:={out}",
        ]
        result = json.loads(subprocess.run(command + protocols[name], capture_output=True, check=True).stdout)
    trials = result["trial_results"]
    first = sum(
        t["score"]["seated"] and all(step["facts"].get("attempt", 1) == 1 for step in t["steps"]) for t in trials
    )
    interval = " to ".join(f"{bound:.2f}" for bound in result["seated_rate_95"])
    print(
        f"| {name} | {result['seated']} of {result['trials']} | {interval} "
        f"| {first} | {result['seconds_per_trial']:.1f} | {result['peak_force_n']:.0f} "
        f"| {sum(trial['score']['collisions'] for trial in trials)} |",
        flush=True,
    )
    for trial in (trial for trial in trials if not trial["score"]["seated"]):
        print(f"{name}, seed {trial['seed']}: {trial['steps'][-1]['outcome']}", file=sys.stderr)
