/* The CPU's primitives, which backend.c gathers into its table, and the memory that they work in. */
#ifndef TALLOW_CPU_CPU_H
#define TALLOW_CPU_CPU_H

#include "core/backend.h"

tl_status cpu_map(tl_stream *stream, const map_args *args);
bool cpu_map_few(const few_args *args);
tl_status cpu_reduce(tl_stream *stream, const reduce_args *args);
tl_status cpu_phases(tl_stream *stream, pass_list phases);
tl_status cpu_list(tl_stream *stream, pass_list list);
tl_status cpu_scan(tl_stream *stream, const scan_args *args);
tl_status cpu_sort(tl_stream *stream, const sort_args *args);
tl_status cpu_gather(tl_stream *stream, const index_args *args);
tl_status cpu_scatter(tl_stream *stream, const index_args *args);
tl_status cpu_random(tl_stream *stream, const random_args *args);
tl_status cpu_matmul(tl_stream *stream, const matmul_args *args);
tl_status cpu_conv(tl_stream *stream, const conv_args *args);
tl_status cpu_pool(tl_stream *stream, const pool_args *args);
tl_status cpu_softmax(tl_stream *stream, const softmax_args *args);
tl_status cpu_attention(tl_stream *stream, const attention_args *args);
tl_status cpu_fft(tl_stream *stream, const struct fft_args *args);
tl_status cpu_recurrence(tl_stream *stream, const struct recurrence_args *args);
tl_status cpu_alignment(tl_stream *stream, const struct alignment_args *args);
tl_status cpu_distance(tl_stream *stream, const struct distance_args *args);
bool cpu_has_phases(tl_stream *stream, pass_list phases);
bool cpu_has_epilogue(const matmul_args *args, const map_args *map, int product);
tl_status cpu_suppress(tl_stream *stream, const struct suppression_args *args);
tl_status cpu_decompose(tl_stream *stream, const struct decomposition_args *args);
bool cpu_has_softmax(const softmax_args *args);
bool cpu_has_attention(tl_stream *stream, const attention_args *args);

/* The caching allocator, for tensors and for a primitive's workspace. The stream may be NULL. */
tl_status cpu_allocate(tl_stream *stream, size_t bytes, block *memory);
bool cpu_try_to_allocate(size_t bytes, block *memory); /* reports no failure */
void cpu_release(block memory);
tl_status cpu_memory_stats(int index, tl_memory_stats *stats);
void cpu_reset_peak_memory(int index);
tl_status cpu_empty_cache(int index);

/* The machine's memory, swap included. */
size_t cpu_total_memory(void);

#endif
