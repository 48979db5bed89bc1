/* Reading and checking the indices of a gather or a scatter. */
#ifndef TALLOW_CPU_INDICES_H
#define TALLOW_CPU_INDICES_H

#include "cpu/tile.h"

enum { TASK_INDICES = 32 << 10 };

static inline const int64_t *read_indices(const tile_port *port, int64_t start, int64_t count, int64_t *buffer) {
    if (port->access == ACCESS_DENSE) return (const int64_t *)port->data + start;
    port_read(port, start, count, buffer);
    return buffer;
}

/* Fails with the first index that is out of bounds. */
tl_status check_all_indices(const index_args *args);

#endif
