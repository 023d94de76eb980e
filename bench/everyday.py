"""Programs as scientists write them: loops over slices and elements, small arrays, tests on data.

measure_everyday.py changes the import below and nothing else.
"""

import numpy as np

# ---- Recurrences along one axis, whole slices along the other ----


def tridiagonal_sweeps(u, steps):
    n = u.shape[0]
    gain, rest = np.zeros((n, n)), np.zeros((n, n))
    for _ in range(steps):
        for k in range(1, n):
            pivot = 2.2 + 0.6 * gain[:, k - 1]
            gain[:, k] = -0.6 / pivot
            rest[:, k] = (u[:, k] + 0.6 * rest[:, k - 1]) / pivot
        u[:, n - 1] = rest[:, n - 1]
        for k in range(n - 2, -1, -1):
            u[:, k] = rest[:, k] - gain[:, k] * u[:, k + 1]
        u = u.T.copy()
    return u


def recursive_filter(traces):
    out = np.zeros_like(traces)
    for t in range(2, traces.shape[0]):
        out[t] = 0.2 * traces[t] + 0.1 * traces[t - 1] + 1.1 * out[t - 1] - 0.4 * out[t - 2]
    return out


def option_tree(payoff):
    value = payoff.copy()
    for level in range(len(payoff) - 1, 0, -1):
        held = 0.9999 * (0.51 * value[1 : level + 1] + 0.49 * value[:level])
        value[:level] = np.maximum(held, payoff[:level])
    return value


# ---- Slices that grow and shrink ----


def elimination_with_pivots(a):
    n = a.shape[0]
    for k in range(n - 1):
        p = k + np.argmax(np.abs(a[k:, k]))
        if p != k:
            row = a[k].copy()
            a[k] = a[p]
            a[p] = row
        a[k + 1 :, k] /= a[k, k]
        a[k + 1 :, k + 1 :] -= np.outer(a[k + 1 :, k], a[k, k + 1 :])
    return a


def ldl_by_elements(a):
    n = a.shape[0]
    lower, d = np.eye(n), np.zeros(n)
    for j in range(n):
        d[j] = a[j, j] - np.sum(lower[j, :j] ** 2 * d[:j])
        for i in range(j + 1, n):
            lower[i, j] = (a[i, j] - np.sum(lower[i, :j] * lower[j, :j] * d[:j])) / d[j]
    return lower, d


def arnoldi(a, start, steps):
    basis, h = np.zeros((steps + 1, len(start))), np.zeros((steps + 1, steps))
    basis[0] = start / np.linalg.norm(start)
    for j in range(steps):
        w = a @ basis[j]
        for i in range(j + 1):
            h[i, j] = np.dot(basis[i], w)
            w -= h[i, j] * basis[i]
        h[j + 1, j] = np.linalg.norm(w)
        basis[j + 1] = w / h[j + 1, j]
    return h


# ---- Loops whose iterations are independent ----


def local_contrast(image):
    rows, columns = image.shape[0] - 6, image.shape[1] - 6
    out = np.zeros((rows, columns))
    for i in range(rows):
        for j in range(columns):
            patch = image[i : i + 7, j : j + 7]
            out[i, j] = patch.max() - patch.mean()
    return out


def pair_forces(position):
    force = np.zeros_like(position)
    for i in range(len(position)):
        d = position - position[i]
        r2 = np.sum(d * d, axis=1) + 0.01
        force[i] = np.sum(d / (r2 * np.sqrt(r2)).reshape(-1, 1), axis=0)
    return force


def neighbour_means(first, neighbours, values):
    out = np.zeros(len(first) - 1)
    for node in range(len(out)):
        out[node] = values[neighbours[first[node] : first[node + 1]]].mean()
    return out


# ---- One element at a time ----


def over_relaxation(u, sweeps):
    for _ in range(sweeps):
        for i in range(1, u.shape[0] - 1):
            for j in range(1, u.shape[1] - 1):
                around = u[i - 1, j] + u[i + 1, j] + u[i, j - 1] + u[i, j + 1]
                u[i, j] += 1.5 * (0.25 * around - u[i, j])
    return u


def time_warping(x, y):
    cost = np.full((len(x) + 1, len(y) + 1), 1e30)
    cost[0, 0] = 0.0
    for i in range(len(x)):
        for j in range(len(y)):
            cost[i + 1, j + 1] = abs(x[i] - y[j]) + min(cost[i, j], cost[i, j + 1], cost[i + 1, j])
    return cost[1:, 1:]


