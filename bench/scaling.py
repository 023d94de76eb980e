"""Prints the tables of docs/scaling.md, by running simulated.c under SimGrid's SMPI."""

import argparse
import functools
import math
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

# The machine that the planner assumes by default, with one rank on each host.
FLOPS, MEMORY_BANDWIDTH = 40e9, 12e9
PLATFORM = f"""<?xml version="1.0"?>
<!DOCTYPE platform SYSTEM "https://simgrid.org/simgrid.dtd">
<platform version="4.1">
  <cluster id="cluster" prefix="host" suffix="" radical="0-1023" speed="{FLOPS:.0f}f"
           bw="1GBps" lat="1.5us" sharing_policy="SPLITDUPLEX"/>
</platform>
"""
SETTINGS = {
    "smpi/simulate-computation": "no",
    "smpi/host-speed": f"{FLOPS:.0f}f",
    "smpi/privatization": "no",
    # The selectors that imitate real MPIs spend ranks^2 messages on each new communicator.
    "smpi/allreduce": "rdb",
    "smpi/allgather": "rdb",
    "smpi/allgatherv": "ring",
    "smpi/barrier": "ompi_bruck",
    "smpi/bcast": "binomial_tree",
    "smpi/test": "0",
    "smpi/wtime": "0",
    "network/model": "CM02",
    "network/crosstraffic": "0",
    "contexts/stack-size": "1024",
}
# All ranks share one process: small panels keep their buffers within its memory.
OPTIONS = {
    "SHALE_BACKEND": "interpreter",
    "SHALE_THREADS": "1",
    "SHALE_MEMORY_LIMIT": "8G",
    "SHALE_PANEL_BYTES": "1M",
    "HWLOC_SYNTHETIC": "l3:1(size=4194304) l2:1(size=524288) core:1 pu:1",
    "HWLOC_PLUGINS_BLACKLIST": "hwloc_gl,hwloc_opencl,hwloc_pci",
}
RANKS = (1, 4, 16, 64, 256, 1024)
# The side of the whole problem on the most ranks, and the power of it that the work grows with.
PROGRAMS = {"stencil": (8192, 2), "cg": (8192, 2), "matmul": (4096, 3)}


class Point(NamedTuple):
    seconds: float
    bytes_sent: float
    messages: float
    checksum: float


@functools.cache
def simulate(binary: Path, program: str, ranks: int, side: int) -> Point:
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "platform.xml").write_text(PLATFORM)
        Path(folder, "hosts").write_text("".join(f"host{i}\n" for i in range(ranks)))
        command = ["smpirun", "-np", str(ranks), "-platform", "platform.xml", "-hostfile", "hosts"]
        command += ["--log=root.threshold:warning"]
        command += [f"--cfg={name}:{value}" for name, value in SETTINGS.items()]
        command += [str(binary), program, str(side), str(FLOPS), str(MEMORY_BANDWIDTH)]
        done = subprocess.run(
            command, cwd=folder, env=os.environ | OPTIONS, capture_output=True, text=True
        )
    if done.returncode or len(done.stdout.split()) != len(Point._fields):
        sys.exit(f"{program} failed on {ranks} ranks:\n{done.stdout}{done.stderr}")
    return Point(*map(float, done.stdout.split()))


def print_table(binary: Path, program: str, is_weak: bool, most_ranks: int) -> None:
    largest, power = PROGRAMS[program]
    print(f"\n{program}, {'weak' if is_weak else 'strong'} scaling (simulated)\n")
    print("| ranks | side | ms a step | efficiency | KiB sent | messages |")
    print("|--:|--:|--:|--:|--:|--:|")
    sides = {n: largest // math.isqrt(RANKS[-1] // n) if is_weak else largest for n in RANKS}
    alone = simulate(binary, program, 1, sides[1])
    for ranks in (n for n in RANKS if n <= most_ranks):
        side = sides[ranks]
        point = simulate(binary, program, ranks, side)
        if not is_weak and not math.isclose(point.checksum, alone.checksum, rel_tol=1e-9):
            sys.exit(f"{program} on {ranks} ranks differs from its result on one")
        efficiency = alone.seconds * (side / sides[1]) ** power / ranks / point.seconds
        print(
            f"| {ranks:,} | {side:,} | {point.seconds * 1e3:,.3f} | {efficiency:.0%} "
            f"| {point.bytes_sent / 1024:,.1f} | {point.messages:.0f} |",
            flush=True,
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary", type=Path, help="simulated.c, built with smpicc")
    parser.add_argument("--programs", nargs="+", choices=PROGRAMS, default=list(PROGRAMS))
    parser.add_argument("--most-ranks", type=int, default=RANKS[-1])
    arguments = parser.parse_args()
    for program in arguments.programs:
        for is_weak in (True, False):
            print_table(arguments.binary.resolve(), program, is_weak, arguments.most_ranks)


if __name__ == "__main__":
    main()
