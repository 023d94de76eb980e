"""Small programs of the kinds that distributed array libraries get wrong in the field.

Each takes the namespace and `put`, which makes an array with some sharding, and
returns a tuple. NumPy gives the right answer. test_cases.py sweeps the shardings.
"""


def raised(call):
    """The name of the exception that observing `call()` raises."""
    try:
        call().tolist()
    except Exception as error:
        return next(c.__name__ for c in type(error).__mro__ if c.__module__ == "builtins")
    return "nothing"


def mean_of_unequal_shards(np, put):
    return (put([1.0, 2, 3, 4, 100]).mean(),)


def empty_shards_add_the_identity(np, put):
    x = put([-7.0, -3, -5])
    return (
        x.max(),
        x.prod(),
        x.var(),
        (x < 0).all(),
        put([-7, -3], "int8").max(),
        put([9], "uint8").min(),
    )


def masks_that_empty_shards(np, put):
    y = put([1.0, 2, 3, 4, 9, 11])
    return y[y > 8].min(), y[y > 8].std(), y[y > 99].sum(), raised(lambda: y[y > 99].max())


def halo_wider_than_a_shard(np, put):
    x = put([0, 1, 8, 27, 64, 125])
    return x[4:] - 2 * x[2:-2] + x[:-4], np.roll(x, 10)


def nan_wins_wherever_it_is(np, put):
    found = []
    for at in range(6):
        x = put([float("nan") if i == at else (i * 5) % 7 for i in range(6)])
        found += [x.max(), x.min(), x.argmax(), np.nanmax(x)]
    return tuple(found)


def argmax_ties_go_to_the_first_index(np, put):
    a = put([[0, 1, 2, 7], [7, 3, 4, 5]])
    return a.argmax(), a.argmax(1)


def scalar_is_added_once(np, put):
    return (put([1.0, 2, 3, 4, 5, 6]).sum() + 100,)


def nonlinear_step_after_a_split_contraction(np, put):
    c = put([[3.0, -4], [0.5, 0.5]]) @ put([[1.0, 2], [1, -1]])
    return np.maximum(c, 0), (c * c).sum(), c.astype(np.int64)


def cached_plan_takes_new_scalars(np, put):
    x = put([1.0, 2, 3, 4])
    return tuple(float(x.sum() * dt) for dt in (0.5, 0.25, 2.0))


def replicas_are_not_summed(np, put):
    a, b = put([1, 2]), put([10, 20, 30, 40])
    return np.concatenate([a, b]), b.sum()


def reshape_across_the_split(np, put):
    a = put([[0, 1, 2, 3], [4, 5, 6, 7], [8, 9, 10, 11]])
    return a.reshape(4, 3), a.T.ravel(), a.reshape(2, 3, 2).sum(-1)


def negative_steps(np, put):
    x = put([0, 10, 20, 30, 40, 50, 60])
    y = x.copy()
    y[-9:1:-1] = -1
    return x[-9::-1], x[0::-2], x[5:0:-2], x[::-1] - x, y


def all_pairs_of_two_split_arrays(np, put):
    p, q = put([0, 10, 20, 30]), put([29, 11, 1])
    return (abs(p[:, None] - q[None, :]).argmin(1),)


def overlapping_update_reads_first(np, put):
    x, z, big = put([1, 2, 3, 4, 5, 6]), put([0, 1, 2, 3, 4, 5]), put([1] * 100_003)
    x[1:] += x[:-1]
    z[:] = z[::-1]
    big[1:] += big[:-1]
    return x, z, big.max(), big.sum()


def pending_value_ignores_later_writes(np, put):
    u = put([0.0, 8, 0, 8, 0, 8])
    old, later = u.copy(), u * 2
    u[1:-1] = (old[:-2] + old[2:]) / 2
    return u, later


def views_write_through(np, put):
    a = put([[1, 2, 3], [4, 5, 6]])
    column, flat = a.T[1], a.reshape(6)
    column *= 10
    flat[5] = -1
    return a, column, flat


def small_and_empty_products(np, put):
    a = put([[i * 5.0 + j - 9 for j in range(5)] for i in range(4)])
    b = put([[(i * 2 + j) % 3 - 1.0 for j in range(2)] for i in range(5)])
    return a @ b, a[:, :0] @ b[:0], a[1:, 1:] @ a[:2, 1:].T


def variance_far_from_zero(np, put):
    x = put([1.0, 2, 3, 4, 10]) + 3e9
    return x.var(), x.var(ddof=1)


def narrow_integers_wrap_and_unsigned_compare(np, put):
    wide = put([[100] * 100] * 3, "int8")
    return wide.sum(0, dtype=np.int8), wide.sum(0), put([1, 2**63, 5], "uint64").max()


def bad_index_on_one_rank(np, put):
    x = put([0.0, 1, 2, 3, 4, 5])
    return raised(lambda: x[put([0, 1, 2, 3, 4, 6])]), x[put([5, -6, 2])], x.sum()


def attention_with_uneven_heads(np, put):
    def weights(seed, *shape):
        return put((np.sin(seed * np.arange(shape[0] * shape[1]) ** 2) / 2).reshape(shape).tolist())

    x = weights(1, 15, 12).reshape(3, 5, 12)
    q, k, v = ((x @ weights(s, 12, 12)).reshape(3, 5, 3, 4) for s in (2, 3, 4))
    s = np.where(np.tri(5, dtype=bool), np.einsum("bihd,bjhd->bhij", q, k) / 2, -np.inf)
    e = np.exp(s - s.max(-1, keepdims=True))
    e /= e.sum(-1, keepdims=True)
    return (x + np.einsum("bhij,bjhd->bihd", e, v).reshape(3, 5, 12) @ weights(5, 12, 12) + 0.25,)