def metropolis(spins, sites, chances):
    n = spins.shape[0]
    for t in range(len(chances)):
        i, j = sites[t, 0], sites[t, 1]
        field = spins[(i + 1) % n, j] + spins[i - 1, j] + spins[i, (j + 1) % n] + spins[i, j - 1]
        change = 2 * spins[i, j] * field
        if change <= 0 or chances[t] < np.exp(-0.4 * change):
            spins[i, j] = -spins[i, j]
    return spins


# ---- Many steps on small arrays ----


def kalman_filter(model, seen, readings):
    state, spread = np.zeros(6), np.eye(6)
    track = np.zeros((len(readings), 6))
    for t in range(len(readings)):
        state = model @ state
        spread = model @ spread @ model.T + 0.01 * np.eye(6)
        gain = spread @ seen.T @ np.linalg.inv(seen @ spread @ seen.T + np.eye(3))
        state = state + gain @ (readings[t] - seen @ state)
        spread = spread - gain @ seen @ spread
        track[t] = state
    return track


def until_converged(source):
    u, change, steps = np.zeros_like(source), 1.0, 0
    while change > 2e-4:
        old = u.copy()
        u[1:-1, 1:-1] = 0.25 * (
            old[2:, 1:-1] + old[:-2, 1:-1] + old[1:-1, 2:] + old[1:-1, :-2] + source[1:-1, 1:-1]
        )
        u[:, 0] = u[:, 1]
        change = np.abs(u - old).sum() / np.abs(u).sum()
        steps += 1
    return u, steps


def _v_cycle(u, f):
    for _ in range(3):
        around = u[2:, 1:-1] + u[:-2, 1:-1] + u[1:-1, 2:] + u[1:-1, :-2]
        u[1:-1, 1:-1] = 0.2 * u[1:-1, 1:-1] + 0.2 * (around + f[1:-1, 1:-1])
    if u.shape[0] > 3:
        r = np.zeros_like(u)
        around = u[2:, 1:-1] + u[:-2, 1:-1] + u[1:-1, 2:] + u[1:-1, :-2]
        r[1:-1, 1:-1] = f[1:-1, 1:-1] + around - 4 * u[1:-1, 1:-1]
        e = _v_cycle(np.zeros_like(r[::2, ::2]), 2 * r[::2, ::2])
        u[::2, ::2] += e
        u[1::2, ::2] += 0.5 * (e[1:] + e[:-1])
        u[::2, 1::2] += 0.5 * (e[:, 1:] + e[:, :-1])
        u[1::2, 1::2] += 0.25 * (e[1:, 1:] + e[1:, :-1] + e[:-1, 1:] + e[:-1, :-1])
    return u


def multigrid(f, cycles):
    u = np.zeros_like(f)
    for _ in range(cycles):
        u = _v_cycle(u, f)
    return u


# ---- Sizes and places that depend on data ----


def newton_basins(z):
    steps, active = np.zeros(len(z), np.int64), np.arange(len(z))
    for k in range(40):
        z = z - (z * z * z - 1) / (3 * z * z)
        done = np.abs(z * z * z - 1) < 1e-6
        steps[active[done]] = k
        z, active = z[~done], active[~done]
    return steps


def particle_in_cell(x, v, steps):
    cells = 256
    for _ in range(steps):
        left = np.floor(x).astype(np.int64)
        right, share = (left + 1) % cells, x - left
        charge = np.bincount(left, 1 - share, cells) + np.bincount(right, share, cells)
        field = np.cumsum(charge / charge.mean() - 1)
        field -= field.mean()
        v += 0.01 * (field[left] * (1 - share) + field[right] * share)
        x = (x + 0.1 * v) % cells
    return x, v


def lattice_gas(f, solid, steps):
    moves = [(0, 0), (1, 0), (0, 1), (-1, 0), (0, -1)]
    for _ in range(steps):
        for q, move in enumerate(moves):
            f[:, :, q] = np.roll(f[:, :, q], move, axis=(0, 1))
        bounced = f[solid][:, [0, 3, 4, 1, 2]]
        density = f.sum(axis=2)
        ux, uy = (f[:, :, 1] - f[:, :, 3]) / density, (f[:, :, 2] - f[:, :, 4]) / density
        for q, (cx, cy) in enumerate(moves):
            f[:, :, q] += 0.8 * (0.2 * density * (1 + 2.5 * (cx * ux + cy * uy)) - f[:, :, q])
        f[solid] = bounced
    return f


