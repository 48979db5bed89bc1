/* Turns a program into a tile plan. This runs at every call, so it makes one pass and touches only what it uses. */
#include "core/integer.h"
#include "cpu/tile.h"

enum { TILE_LENGTH = 512, PREFETCH_FROM = 1 << 17, SCALAR_LOOP_COST = 32, MISSING = UINT16_MAX, NEVER = -1 };

/* A step's result. Its `home` may have a wider type than its dtype, as a comparison's stays in float lanes. */
typedef struct {
    uint16_t home, as_math[LOOP_TYPES];
} step_result;

typedef struct {
    uint8_t dtype;
    int16_t made_by, last_use; /* ops, or NEVER */
} value_info;

typedef struct {
    tile_plan *plan;
    const map_args *args;
    const map_loop_table *loops;
    int64_t widest;
    int8_t port_of[MAX_PORTS]; /* each operand, then each tap */
    step_result results[MAX_STEPS];
    value_info values[MAX_VALUES];
} compiler;

static uint16_t new_value(compiler *c, tl_dtype dtype, int made_by) {
    int value = c->plan->value_count++;
    c->values[value] = (value_info){(uint8_t)dtype, (int16_t)made_by, NEVER};
    c->plan->buffer[value] = NO_BUFFER;
    c->widest = max64(c->widest, itemsize(dtype));
    return (uint16_t)value;
}

static uint16_t emit(compiler *c, tile_loop loop, tl_dtype dtype, uint16_t x, uint16_t y, uint16_t z) {
    int op = c->plan->op_count++;
    c->values[x].last_use = c->values[y].last_use = c->values[z].last_use = (int16_t)op;
    c->plan->ops[op] = (tile_op){loop, new_value(c, dtype, op), {x, y, z}};
    return c->plan->ops[op].out;
}

static uint16_t emit_cast(compiler *c, uint16_t value, tl_dtype to) {
    return emit(c, c->loops->casts[c->values[value].dtype][to], to, value, value, value);
}

static uint16_t cast(compiler *c, uint16_t value, tl_dtype to) {
    while (c->values[value].dtype != to) value = emit_cast(c, value, next_cast(c->loops, c->values[value].dtype, to));
    return value;
}

static uint16_t constant(compiler *c, const step *s, tl_dtype to) {
    scalar number = c->args->constants[s->arg[0]];
    if (s->dtype == TL_FLOAT32) number.real = (float)number.real;
    if (to != s->dtype) number = scalar_cast(number, s->dtype, to);
    tile_constant *made = &c->plan->constants[c->plan->constant_count++];
    *made = (tile_constant){new_value(c, to, NEVER), (uint8_t)itemsize(to), (uint64_t)number.integer};
    if (to == TL_FLOAT32) made->bits = float_bits((float)number.real) * (UINT64_C(1) << 32 | 1);
    return made->value;
}

/* The result of a step in one of the math dtypes. */
static uint16_t in_math(compiler *c, int number, tl_dtype math) {
    step_result *result = &c->results[number];
    uint16_t *value = &result->as_math[loop_type(math)];
    if (*value == MISSING)
        *value =
            result->home == MISSING ? constant(c, &c->args->code.steps[number], math) : cast(c, result->home, math);
    return *value;
}

static uint16_t in_own_dtype(compiler *c, int number) {
    tl_dtype dtype = c->args->code.steps[number].dtype;
    return dtype == math_dtype(dtype) ? in_math(c, number, dtype) : cast(c, c->results[number].home, dtype);
}

/* Whether a step's result is an integer that float32 holds exactly, and is cheap to have in that type. */
static bool is_small(const compiler *c, int number) {
    const step *s = &c->args->code.steps[number];
    if (s->fn != STEP_CONSTANT) return s->dtype <= TL_UINT8;
    return s->dtype == TL_INT64 && (uint64_t)c->args->constants[s->arg[0]].integer + (1 << 24) <= 1 << 25;
}

/* Logic on masks, and bytes' comparisons and extremes, go in float32, whose lanes are half as wide as int64's. */
static step narrowed(const compiler *c, step s) {
    if (s.math != TL_INT64 || s.dtype > TL_UINT8 || scalar_fn_table[s.fn].arity != 2) return s;
    const step *steps = c->args->code.steps;
    if (s.dtype == TL_BOOL && steps[s.arg[0]].dtype == TL_BOOL && steps[s.arg[1]].dtype == TL_BOOL) {
        if (s.fn == FN_bitwise_and || s.fn == FN_mul) s.fn = FN_minimum;
        if (s.fn == FN_bitwise_or || s.fn == FN_add) s.fn = FN_maximum;
        if (s.fn == FN_bitwise_xor) s.fn = FN_ne;
    }
    if ((IS_COMPARISON(s.fn) || IS_CHOICE(s.fn)) && is_small(c, s.arg[0]) && is_small(c, s.arg[1])) s.math = TL_FLOAT32;
    return s;
}

