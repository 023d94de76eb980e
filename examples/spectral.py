"""A pseudo-spectral solver for the viscous Burgers equation in a periodic square.

    mpirun -n 4 shale run examples/spectral.py

The velocity is the gradient of p, with dp/dt = viscosity * laplacian(p) - |grad p|^2 / 2.
Derivatives are taken in Fourier space and the product on the grid. The Cole-Hopf transformation
gives an exact solution to check against.
"""

import argparse
import math
import sys

import shale
import shale.numpy as np

VISCOSITY = 0.5


def exact(n: int, t: float) -> np.ndarray:
    """-2 * viscosity * log(h), where h solves the heat equation."""
    x = np.linspace(0, 2 * math.pi, n, endpoint=False)[:, None]
    y = x.T
    h = 2 + math.exp(-2 * VISCOSITY * t) * np.sin(x) * np.cos(y)
    return -2 * VISCOSITY * np.log(h + 0.3 * math.exp(-5 * VISCOSITY * t) * np.cos(2 * x + y))


def main() -> None:
    parser = argparse.ArgumentParser(description="Burgers' equation by a pseudo-spectral method.")
    parser.add_argument("--size", type=int, default=256, help="points along each side")
    parser.add_argument("--steps", type=int, default=100)
    options = parser.parse_args()
    n, dt = options.size, 0.005

    kx = np.fft.fftfreq(n, 1 / n)[:, None]
    ky = np.fft.rfftfreq(n, 1 / n)[None, :]
    unaliased = (np.abs(kx) < n / 3) & (ky < n / 3)
    half = np.exp(-VISCOSITY * (kx**2 + ky**2) * dt / 2)  # diffusion over half a step, exactly

    def advection(p: np.ndarray) -> np.ndarray:
        u, v = (np.fft.irfft2(1j * k * p, (n, n)) for k in (kx, ky))
        return -dt / 2 * unaliased * np.fft.rfft2(u**2 + v**2)

    p = np.fft.rfft2(exact(n, 0))
    for _ in range(options.steps):  # Runge-Kutta 4, with an integrating factor
        a = advection(p)
        b = advection(half * (p + a / 2))
        c = advection(half * p + b / 2)
        d = advection(half * (half * p + c))
        p = half * (half * (p + a / 6) + (b + c) / 3) + d / 6
        shale.eval(p)

    error = float(np.abs(np.fft.irfft2(p, (n, n)) - exact(n, options.steps * dt)).max())
    print(f"{options.steps} steps of {n} x {n} on {shale.size()} ranks")
    print(f"largest error against the exact solution: {error:.1e}")
    sys.exit(0 if error < 1e-8 else 1)


if __name__ == "__main__":
    main()
