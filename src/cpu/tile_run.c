/* Runs a tile plan: finds each port's elements, in place where it can, and calls the loops. */
#include "core/error.h"
#include "core/integer.h"
#include "cpu/cpu.h"
#include "cpu/tile.h"

enum { CONSTANT_BYTES = PACK * sizeof(uint64_t) };

/* In memory a machine is followed by its constants, then its buffers. */
struct tile_machine {
    const tile_plan *plan;
    struct {
        char *buffer;
        int64_t phase, count; /* what the buffer holds of a strided port that is only loaded */
    } ports[MAX_PORTS];
    int stream_count;
    struct {
        const char *data;
        int64_t bytes;
    } streams[MAX_OPERANDS]; /* the dense ports */
    tile_array values[];
};

/* A position in a port: its index in each dimension, and the element's offset. */
typedef struct {
    int64_t index[TL_MAX_DIMS], offset;
} cursor;

static void seek(const tile_port *port, int64_t position, cursor *at) {
    int last = port->ndim - 1;
    at->offset = 0;
    for (int d = 0; d < last; d++) {
        at->index[d] = position % port->size[d];
        position /= port->size[d];
        at->offset += at->index[d] * port->stride[d];
    }
    at->index[last] = position;
    at->offset += position * port->stride[last];
}

/* Moves on along dimension d, at most to its end. */
static void advance(const tile_port *port, cursor *at, int d, int64_t distance) {
    for (; d < port->ndim; d++, distance = 1) {
        at->index[d] += distance;
        at->offset += distance * port->stride[d];
        if (at->index[d] < port->size[d]) return;
        at->index[d] = 0;
        at->offset -= port->size[d] * port->stride[d];
    }
}

/* Copies a part of a row, or else as many whole rows as lie evenly spaced, until `count` elements have been moved. */
static void transfer(const tile_port *port, cursor *at, int64_t count, char *dense, bool reading) {
    copy_loop copy = copy_loop_for(port->bytes);
    while (count > 0) {
        int64_t length = min64(count, port->size[0] - at->index[0]);
        bool whole = length == port->size[0] && port->ndim > 1;
        int64_t rows = whole ? min64(count / length, port->size[1] - at->index[1]) : 1;
        strided_rows packed = {dense, length, 1};
        strided_rows spread = {port->data + at->offset * port->bytes, whole ? port->stride[1] : 0, port->stride[0]};
        copy(reading ? &packed : &spread, reading ? &spread : &packed, rows, length);
        advance(port, at, whole, whole ? rows : length);
        dense += rows * length * port->bytes;
        count -= rows * length;
    }
}

void port_read(const tile_port *port, int64_t start, int64_t count, void *to) {
    cursor at;
    seek(port, start, &at);
    transfer(port, &at, count, to, true);
}

void port_write(const tile_port *port, int64_t start, int64_t count, const void *from) {
    cursor at;
    seek(port, start, &at);
    transfer(port, &at, count, (char *)from, false);
}

void port_offsets(const tile_port *port, int64_t start, int64_t count, int64_t *to) {
    cursor at;
    seek(port, start, &at);
    while (count > 0) {
        int64_t length = min64(count, port->size[0] - at.index[0]);
        copy_loops()->ramp(to, at.offset, port->stride[0], length);
        advance(port, &at, 0, length);
        to += length;
        count -= length;
    }
}

/* Gives an array that is `element` throughout. */
static tile_array spread(char *buffer, const void *element, int64_t bytes) {
    strided_rows to = {buffer, 0, 1}, from = {(void *)element, 0, 0};
    copy_loop_for(bytes)(&to, &from, 1, PACK);
    return (tile_array){buffer, 0};
}

static size_t constants_offset(const tile_plan *plan) {
    return (size_t)round_up((int64_t)(sizeof(tile_machine) + plan->value_count * sizeof(tile_array)), 64);
}

size_t tile_machine_header(const tile_plan *plan) {
    return constants_offset(plan) + (size_t)plan->constant_count * CONSTANT_BYTES;
}