static uint16_t apply_copy(compiler *c, const step *s) {
    tl_dtype source = c->args->code.steps[s->arg[0]].dtype;
    uint16_t home = c->results[s->arg[0]].home;
    if (home == MISSING && s->math == source && is_floating(s->dtype)) /* a constant is converted once */
        return cast(c, in_math(c, s->arg[0], math_dtype(s->dtype)), s->dtype);
    bool exact = home != MISSING && (s->math == math_dtype(source) || source <= TL_UINT8);
    if (exact && source == s->dtype) return home;
    return cast(c, exact ? home : in_math(c, s->arg[0], s->math), s->dtype);
}

static uint16_t apply(compiler *c, step s) {
    if (s.fn == FN_copy) return apply_copy(c, &s);
    s = narrowed(c, s);
    const scalar_fn_row *row = &scalar_fn_table[s.fn];
    uint16_t x = in_math(c, s.arg[0], s.math);
    uint16_t y = row->arity > 1 ? in_math(c, s.arg[1], s.math) : x;
    uint16_t z = row->arity > 2 ? in_math(c, s.arg[2], s.math) : x;
    tile_loop loop = c->loops->functions[s.fn][loop_type(s.math)];
    if (!loop) {
        loop = scalar_loops[s.fn][loop_type(s.math)];
        c->plan->cost += SCALAR_LOOP_COST;
    }
    uint16_t value = emit(c, loop, s.math, x, y, z);
    const step *steps = c->args->code.steps;
    bool mask = row->result == RESULT_BOOL || ((s.fn == FN_minimum || s.fn == FN_maximum) &&
                                               steps[s.arg[0]].dtype == TL_BOOL && steps[s.arg[1]].dtype == TL_BOOL);
    return mask ? value : cast(c, value, s.dtype);
}

void port_describe(tile_port *port, const operand *from, int ndim, const int64_t *size) {
    int count = 0;
    port->size[0] = port->stride[0] = port->period = 1;
    for (int64_t d = ndim - 1, positions = 1; d >= 0; d--) {
        if (size[d] == 1) continue;
        positions *= size[d];
        if (from->stride[d] != 0) port->period = positions;
        if (count > 0 && from->stride[d] == port->stride[count - 1] * port->size[count - 1]) {
            port->size[count - 1] *= size[d];
        } else {
            port->size[count] = size[d];
            port->stride[count++] = from->stride[d];
        }
    }
    port->data = from->data;
    port->dtype = (uint8_t)from->dtype;
    port->bytes = (uint8_t)itemsize(from->dtype);
    port->ndim = (uint8_t)max64(count, 1);
    port->access = count > 1 || port->stride[0] > 1 ? ACCESS_STRIDED : port->stride[0] ? ACCESS_DENSE : ACCESS_UNIFORM;
}

/* The port of operand `number`, or of a tap if the number is past the operands. */
static tile_port *port_for(compiler *c, int number, tl_dtype dtype) {
    tile_plan *plan = c->plan;
    if (c->port_of[number] >= 0) return &plan->ports[c->port_of[number]];
    c->port_of[number] = (int8_t)plan->port_count;
    tile_port *port = &plan->ports[plan->port_count++];
    if (number < MAX_OPERANDS) {
        port_describe(port, &c->args->operands[number], c->args->ndim, c->args->size);
    } else {
        port->access = ACCESS_TAP;
        port->tap = (uint8_t)(number - MAX_OPERANDS);
    }
    port->dtype = (uint8_t)dtype;
    port->bytes = (uint8_t)itemsize(dtype);
    port->loaded = port->stored = false;
    port->value = new_value(c, dtype, NEVER);
    plan->buffer[port->value] = (int16_t)plan->buffer_count++;
    return port;
}

static uint16_t load(compiler *c, const step *s) {
    tl_dtype total = is_floating(s->dtype) ? TL_FLOAT64 : TL_INT64;
    tile_port *port = s->fn == STEP_REDUCED ? port_for(c, MAX_OPERANDS + 2 * s->arg[0] + s->arg[1], total)
                                            : port_for(c, s->arg[0], s->dtype);
    if (s->fn == STEP_INDEX) port->access = ACCESS_INDEX;
    port->loaded = true;
    return cast(c, port->value, s->dtype);
}

typedef struct {
    tile_port *port;
    uint16_t value;
} pending_store;

