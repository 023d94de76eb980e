"""A long simulation that survives being stopped: heat diffusion with checkpoints.

    mpirun -n 4 shale run examples/restartable.py state --steps 20000

It saves to the directory `state` every so often, and whenever mpirun gets SIGUSR1. Run it again,
on any number of ranks, and it goes on from the last checkpoint.
"""

import argparse
import math
import os
import sys
import time

import shale
import shale.numpy as np
from shale import checkpoint

DIFFUSION = 0.2
STEPS_BETWEEN_LOOKS = 50


class Progress:
    """The rate and the time left: one line that is redrawn on a terminal, else plain lines."""

    def __init__(self, first: int, last: int) -> None:
        self.first, self.last = first, last
        self.started = self.shown = time.monotonic()
        # mpirun gives ranks a terminal even when its own output is a file, so ask about mpirun's.
        launcher = f"/proc/{os.getppid()}/fd/1"
        self.redraws = sys.stdout.isatty() and os.path.realpath(launcher).startswith(
            ("/dev/pts/", "/dev/tty")
        )

    def show(self, step: int, note: str = "") -> None:
        now = time.monotonic()
        if not note and now - self.shown < (0.2 if self.redraws else 10):
            return
        self.shown = now
        rate = (step - self.first) / (now - self.started)
        line = (
            f"step {step}/{self.last}, {rate:.0f} steps/s, {(self.last - step) / rate:.0f} s left"
        )
        line += f", {note}" if note else ""
        print(f"\r{line}\033[K" if self.redraws else line, flush=True,
              end="" if self.redraws and not note else "\n")  # fmt: skip


def lowest_mode(n: int) -> np.ndarray:
    wave = np.sin(np.linspace(0, math.pi, n))
    return wave[:, None] * wave[None, :]


def main() -> None:
    parser = argparse.ArgumentParser(description="Heat diffusion with checkpoints.")
    parser.add_argument("state", help="the checkpoint's directory")
    parser.add_argument("--size", type=int, default=1024, help="points along each side")
    parser.add_argument("--steps", type=int, default=2000)
    parser.add_argument("--every", type=float, default=60, help="seconds between checkpoints")
    options = parser.parse_args()

    shale.set_mesh("x=*, y=*")
    if checkpoint.exists(options.state):
        state = checkpoint.load(options.state, {"u": "x, y"})
        u, step = state["u"], state["step"]
        print(f"resuming at step {step} on {shale.size()} ranks", flush=True)
    else:
        u, step = shale.shard(lowest_mode(options.size), "x, y"), 0
        print(f"starting on {shale.size()} ranks", flush=True)

    progress = Progress(step, options.steps)
    saved = time.monotonic()
    while step < options.steps:
        for _ in range(min(STEPS_BETWEEN_LOOKS, options.steps - step)):
            around = u[:-2, 1:-1] + u[2:, 1:-1] + u[1:-1, :-2] + u[1:-1, 2:]
            u[1:-1, 1:-1] += DIFFUSION * (around - 4 * u[1:-1, 1:-1])
            step += 1
        shale.eval(u)
        # Clocks differ, so the ranks decide together.
        if checkpoint.requested(time.monotonic() - saved > options.every or step == options.steps):
            checkpoint.save(options.state, u=u, step=step)
            saved = time.monotonic()
            progress.show(step, "saved")
        progress.show(step)

    n = len(u)
    decay = (1 - 8 * DIFFUSION * math.sin(math.pi / (2 * (n - 1))) ** 2) ** step
    error = float(np.abs(u - decay * lowest_mode(n)).max())
    print(f"largest error against the exact solution: {error:.1e}")
    sys.exit(0 if error < 1e-9 else 1)


if __name__ == "__main__":
    main()