tile_machine *tile_start(const tile_plan *plan, void *memory) {
    tile_machine *machine = memory;
    char *constants = (char *)memory + constants_offset(plan), *buffers = (char *)memory + tile_machine_header(plan);
    machine->plan = plan;
    machine->stream_count = 0;
    for (int v = 0; v < plan->value_count; v++)
        if (plan->buffer[v] != NO_BUFFER)
            machine->values[v] = (tile_array){buffers + plan->buffer[v] * plan->buffer_bytes, PACK};
    for (int i = 0; i < plan->constant_count; i++, constants += CONSTANT_BYTES)
        machine->values[plan->constants[i].value] =
            spread(constants, &plan->constants[i].bits, plan->constants[i].bytes);
    for (int p = 0; p < plan->port_count; p++) {
        const tile_port *port = &plan->ports[p];
        machine->ports[p].buffer = machine->values[port->value].data;
        machine->ports[p].count = 0;
        if (port->access == ACCESS_DENSE) {
            machine->streams[machine->stream_count].data = port->data;
            machine->streams[machine->stream_count++].bytes = port->bytes;
        }
        if (port->access == ACCESS_UNIFORM && !port->stored)
            machine->values[port->value] = spread(machine->ports[p].buffer, port->data, port->bytes);
    }
    return machine;
}

typedef struct {
    int64_t start, count, next;
    int64_t in_taps; /* where the tile begins in them */
    void *const *taps;
} tile;

static char *dense_elements(const tile_port *port, const tile *t) {
    if (port->access == ACCESS_TAP) return (char *)t->taps[port->tap] + t->in_taps * port->bytes;
    return port->data + t->start * port->bytes;
}

/* Stale lanes behind a short tile might be subnormal, which is slow. */
static void clear_padding(char *buffer, const tile_port *port, const tile *t) {
    if (t->count >= PACK) return;
    if (port->bytes == sizeof(float)) memset(buffer, 0, PACK * sizeof(float));
    if (port->bytes == sizeof(double)) memset(buffer, 0, PACK * sizeof(double));
}

static tile_array open_strided(tile_machine *machine, int p, const tile *t) {
    const tile_port *port = &machine->plan->ports[p];
    char *buffer = machine->ports[p].buffer;
    int64_t phase = t->start < port->period ? t->start : t->start % port->period;
    if (t->count <= machine->ports[p].count && phase == machine->ports[p].phase) return (tile_array){buffer, PACK};
    cursor at;
    seek(port, phase, &at);
    if (at.index[0] + t->count <= port->size[0]) {
        char *first = port->data + at.offset * port->bytes;
        if (port->stride[0] == 1 && t->count >= PACK) return (tile_array){first, PACK};
        machine->ports[p].count = 0;
        if (port->stride[0] == 0 && !port->stored) return spread(buffer, first, port->bytes);
    }
    clear_padding(buffer, port, t);
    if (port->loaded) transfer(port, &at, t->count, buffer, true);
    machine->ports[p].phase = phase;
    machine->ports[p].count = port->stored ? 0 : t->count;
    return (tile_array){buffer, PACK};
}

/* A tile is whole packs, which loops may use in place, or else less than one pack, which goes through the buffers. */
static void open_port(tile_machine *machine, int p, const tile *t) {
    const tile_port *port = &machine->plan->ports[p];
    tile_array *array = &machine->values[port->value];
    char *buffer = machine->ports[p].buffer;
    if (port->access == ACCESS_DENSE || port->access == ACCESS_TAP) {
        array->data = t->count >= PACK ? dense_elements(port, t) : buffer;
        if (t->count >= PACK || !port->loaded) return;
        clear_padding(buffer, port, t);
        memcpy(buffer, dense_elements(port, t), t->count * port->bytes);
    } else if (port->access == ACCESS_INDEX) {
        clear_padding(buffer, port, t);
        port_offsets(port, t->start, t->count, (int64_t *)buffer);
    } else if (port->access == ACCESS_STRIDED || port->stored) {
        *array = open_strided(machine, p, t);
    }
}