def page_rank(sources, targets, n, steps):
    rank, links = np.full(n, 1 / n), np.maximum(np.bincount(sources, minlength=n), 1)
    for _ in range(steps):
        rank = 0.15 / n + 0.85 * np.bincount(targets, (rank / links)[sources], n)
    return rank


# ---- Periodic and padded stencils ----


def _laplacian(a):
    return np.roll(a, 1, 0) + np.roll(a, -1, 0) + np.roll(a, 1, 1) + np.roll(a, -1, 1) - 4 * a


def reaction_diffusion(u, v, steps):
    for _ in range(steps):
        reacted = u * v * v
        u = u + 0.16 * _laplacian(u) - reacted + 0.035 * (1 - u)
        v = v + 0.08 * _laplacian(v) + reacted - 0.095 * v
    return u, v


def upwind_with_padding(q, steps):
    for _ in range(steps):
        p = np.pad(q, 1, mode="edge")
        flux = 0.5 * p * p
        q = q - 0.2 * (np.diff(flux, axis=0)[:-1, 1:-1] + np.diff(flux, axis=1)[1:-1, :-1])
    return q


# ---- Products, where NumPy has a tuned BLAS ----


def normal_equations(a, x, steps):
    for _ in range(steps):
        x = (a @ x) @ a
        x = x / np.linalg.norm(x)
    return x


def chained_products(a, b):
    return (a @ b) @ a.T


def inputs(rng, scale):
    """For each program, a function that makes its arguments. `scale` multiplies the sizes."""

    def size(n):
        return max(4, round(n * scale))

    def normal(*shape):
        return rng.standard_normal(shape)

    def definite(n):
        a = normal(n, n)
        return a @ a.T + n * np.eye(n)

    def graph(n):
        first = np.concatenate([[0], np.cumsum(rng.integers(1, 24, n))])
        return first, rng.integers(0, n, first[-1]), normal(n)

    def lattice(n, steps):
        return rng.choice([-1, 1], (n, n)), rng.integers(0, n, (steps, 2)), rng.random(steps)

    def grid(n):
        return 2 ** round(np.log2(n)) + 1

    return {
        "tridiagonal_sweeps": lambda: (normal(size(500), size(500)), 12),
        "recursive_filter": lambda: (normal(20_000, size(400)),),
        "option_tree": lambda: (np.maximum(np.linspace(50, -50, size(8000)), 0),),
        "elimination_with_pivots": lambda: (normal(size(600), size(600)),),
        "ldl_by_elements": lambda: (definite(size(220)),),
        "arnoldi": lambda: (
            normal(size(1000), size(1000)),
            normal(size(1000)),
            min(200, size(1000) // 4),
        ),
        "local_contrast": lambda: (normal(size(130), size(130)),),
        "pair_forces": lambda: (normal(size(1500), 3),),
        "neighbour_means": lambda: graph(size(25_000)),
        "over_relaxation": lambda: (normal(size(150), size(150)), 4),
        "time_warping": lambda: (normal(size(350)), normal(size(350))),
        "metropolis": lambda: lattice(size(64), size(50_000)),
        "kalman_filter": lambda: (
            0.95 * np.eye(6) + 0.01 * normal(6, 6),
            normal(3, 6),
            normal(size(4000), 3),
        ),
        "until_converged": lambda: (rng.random((size(64), size(64))),),
        "multigrid": lambda: (normal(grid(size(512)), grid(size(512))), 10),
        "newton_basins": lambda: (normal(size(400_000)) + 1j * normal(size(400_000)),),
        "particle_in_cell": lambda: (256 * rng.random(size(400_000)), normal(size(400_000)), 10),
        "lattice_gas": lambda: (
            1 + 0.01 * normal(size(400), size(100), 5),
            rng.random((size(400), size(100))) < 0.05,
            40,
        ),
        "page_rank": lambda: (
            *rng.integers(0, size(400_000), (2, size(2_000_000))),
            size(400_000),
            8,
        ),
        "reaction_diffusion": lambda: (*rng.random((2, size(1024), size(1024))) * 0.5, 8),
        "upwind_with_padding": lambda: (rng.random((size(1024), size(1024))), 16),
        "normal_equations": lambda: (normal(size(4000), size(4000)), normal(size(4000)), 8),
        "chained_products": lambda: (
            normal(size(1500), size(1500)),
            normal(size(1500), size(1500)),
        ),
    }
