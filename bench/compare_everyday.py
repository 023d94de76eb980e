"""Run the everyday programs under several engines, and print their speeds as multiples of NumPy's.

    make bench-everyday [BENCH="--engines shale,no_loops --scale 3 arnoldi metropolis"]

Engines: shale, no_loops (Shale with --loops 0), one_core (Shale on one rank with one thread) and
numba (every function under njit). Every measurement has a process of its own. An engine's first
round starts from an empty kernel cache, and gives the time of the first call.
"""

import argparse
import importlib.util
import json
import shlex
import statistics
import sys
import tempfile
from pathlib import Path

import compare
import measure
import measure_everyday

ENGINES = ["shale", "no_loops", "one_core", "numba"]
MEASURE = Path(measure_everyday.__file__)


def command_for(engine, name, args, caches):
    mpirun = [*shlex.split(args.mpirun), "-n"]
    sizes = ["--scale", args.scale, "--repeat", args.repeat, name]
    shale = ["bin/shale", "run", "--cache-dir", Path(caches, f"{engine}-{name}")]
    script = [MEASURE, "shale", *sizes]
    return {
        "shale": [*mpirun, args.ranks, *shale, *script],
        "no_loops": [*mpirun, args.ranks, *shale, "--loops", 0, *script],
        "one_core": [*mpirun, 1, *shale, "--threads", 1, *script],
    }.get(engine, [sys.executable, MEASURE, engine, *sizes])


def collect(args):
    """results[name][engine] has one entry for each round, or none if it was refused or wrong."""
    results = {name: {engine: [] for engine in ["numpy", *args.engines]} for name in args.names}
    faults = []
    with tempfile.TemporaryDirectory() as caches:
        for name, by_engine in results.items():
            print(f"measuring {name}", file=sys.stderr)
            for _ in range(args.rounds):
                for engine, rounds in by_engine.items():
                    rounds.append(compare.run(command_for(engine, name, args, caches)))
            reference = by_engine["numpy"][0]
            for engine, rounds in by_engine.items():
                if all(r and r.get("refused") for r in rounds):
                    rounds.clear()
                elif not all(
                    r and reference and measure_everyday.agrees(r, reference) for r in rounds
                ):
                    faults.append(f"{name} under {engine}")
                    rounds.clear()
    return results, faults


def speeds(by_engine, engine):
    """Those of the best call and of the first, where NumPy's best is 1."""
    base, rounds = compare.best(by_engine["numpy"]), by_engine[engine]
    return [base / compare.best(rounds), base / rounds[0]["first"]] if base and rounds else None


def print_speeds(results, engines):
    found = {name: [speeds(results[name], engine) for engine in engines] for name in results}

    def cells(pairs):
        return [f"{pair[k]:.2f}" if pair else "-" for pair in pairs for k in (0, 1)]

    def summary(title, combine, rows):
        columns = [[row[e] for row in rows if row[e]] for e in range(len(engines))]
        return [title, "", *cells([*map(combine, zip(*c, strict=True))] for c in columns)]

    rows = []
    for name, pairs in found.items():
        base = compare.best(results[name]["numpy"])
        rows.append([name, f"{base * 1e3:.1f}" if base else "failed", *cells(pairs)])
    rows.append(summary("geometric mean", statistics.geometric_mean, found.values()))
    common = [pairs for pairs in found.values() if all(pairs)]
    if 0 < len(common) < len(found):
        rows.append(
            summary(f"of the {len(common)} that all run", statistics.geometric_mean, common)
        )
    rows.append(summary("least", min, found.values()))
    head = ["program", "NumPy ms", *(title for engine in engines for title in (engine, "first"))]
    compare.print_table("Speed as a multiple of NumPy's: the best call, and the first", head, rows)


def engine_list(text):
    engines = ENGINES if text == "all" else list(dict.fromkeys(text.split(",")))
    if not set(engines) <= set(ENGINES):
        raise argparse.ArgumentTypeError(f"choose from all, {', '.join(ENGINES)}")
    return engines


def main():
    parser = measure.make_parser(__doc__)
    parser.add_argument("--engines", type=engine_list, default="shale,numba", help="beside NumPy")
    parser.add_argument("--ranks", type=measure.positive, default=2)
    parser.add_argument("--rounds", type=measure.positive, default=1, help="processes per engine")
    parser.add_argument("--mpirun", default="mpirun", help="the launcher, with its options")
    parser.add_argument("--json", type=Path, help="also write every measurement to this file")
    args = measure_everyday.parse_with_sizes(parser)
    # Numba's products are SciPy's.
    if "numba" in args.engines and not all(map(importlib.util.find_spec, ["numba", "scipy"])):
        print(f"numba is left out: install it with {sys.executable} -m pip install numba scipy")
        args.engines = [engine for engine in args.engines if engine != "numba"]

    results, faults = collect(args)
    print(f"\n{args.ranks} ranks, scale {args.scale:g}, {args.rounds} x {args.repeat} timed calls")
    print_speeds(results, args.engines)
    if args.json:
        settings = {key: getattr(args, key) for key in ("ranks", "scale", "rounds", "repeat")}
        args.json.write_text(json.dumps({**settings, "results": results, "faults": faults}) + "\n")
    if faults:
        return f"\nFailed, or disagreed with NumPy's checksums: {', '.join(faults)}"
    print("\nEvery checksum agrees with NumPy's.")
    return 0


if __name__ == "__main__":
    sys.exit(main())
