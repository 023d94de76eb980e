/* Shares work among a rank's threads: Backend's scratch_size, launch, combine and copy. */
#ifndef OPS_CPU_THREADS_H
#define OPS_CPU_THREADS_H

#include "ops/kernel/backend.h"

size_t threads_scratch_size(const Kernel *kernel, const Product *product, int threads);
int threads_launch(Queue *queue, const Task *task, char *const *buffers, const int64_t *arguments,
                   Repeat repeat);
int threads_call(const Executable *executable, const KernelCall *calls, int count);
void threads_combine(Queue *queue, const Executable *combiner, char *const *into, char *const *from,
                     int64_t count);
void threads_copy(Queue *queue, const Shape *shape, int size, void *to, const int64_t *to_strides,
                  const void *from, const int64_t *from_strides);

#endif
