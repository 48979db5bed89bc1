#include <stdio.h>
#include <unistd.h>

#include "core/grid.h"
#include "core/resize.h"
#include "core/segment.h"
#include "core/selection.h"
#include "cpu/cpu.h"
#include "cpu/isa.h"
#include "cpu/kept.h"

static int device_count(void) { return 1; }

static tl_stream *open_device(int index) {
    (void)index;
    static tl_stream stream = {.device = {TL_CPU, 0}};
    return cpu_isa_check() == TL_OK ? &stream : NULL;
}

static tl_status describe(int index, tl_device_info *info) {
    (void)index;
    *info = (tl_device_info){
        .name = "cpu", .processors = (int)sysconf(_SC_NPROCESSORS_ONLN), .total_memory = cpu_total_memory()};
    snprintf(info->instruction_set, sizeof info->instruction_set, "%s", cpu_isa_name());
    return TL_OK;
}

/* A primitive has finished when it returns. */
static tl_status synchronize(int index) {
    (void)index;
    return TL_OK;
}

const tl_backend cpu_backend = {
    .name = "cpu",
    .map = cpu_map,
    .map_few = cpu_map_few,
    .reduce = cpu_reduce,
    .phases = cpu_phases,
    .list = cpu_list,
    .has_phases = cpu_has_phases,
    .has_epilogue = cpu_has_epilogue,
    .scan = cpu_scan,
    .sort = cpu_sort,
    .select = cpu_select,
    .search = cpu_search,
    .compact = cpu_compact,
    .gather = cpu_gather,
    .scatter = cpu_scatter,
    .random = cpu_random,
    .matmul = cpu_matmul,
    .conv = cpu_conv,
    .pool = cpu_pool,
    .softmax = cpu_softmax,
    .attention = cpu_attention,
    .recurrence = cpu_recurrence,
    .alignment = cpu_alignment,
    .distance = cpu_distance,
    .fft = cpu_fft,
    .decompose = cpu_decompose,
    .suppress = cpu_suppress,
    .segment = cpu_segment,
    .resize = cpu_resize,
    .grid = cpu_grid,
    .has_softmax = cpu_has_softmax,
    .has_attention = cpu_has_attention,
    .is_told_what_to_drop = true,
    .device_count = device_count,
    .open = open_device,
    .describe = describe,
    .synchronize = synchronize,
    .allocate = cpu_allocate,
    .release = cpu_release,
    .forget = kept_forget,
    .memory_stats = cpu_memory_stats,
    .reset_peak_memory = cpu_reset_peak_memory,
    .empty_cache = cpu_empty_cache,
};
