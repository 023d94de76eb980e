/* A line too long for one rank is folded into a matrix, and transformed in two passes with a phase
 * between them. A length with no fair pair of factors becomes a convolution of one that has. */
#include "runtime/fft/transform.h"
#include "runtime/record/record.h"

#include <math.h>

/* A folded line needs about this many rows for each rank, or the ranks are unevenly loaded. */
enum { MIN_FACTOR_PER_RANK = 4 };

/* exp(2 pi i * turns / period), for integer `turns`. Reducing them first keeps every bit. */
static shale_array phase(shale_array turns, int64_t period, bool positive, Type type)
{
    shale_context *cx = turns.context;
    double step = (positive ? 2 : -2) * M_PI / (double)period;
    shale_array angle = shale_multiply(shale_remainder(turns, shale_scalar_int(cx, period)),
                                       shale_scalar(cx, step));
    return record_cast(shale_make_complex(shale_cos(angle), shale_sin(angle)), type);
}

/* These work along the last dimension of a complex array. */
static shale_array folded(shale_array a, int64_t rows, bool is_inverse, double scale)
{
    if (!array_shape(a))
        return a;
    shale_context *cx = a.context;
    Shape line = *array_shape(a), matrix = line;
    int last = line.ndim - 1;
    Shape fold = {2, {rows, line.extent[last] / rows}};
    matrix.extent[last] = rows;
    matrix.extent[matrix.ndim++] = fold.extent[1];

    a = shale_reshape(a, matrix.ndim, matrix.extent);
    a = pass_record(a, (Pass){1U << last, is_inverse, -1, scale}, 0);
    shale_array turns = shale_multiply(record_index(cx, &fold, 0), record_index(cx, &fold, 1));
    a = shale_multiply(a, phase(turns, line.extent[last], is_inverse, array_type(a)));
    a = pass_record(a, (Pass){2U << last, is_inverse, -1, 1}, 0);
    return shale_reshape(shale_matrix_transpose(a), line.ndim, line.extent);
}

/* Bluestein's identity: jk = (j^2 + k^2 - (k - j)^2) / 2. */
static shale_array convolved(shale_array a, int64_t n, int last, bool is_inverse, double scale)
{
    shale_context *cx = a.context;
    Type type = array_type(a);
    int bits = 64 - __builtin_clzll((uint64_t)(2 * n - 2));
    int64_t padded = (int64_t)1 << bits, rows = (int64_t)1 << bits / 2;
    shale_array index = record_index(cx, &(Shape){1, {padded}}, 0);
    shale_array distance =
        shale_minimum(index, shale_subtract(shale_scalar_int(cx, padded), index));
    shale_array chirp = phase(shale_square(distance), 2 * n, is_inverse, type);

    shale_array signal = folded(shale_multiply(fft_resize(a, last, padded), chirp), rows, false, 1);
    shale_array filter = folded(shale_conj(chirp), rows, false, 1);
    a = folded(shale_multiply(signal, filter), rows, true, scale / (double)padded);
    return fft_resize(shale_multiply(a, chirp), last, n);
}

/* All `n` frequencies of a real signal, from the first n / 2 + 1. */
static shale_array mirrored(shale_array half, int64_t n)
{
    shale_array rest = shale_conj(shale_slice_axis(half, -1, (n - 1) / 2, 0, -1));
    return shale_concatenate(2, (shale_array[]){half, rest}, -1);
}

shale_array fft_long_line(shale_array a, Pass pass, int64_t length)
{
    if (!array_shape(a))
        return a;
    int dim = __builtin_ctz(pass.dims), last = array_shape(a)->ndim - 1;
    bool is_real = pass.real_dim >= 0;
    a = shale_swapaxes(a, dim, last);
    if (is_real && pass.is_inverse)
        a = mirrored(a, length);
    else if (is_real)
        a = record_cast(a, array_type(a) == TYPE_FLOAT32 ? TYPE_COMPLEX64 : TYPE_COMPLEX128);

    int64_t rows = (int64_t)sqrt((double)length);
    int64_t enough = min64(MIN_FACTOR_PER_RANK * (int64_t)shale_size(a.context), rows / 4);
    while (length % rows != 0)
        rows--;
    if (rows >= enough)
        a = folded(a, rows, pass.is_inverse, pass.scale);
    else if (length > INT32_MAX)
        return context_fail(a.context, ERROR_UNSUPPORTED,
                            "an FFT of over 2^31 points needs a length with two large factors");
    else
        a = convolved(a, length, last, pass.is_inverse, pass.scale);

    if (is_real)
        a = pass.is_inverse ? shale_real(a) : fft_resize(a, last, length / 2 + 1);
    return shale_copy(shale_swapaxes(a, dim, last));
}
