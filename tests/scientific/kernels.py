"""Plain NumPy, in as many styles as may be. Each public function returns its results."""

import numpy as np


def _matrix(rows, columns, salt=1):
    return np.fromfunction(lambda i, j: ((i * (j + salt) + j * j) % 17) / 17 - 0.4, (rows, columns))


def lu_with_row_swaps(n=11):
    a = _matrix(n, n, 3) + np.eye(n, k=2) + np.diag(np.linspace(0.01, 0.3, n))
    order = np.arange(n)
    for k in range(n - 1):
        p = k + np.argmax(np.abs(a[k:, k]))
        if p != k:
            a[[k, p]] = a[[p, k]]
            order[k], order[p] = order[p], order[k]
        a[k + 1 :, k] /= a[k, k]
        a[k + 1 :, k + 1 :] -= np.outer(a[k + 1 :, k], a[k, k + 1 :])
    return np.tril(a, -1) + np.identity(n), np.triu(a), order


def cholesky_by_elements(n=6):
    a = _matrix(n, n) @ _matrix(n, n).T + n * np.eye(n)
    for i in range(n):
        for j in range(i):
            a[i, j] -= np.dot(a[i, :j], a[j, :j])
            a[i, j] /= a[j, j]
        a[i, i] = np.sqrt(a[i, i] - a[i, :i] @ a[i, :i])
    return (a,)


def gram_schmidt(m=13, n=5):
    a = _matrix(m, n, 5) + np.eye(m, n)
    q, r = np.zeros_like(a), np.zeros((n, n), dtype=a.dtype)
    for k in range(n):
        r[k, k] = np.linalg.norm(a[:, k])
        q[:, k] = a[:, k] / r[k, k]
        for j in range(k + 1, n):
            r[k, j] = np.dot(q[:, k], a[:, j])
            a[:, j] -= q[:, k] * r[k, j]
    return q, r


def alternating_direction_sweeps(n=10, steps=2):
    u = _matrix(n, n)
    p, q = np.empty_like(u), np.empty(u.shape)
    for _ in range(steps):
        for field in u, u.T:
            p[1:-1, 0], q[1:-1, 0] = 0.0, field[1:-1, 0]
            for j in range(1, n - 1):
                pivot = 2.2 - 0.6 * p[1:-1, j - 1]
                p[1:-1, j] = 0.6 / pivot
                q[1:-1, j] = (field[:-2, j] + field[2:, j] + 0.6 * q[1:-1, j - 1]) / pivot
            for j in range(n - 2, 0, -1):
                field[1:-1, j] = p[1:-1, j] * field[1:-1, j + 1] + q[1:-1, j]
    return (u,)


def levinson_durbin(n=9):
    r = 0.8 ** np.arange(1, n + 1) * np.cos(np.arange(n))
    y = np.empty_like(r)
    alpha, beta = -r[0], 1.0
    y[0] = -r[0]
    for k in range(1, n):
        beta *= 1.0 - alpha * alpha
        alpha = -(r[k] + np.dot(np.flip(r[:k]), y[:k])) / beta
        y[:k] += alpha * np.flip(y[:k])
        y[k] = alpha
    return (y,)


def convolution_layer():
    images = _matrix(3 * 7, 6 * 2).reshape(3, 7, 6, 2).astype(np.float32)
    weights = _matrix(9, 2 * 4, 2).reshape(3, 3, 2, 4).astype(np.float32)
    padded = np.zeros((3, 9, 8, 2), np.float32)
    padded[:, 1:-1, 1:-1] = images
    out = np.empty((3, 7, 6, 4), dtype=np.float32)
    for i in range(7):
        for j in range(6):
            window = padded[:, i : i + 3, j : j + 3, :, np.newaxis]
            out[:, i, j, :] = np.sum(window * weights[np.newaxis], axis=(1, 2, 3))
    out = (out - out.mean(axis=0, keepdims=True)) / np.sqrt(np.std(out, axis=0) + 1e-2)
    return (np.maximum(out, 0)[:, :6].reshape(3, 3, 2, 3, 2, 4).max(axis=(2, 4)),)


def mandelbrot_with_masks(limit=12):
    x = np.linspace(-2, 0.7, 19, dtype=np.float64)
    c = x + np.linspace(-1.1, 1.2, 13)[:, None] * 1j
    counts, z = np.zeros(c.shape, dtype=np.int64), np.zeros(c.shape, np.complex128)
    for n in range(limit):
        alive = np.less(abs(z), 2.0)
        counts[alive] = n
        z[alive] = z[alive] ** 2 + c[alive]
    counts[counts == limit - 1] = 0
    return z, counts