/* Most loops touch only the cache, and memory would idle meanwhile. So a share of the next tile is asked for before
 * each. */
static void prefetch_share(const tile_machine *machine, const tile *t, int64_t number) {
    enum { LINE = 64 };
    int64_t first = number * machine->plan->prefetch_share,
            count = min64(machine->plan->prefetch_share, t->count - first);
    for (int s = 0; s < machine->stream_count; s++) {
        const char *data = machine->streams[s].data;
        int64_t bytes = machine->streams[s].bytes, end = (t->next + first + count) * bytes;
        for (int64_t at = (t->next + first) * bytes; at < end; at += 2 * (int64_t)LINE) {
            prefetch(data, at);
            prefetch(data, at + LINE);
        }
    }
}

static void run_tile(tile_machine *machine, const tile *t) {
    const tile_plan *plan = machine->plan;
    tile_array *values = machine->values;
    for (int p = 0; p < plan->port_count; p++) open_port(machine, p, t);

    for (const tile_op *op = plan->ops; op < plan->ops + plan->op_count; op++) {
        if (plan->prefetch_share) prefetch_share(machine, t, op - plan->ops);
        op->loop(t->count, values[op->out].data, &values[op->in[0]], &values[op->in[1]], &values[op->in[2]]);
    }
    for (int p = 0; p < plan->port_count; p++) {
        const tile_port *port = &plan->ports[p];
        const char *buffer = machine->ports[p].buffer;
        if (!port->stored || values[port->value].data != buffer) continue;
        if (port->access == ACCESS_DENSE || port->access == ACCESS_TAP)
            memcpy(dense_elements(port, t), buffer, t->count * port->bytes);
        else
            port_write(port, t->start, t->count, buffer);
    }
}

void tile_run(tile_machine *machine, int64_t start, int64_t count, int64_t next, void *const *taps) {
    for (tile t = {.start = start, .taps = taps}; t.in_taps < count; t.start += t.count, t.in_taps += t.count) {
        int64_t left = count - t.in_taps;
        t.count = left < PACK ? left : min64(left / PACK * PACK, machine->plan->length);
        int64_t row = machine->plan->row, in_row = row ? (row - t.start % row) / PACK * PACK : 0;
        if (in_row > 0) t.count = min64(t.count, in_row);
        t.next = t.count < left ? t.start + t.count : next;
        run_tile(machine, &t);
    }
}

void cast_array(void *to, tl_dtype to_dtype, const void *from, tl_dtype from_dtype, int64_t count) {
    enum { LENGTH = 256 };
    const map_loop_table *loops = map_loops();
    _Alignas(64) int64_t buffers[2][LENGTH];
    for (int64_t done = 0; done < count; done += LENGTH) {
        int64_t length = min64(count - done, LENGTH);
        tile_array values = {(char *)from + done * itemsize(from_dtype), PACK};
        char *target = (char *)to + done * itemsize(to_dtype);
        if (length % PACK) values.data = memcpy(buffers[0], values.data, length * itemsize(from_dtype));
        for (tl_dtype dtype = from_dtype, next; dtype != to_dtype; dtype = next) {
            next = next_cast(loops, dtype, to_dtype);
            void *out = next == to_dtype && length % PACK == 0 ? (void *)target : buffers[values.data == buffers[0]];
            loops->casts[dtype][next](length, out, &values, &values, &values);
            values.data = out;
        }
        if (values.data != target) memcpy(target, values.data, length * itemsize(to_dtype));
    }
}

tl_status workspace_open(workspace *space, size_t bytes) {
    space->data = space->small;
    if (bytes <= sizeof space->small) return TL_OK;
    TRY(cpu_allocate(NULL, bytes, &space->allocated));
    space->data = space->allocated.data;
    return TL_OK;
}

void workspace_close(workspace *space) {
    if (space->data != space->small) cpu_release(space->allocated);
}
