#include "sharding/layout/mesh.h"

#include "ops/base/arithmetic.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>

enum { SHARED = 0 }; /* the size of an axis written as `*`, until it is worked out */

const char *after_spaces(const char *text)
{
    while (isspace((unsigned char)*text))
        text++;
    return text;
}

int name_length(const char *text)
{
    int length = 0;
    while (isalpha((unsigned char)text[length]) || text[length] == '_' ||
           (length > 0 && isdigit((unsigned char)text[length])))
        length++;
    return length;
}

int mesh_find_axis(const Mesh *mesh, const char *name, int length)
{
    for (int a = 0; a < mesh->axis_count; a++)
        if ((int)strlen(mesh->axes[a].name) == length &&
            !memcmp(mesh->axes[a].name, name, (size_t)length))
            return a;
    return -1;
}

/* Largest first. */
static int prime_factors(int number, int *primes)
{
    int count = 0;
    for (int prime = 2; number > 1; prime++) {
        if (prime > number / prime) /* what is left has no smaller factor */
            prime = number;
        for (; number % prime == 0; number /= prime) {
            memmove(primes + 1, primes, (size_t)count++ * sizeof *primes);
            primes[0] = prime;
        }
    }
    return count;
}

static const char *parse_axis(Mesh *mesh, const char *text, const char *at, Error *error)
{
    int length = name_length(at);
    const char *size = after_spaces(at + length), *problem = NULL;
    if (length == 0 || *size != '=')
        problem = "expected an axis such as \"data=2\" or \"model=*\"";
    else if (length >= MAX_AXIS_NAME)
        problem = "an axis name may have at most 31 characters";
    else if (mesh->axis_count == MAX_AXES)
        problem = "a mesh may have at most 8 axes";
    else if (mesh_find_axis(mesh, at, length) >= 0)
        problem = "an axis is repeated";
    if (!problem) {
        size = after_spaces(size + 1);
        char *end = (char *)size + 1;
        long number = *size == '*' ? SHARED : strtol(size, &end, 10);
        if (*size == '*' || (number >= 1 && number <= MAX_RANKS)) {
            MeshAxis *axis = &mesh->axes[mesh->axis_count++];
            memcpy(axis->name, at, (size_t)length);
            axis->size = (int)number;
            return after_spaces(end);
        }
        problem = "an axis size must be * or a whole number from 1 to 16777216";
    }
    error_set(error, ERROR_VALUE, "mesh \"%.200s\": %s, at \"%.40s\"", text, problem, at);
    return NULL;
}

static bool share_ranks(Mesh *mesh, const char *text, int ranks, Error *error)
{
    int64_t fixed = 1;
    int shared[MAX_AXES], shared_count = 0;
    for (int a = 0; a < mesh->axis_count; a++) {
        if (mesh->axes[a].size == SHARED) {
            shared[shared_count++] = a;
            mesh->axes[a].size = 1;
        }
        fixed = saturating_multiply(fixed, mesh->axes[a].size);
    }
    if (shared_count ? ranks % fixed != 0 : ranks != fixed)
        return error_set(
            error, ERROR_VALUE, "mesh \"%.200s\" needs %s%lld rank%s, but the job has %d", text,
            shared_count ? "a multiple of " : "", (long long)fixed, fixed == 1 ? "" : "s", ranks);
    int primes[MAX_FACTORS], count = prime_factors(ranks / (int)fixed, primes);
    for (int p = 0; p < count; p++) {
        MeshAxis *smallest = &mesh->axes[shared[0]];
        for (int s = 1; s < shared_count; s++)
            if (mesh->axes[shared[s]].size < smallest->size)
                smallest = &mesh->axes[shared[s]];
        smallest->size *= primes[p];
    }
    return true;
}

bool mesh_parse(Mesh *mesh, const char *text, int ranks, Error *error)
{
    if (ranks < 1 || ranks > MAX_RANKS)
        return error_set(error, ERROR_VALUE, "a job has from 1 to %d ranks, not %d", MAX_RANKS,
                         ranks);
    Mesh parsed = {.size = ranks};
    const char *at = after_spaces(text);
    do {
        if (!(at = parse_axis(&parsed, text, at, error)))
            return false;
        if (*at && *at != ',')
            return error_set(error, ERROR_VALUE, "mesh \"%.200s\": expected a comma at \"%.40s\"",
                             text, at);
        at = after_spaces(at + (*at == ','));
    } while (*at);
    if (!share_ranks(&parsed, text, ranks, error))
        return false;

    for (int a = 0, stride = ranks; a < parsed.axis_count; a++) {
        MeshAxis *axis = &parsed.axes[a];
        int primes[MAX_FACTORS];
        axis->first_factor = parsed.factor_count;
        axis->factor_count = prime_factors(axis->size, primes);
        for (int p = 0; p < axis->factor_count; p++) {
            stride /= primes[p];
            parsed.factors[parsed.factor_count++] = (MeshFactor){primes[p], stride, a};
        }
    }
    *mesh = parsed;
    size_t length = 0;
    for (int a = 0; a < parsed.axis_count; a++)
        length += (size_t)snprintf(mesh->text + length, sizeof mesh->text - length, "%s%s=%d",
                                   a ? ", " : "", parsed.axes[a].name, parsed.axes[a].size);
    return true;
}

int mesh_group_size(const Mesh *mesh, FactorSet factors)
{
    int size = 1;
    for (int f = 0; f < mesh->factor_count; f++)
        size *= factors >> f & 1 ? mesh->factors[f].size : 1;
    return size;
}

int mesh_group_index(const Mesh *mesh, FactorSet factors, int rank)
{
    int index = 0;
    for (int f = 0; f < mesh->factor_count; f++)
        if (factors >> f & 1)
            index = index * mesh->factors[f].size + mesh_coordinate(mesh, rank, f);
    return index;
}

int mesh_group_member(const Mesh *mesh, FactorSet factors, int rank, int index)
{
    for (int f = mesh->factor_count; f--;)
        if (factors >> f & 1) {
            const MeshFactor *factor = &mesh->factors[f];
            rank += (index % factor->size - mesh_coordinate(mesh, rank, f)) * factor->stride;
            index /= factor->size;
        }
    return rank;
}