def mandelbrot_that_shrinks(nx=14, ny=9):
    xi, yi = np.mgrid[0:nx, 0:ny]
    c = np.linspace(-2.1, 0.7, nx)[xi] + np.linspace(-1.1, 1.2, ny)[yi] * 1j
    escaped = np.zeros(c.shape, dtype=np.uint32)
    xi, yi, c = xi.ravel(), yi.ravel(), c.ravel()
    z = np.zeros(c.shape, np.complex128)
    for i in range(9):
        if not len(z):
            break
        np.multiply(z, z, z)
        np.add(z, c, z)
        gone = abs(z) > 2.0
        escaped[xi[gone], yi[gone]] = i + 1
        np.logical_not(gone, gone)
        z, c, xi, yi = z[gone], c[gone], xi[gone], yi[gone]
    return escaped.T, z


def sparse_products(n=12):
    dense = np.where(_matrix(n, n, 4) > 0.2, _matrix(n, n), 0)
    rows, columns = np.nonzero(dense)
    values, x = dense[rows, columns], np.sin(np.arange(n))
    starts = np.concatenate(([0], np.cumsum(np.bincount(rows, minlength=n)))).astype(np.uint32)
    y = np.empty(starts.size - 1, values.dtype)
    for i in range(n):
        y[i] = values[starts[i] : starts[i + 1]] @ x[columns[starts[i] : starts[i + 1]]]
    return y, np.bincount(rows, weights=values * x[columns], minlength=n)


def correlation_by_columns(n=15, m=6):
    data = _matrix(n, m, 7)
    data[:, 2] = 0.5
    deviation = np.std(data, axis=0)
    deviation[deviation <= 0.1] = 1.0
    data -= np.mean(data, axis=0)
    data /= np.sqrt(np.float64(n)) * deviation
    result = np.eye(m, dtype=data.dtype)
    for i in range(m - 1):
        result[i + 1 :, i] = result[i, i + 1 :] = data[:, i] @ data[:, i + 1 :]
    return result, np.cov(data, rowvar=False)


def shortest_paths(n=10):
    path = np.fromfunction(lambda i, j: i * j % 7 + 1, (n, n), dtype=np.int32)
    path[np.add.outer(np.arange(n), np.arange(n)) % 3 == 0] = 999
    for k in range(n):
        path[:] = np.minimum(path[:], np.add.outer(path[:, k], path[k, :]))
    return (path,)


def planets(n=9, steps=3, dt=0.01):
    position, velocity = _matrix(n, 3, 2) + np.arange(n).reshape(n, 1), _matrix(n, 3, 6)
    mass = 2.0 * np.ones((n, 1)) / n
    velocity -= np.mean(mass * velocity, axis=0) / np.mean(mass)
    energy = np.ndarray(steps, dtype=np.float64)
    for step in range(steps):
        dx, dy, dz = (position[:, d : d + 1].T - position[:, d : d + 1] for d in range(3))
        inverse = dx**2 + dy**2 + dz**2
        inverse[inverse > 0] = inverse[inverse > 0] ** (-1.5)
        velocity += np.hstack([(d * inverse) @ mass for d in (dx, dy, dz)]) * dt
        position += velocity * dt
        energy[step] = np.sum(np.sum(np.triu(-(mass * mass.T) * np.cbrt(inverse), 1)))
    return position, energy


def lattice_boltzmann(nx=9, ny=7):
    moves = [(0, 0), (0, 1), (1, 0), (0, -1), (-1, 0)]
    cx, cy = np.array(moves).T
    weights = np.array([1 / 3] + [1 / 6] * 4)
    x, y = np.meshgrid(range(nx), range(ny))
    wall = (x - 3) ** 2 + (y - 3) ** 2 < 2
    f = np.ones((ny, nx, 5)) + 0.1 * np.cos(2 * np.pi * x / nx)[..., None]
    for _ in range(3):
        for i, move in enumerate(moves):
            f[:, :, i] = np.roll(f[:, :, i], move, axis=(1, 0))
        bounced = f[wall, :][:, [0, 3, 4, 1, 2]]
        density = np.sum(f, 2)
        ux, uy = np.sum(f * cx, 2) / density, np.sum(f * cy, 2) / density
        for i, w in enumerate(weights):
            f[:, :, i] += (density * w * (1 + 3 * (cx[i] * ux + cy[i] * uy)) - f[:, :, i]) / 0.6
        f[wall, :] = bounced
    return (f,)