/* An op writes straight to a port unless the port's old value is still needed. Any other store is a copy at the end. */
static void place_stores(compiler *c, pending_store *stores, int count) {
    tile_plan *plan = c->plan;
    for (int i = 0; i < count; i++)
        if (c->values[stores[i].value].made_by == NEVER)
            stores[i].value = emit_cast(c, stores[i].value, stores[i].port->dtype);
    for (int i = 0; i < count; i++) {
        uint16_t value = stores[i].value, target = stores[i].port->value;
        int maker = c->values[value].made_by;
        stores[i].port->stored = true;
        if (maker == NEVER || c->values[target].last_use > maker) {
            value = emit_cast(c, value, stores[i].port->dtype);
            maker = c->values[value].made_by;
        }
        plan->ops[maker].out = target;
        for (int op = maker + 1; op <= c->values[value].last_use; op++)
            for (int k = 0; k < 3; k++)
                if (plan->ops[op].in[k] == value) plan->ops[op].in[k] = target;
        for (int later = i + 1; later < count; later++)
            if (stores[later].value == value) stores[later].value = target;
    }
}

/* Values whose lives do not overlap share a buffer, which keeps a long program in the cache. */
static void assign_buffers(compiler *c) {
    tile_plan *plan = c->plan;
    int16_t spare[MAX_VALUES];
    int spare_count = 0;
    for (int op = 0; op < plan->op_count; op++) {
        const tile_op *current = &plan->ops[op];
        if (c->values[current->out].made_by != NEVER)
            plan->buffer[current->out] = (int16_t)(spare_count ? spare[--spare_count] : plan->buffer_count++);
        for (int k = 0; k < 3; k++) {
            value_info *value = &c->values[current->in[k]];
            if (value->made_by == NEVER || value->last_use != op) continue;
            spare[spare_count++] = plan->buffer[current->in[k]];
            value->last_use = NEVER;
        }
    }
}

/* A tile that holds whole rows sees the same elements of a per-channel operand every time, and reads them once. */
static int64_t tile_length(int64_t count, int64_t rows) {
    if (count <= TILE_LENGTH) return round_up(count, PACK);
    while (rows % PACK) rows *= 2;
    return rows <= TILE_LENGTH ? TILE_LENGTH / rows * rows : TILE_LENGTH;
}

void tile_compile(tile_plan *plan, const map_args *args, const uint8_t *outputs, int output_count) {
    compiler c;
    c.plan = plan;
    c.args = args;
    c.loops = map_loops();
    c.widest = 1;
    memset(c.port_of, -1, sizeof c.port_of);
    plan->port_count = plan->op_count = plan->value_count = plan->constant_count = plan->buffer_count = 0;
    plan->cost = 0;

    pending_store stores[MAX_PORTS];
    int store_count = 0;
    for (int i = 0; i < args->code.count; i++) {
        const step *s = &args->code.steps[i];
        c.results[i] = (step_result){MISSING, {MISSING, MISSING, MISSING}};
        if (s->fn < FN_COUNT) {
            c.results[i].home = apply(&c, *s);
        } else if (s->fn == STEP_STORE) {
            tile_port *port = port_for(&c, s->arg[0], args->operands[s->arg[0]].dtype);
            stores[store_count++] = (pending_store){port, in_own_dtype(&c, s->arg[1])};
        } else if (s->fn != STEP_CONSTANT) {
            c.results[i].home = load(&c, s);
        }
    }
    for (int i = 0; i < output_count; i++) {
        tl_dtype math = math_dtype(args->code.steps[outputs[i]].dtype);
        tile_port *port = port_for(&c, MAX_OPERANDS + i, math);
        stores[store_count++] = (pending_store){port, in_math(&c, outputs[i], math)};
    }
    place_stores(&c, stores, store_count);
    assign_buffers(&c);

    plan->cost += plan->op_count + plan->port_count;
    int64_t count = product(args->size, args->ndim);
    int64_t row = args->size[args->ndim - 1];
    plan->length = tile_length(count, row);
    /* Within one long row, an operand that has a value for each row or for each column needs no copy. */
    plan->row = row < count && row > TILE_LENGTH && row % PACK == 0 ? row : 0;
    if (plan->row) plan->length = round_up(ceil_div(row, max64(row / TILE_LENGTH, 1)), PACK);
    plan->prefetch_share = count >= PREFETCH_FROM && plan->op_count > 1
                               ? round_up(ceil_div(plan->length, plan->op_count), 2 * (int64_t)PACK)
                               : 0;
    plan->buffer_bytes = (size_t)round_up(plan->length * c.widest, 64);
    plan->machine_bytes = tile_machine_header(plan) + plan->buffer_count * plan->buffer_bytes;
}