def multigrid_cycle(n=17):
    def smooth(u, f):
        for a, b in (1, 1), (2, 2), (1, 2), (2, 1):
            around = u[a - 1 : -2 : 2, b:-1:2] + u[a + 1 :: 2, b:-1:2]
            around += u[a:-1:2, b - 1 : -2 : 2] + u[a:-1:2, b + 1 :: 2]
            u[a:-1:2, b:-1:2] = (around + f[a:-1:2, b:-1:2]) / 4

    def cycle(u, f):
        smooth(u, f)
        if len(u) > 3:
            laplacian = np.diff(u, 2, axis=0)[:, 1:-1] + np.diff(u, 2, axis=1)[1:-1]
            residual = np.pad(f[1:-1, 1:-1] + laplacian, 1)[::2, ::2]
            coarse = cycle(np.zeros_like(residual), 2 * residual)
            u += np.kron(coarse, np.ones((2, 2)))[:-1, :-1]
            smooth(u, f)
        return u

    return (cycle(np.zeros((n, n)), _matrix(n, n)),)


def particles_in_cells(count=50, cells=8):
    x = np.mod(np.arange(count) * 0.618034, 1.0) * cells
    v = np.sign(np.sin(x + 0.1))
    for _ in range(3):
        left = np.floor(x).astype(int)
        share, charge = x - left, np.zeros(cells)
        np.add.at(charge, left, 1 - share)
        np.add.at(charge, (left + 1) % cells, share)
        field = np.cumsum(charge - charge.mean())
        v += 0.1 * np.interp(x, np.arange(cells), field)
        x = (x + 0.1 * v) % cells
    return x, np.histogram(v, 5)[0], np.histogram(x, 4, weights=v)[0], np.gradient(field)


def stockham_transform(radix=2, levels=4):
    n = radix**levels
    i, j = np.mgrid[0:radix, 0:radix]
    butterfly = np.exp(-2.0j * np.pi * i * j / radix)
    y = np.exp(1j * np.arange(n) ** 2)
    for level in range(levels):
        done, left = radix**level, radix ** (levels - level - 1)
        twiddles = np.exp(-2.0j * np.pi * np.outer(range(radix), range(done)) / (done * radix))
        turned = np.transpose(np.reshape(y, (done, radix, left)), axes=(1, 0, 2))
        spun = turned * np.repeat(twiddles.reshape(radix, done, 1), left, axis=2)
        y[:] = np.reshape(butterfly @ np.reshape(spun, (radix, -1)), (n,))
    return (y,)


def alignment_table(n=7):
    first, second = np.arange(n) * 3 % 4, np.arange(n) ** 2 % 4
    table = np.zeros((n + 1, n + 1), np.int32)
    for i in range(1, n + 1):
        for j in range(1, n + 1):
            match = 2 if first[i - 1] == second[j - 1] else -1
            table[i, j] = max(0, table[i - 1, j - 1] + match, table[i - 1, j] - 1)
    return table, np.array(np.unravel_index(table.argmax(), table.shape))


def checksum():
    crc = 0xFFFF
    for byte in (np.arange(3) * 77 % 256).astype(np.uint8):
        current = 0xFF & byte
        for _ in range(8):
            crc = (crc >> 1) ^ 0x8408 if (crc & 1) ^ (current & 1) else crc >> 1
            current >>= 1
    return (np.int64(~crc & 0xFFFF),)


def conjugate_gradients(n=14):
    a = 4 * np.eye(n) - np.diag(np.ones(n - 1), 1) - np.diag(np.ones(n - 1), -1)
    r = np.cos(np.arange(n, dtype=float))
    x, p, history = np.zeros(n), r.copy(), [r.dot(r)]
    while np.sqrt(history[-1]) > 1e-4:
        product = a.dot(p)
        step = history[-1] / np.inner(p, product)
        x, r = x + step * p, r - step * product
        history.append(r.dot(r))
        p = r + history[-1] / history[-2] * p
    return x, np.array(history)


def tensor_contractions():
    a, c = _matrix(12, 5).reshape(3, 4, 5), _matrix(5, 5, 2)
    a[:] = np.reshape(np.reshape(a, (3, 4, 1, 5)) @ c, (3, 4, 5))
    return np.einsum("ijk,ijl->kl", a, a), np.tensordot(a, c, axes=([2], [0])), np.trace(c)


def radial_profile(rings=5):
    radius, counts = np.abs(_matrix(60, 1, 3)).reshape(-1), np.sin(np.arange(60.0))
    radius.shape = counts.shape = 6, 10
    largest, profile = radius.max(), np.zeros(rings, dtype=np.float64)
    for i in range(rings):
        ring = np.logical_and(largest * i / rings <= radius, radius < largest * (i + 1) / rings)
        profile[i] = counts[ring].mean()
    return profile, np.median(counts, axis=0), np.percentile(radius, [10, 90])


def contour_integral(n=5):
    slabs = (_matrix(3 * n, n) + 1j * _matrix(3 * n, n, 4)).reshape(3, n, n) + np.eye(n)
    total = np.zeros((n, 2), dtype=np.complex128)
    for z in np.array([0.5, 1.5, 0.7]) * np.exp(1j * np.arange(3)):
        matrix = np.zeros((n, n), dtype=np.complex128)
        for k in range(3):
            matrix += np.power(z, 1 - k) * slabs[k]
        solution = np.linalg.solve(matrix, _matrix(n, 2))
        total += -solution if abs(z) < 1.0 else solution * z
    return (total,)


def stiffness_assembly(n=4):
    nodes = np.stack(np.meshgrid(*[np.linspace(0, 1, n)] * 2, indexing="ij"), -1).reshape(-1, 2)
    corner = np.arange(n * n).reshape(n, n)[:-1, :-1].flatten()
    triangles = np.r_[corner[:, None] + [0, n, 1], corner[:, None] + [1, n, n + 1]]
    edges = np.roll(nodes[triangles], 1, axis=1) - np.roll(nodes[triangles], 2, axis=1)
    areas = np.abs(np.linalg.det(edges[:, :2])) / 2
    local = edges @ edges.swapaxes(1, 2) / (4 * areas[:, None, None])
    stiffness = np.zeros((n * n,) * 2)
    np.add.at(stiffness, (triangles[:, :, None], triangles[:, None, :]), local)
    free = np.flatnonzero(~np.any((nodes == 0) | (nodes == 1), axis=1))
    return stiffness, np.linalg.solve(stiffness[np.ix_(free, free)], np.ones(len(free)))


def viterbi(states=4, length=9):
    moves, emits = _matrix(states, states, 3), np.sin(_matrix(states, 3, 5) * 40)
    seen = np.arange(length) ** 2 % 3
    score, back = emits[:, seen[0]], []
    for symbol in seen[1:]:
        candidates = score[:, None] + moves
        back.append(candidates.argmax(0))
        score = candidates.max(0) + emits[:, symbol]
    path = [int(np.argmax(score))]
    for pointers in reversed(back):
        path.append(pointers[path[-1]])
    return np.asarray(path[::-1]), score


def game_of_life(n=9):
    board = np.zeros((n, n), dtype=bool)
    board[[0, 1, 2, 2, 2], [1, 2, 0, 1, 2]] = True
    for _ in range(4):
        around = sum(np.roll(board, (i, j), (0, 1)) for i in (-1, 0, 1) for j in (-1, 0, 1)) - board
        board = (around == 3) | (board & (around == 2))
    return board, np.argwhere(board)


def recursive_filter(n=8, alpha=0.25):
    image = _matrix(n, n + 1).astype("float32")
    gain, pole = (1.0 - np.exp(-alpha)) ** 2, 2.0 ** (-alpha)
    out = np.empty_like(image)
    out[:, -1] = out[:, -2] = 0.0
    for j in range(image.shape[1] - 3, -1, -1):
        out[:, j] = gain * image[:, j + 1] + pole * out[:, j + 1] - np.float32(0.1) * out[:, j + 2]
    total = 0.0
    for i in range(n):
        total += np.tanh(out[i, i])
    return out + total, np.clip(out, -0.01, None) * gain


def neighbour_forces(n=13, box=3.0):
    position = box * (_matrix(n, 3, 7) + 0.4) + np.arange(n)[:, None] / 7.3
    i, j = np.triu_indices(n, k=1)
    apart = position[i] - position[j]
    apart -= box * np.round(apart / box)
    squared = np.einsum("ij,ij->i", apart, apart)
    near = (squared < 1.5).nonzero()[0]
    pull = apart[near] * np.exp(-squared[near, np.newaxis])
    force = np.zeros_like(position)
    np.add.at(force, i[near], pull)
    np.subtract.at(force, j[near], pull)
    return force, np.sort(squared)[:3]
