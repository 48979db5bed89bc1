#include "cpu/gemm_matrix.h"

#include "core/path.h"
#include "cpu/gemm_tasks.h"

/* Takes one axis off the number of a row, and gives where its window starts there. */
static inline int64_t window_start(const patch_axis *axis, int64_t *row) {
    if (axis->count == 1) return axis->origin;
    int64_t index = *row % axis->count;
    *row /= axis->count;
    return axis->origin + index * axis->step;
}

static inline int64_t steps_to_cover(int64_t distance, int64_t size) {
    return size == 1 ? distance : ceil_div(distance, size);
}

void find_strip(const patches *p, int64_t row, int64_t limit, strip *s) {
    int64_t offset = 0;
    bool empty = false;
    s->rows = 1;
    for (int dim = 2; dim >= 0; dim--) {
        const patch_axis *axis = &p->axis[dim + 1];
        int64_t start = window_start(axis, &row), last = start + (axis->taps - 1) * axis->spacing;
        int64_t first = start < 0 ? steps_to_cover(-start, axis->spacing) : 0;
        int64_t end = last < axis->extent ? axis->taps : steps_to_cover(axis->extent - start, axis->spacing);
        s->first[dim] = first;
        s->taps[dim] = end - first;
        empty |= end <= first;
        offset += (start + first * axis->spacing) * axis->stride;
        if (dim == 2 && end - first == axis->taps) {
            int64_t room = min64(axis->extent - last, axis->origin + axis->count * axis->step - start);
            s->rows = min64(limit, steps_to_cover(room, axis->step));
        }
    }
    s->offset = empty ? 0 : offset + (p->axis[0].origin + row * p->axis[0].step) * p->axis[0].stride;
    if (empty) s->taps[0] = s->taps[1] = s->taps[2] = 0;
}

gemm_matrix matrix_of_patches(void *data, int64_t batch_stride, const patches *p) {
    gemm_matrix m = {.data = data, .batch_stride = batch_stride, .patches = p};
    int64_t stride = p->channels, rows = 1;
    for (int dim = 3; dim >= 0; dim--) {
        const patch_axis *axis = &p->axis[dim];
        if (axis->taps > 1 || axis->origin != 0 || (axis->count - 1) * axis->step >= axis->extent) return m;
        if (axis->count == 1) continue;
        if (rows == 1) stride = axis->step * axis->stride;
        if (axis->step * axis->stride != rows * stride) return m;
        rows *= axis->count;
    }
    note_path("cpu: conv patches as a plain matrix");
    return (gemm_matrix){.data = data, .batch_stride = batch_stride, .stride = stride};
}

static void *element(const gemm_matrix *m, tl_dtype dtype, int64_t batch, int64_t offset) {
    return advance(m->data, batch * m->batch_stride + offset, itemsize(dtype));
}

void *matrix_corner(const gemm_matrix *m, tl_dtype dtype, region r) {
    return element(m, dtype, r.batch, m->transposed ? r.column * m->stride + r.row : r.row * m->stride + r.column);
}

buffer matrix_in_place(const gemm_matrix *m, tl_dtype dtype, region r) {
    if (m->patches || m->transposed || is_half(dtype)) return (buffer){0};
    return (buffer){matrix_corner(m, dtype, r), m->stride};
}

/* The offset of the pixel nearest to one tap of one row. */
static int64_t nearest_pixel(const patches *p, int64_t row, int64_t tap) {
    int64_t offset = 0;
    for (int dim = 3; dim >= 0; dim--) {
        const patch_axis *axis = &p->axis[dim];
        int64_t place = window_start(axis, &row) + tap % axis->taps * axis->spacing;
        offset += min64(max64(place, 0), axis->extent - 1) * axis->stride;
        tap /= axis->taps;
    }
    return offset;
}

area matrix_area(const gemm_matrix *m, tl_dtype dtype, region r) {

    if (m->transposed) r = (region){r.batch, r.column, r.columns, r.row, r.rows};
    const patches *p = m->patches;
    if (!p)
        return area_of(element(m, dtype, r.batch, r.row * m->stride + r.column), r.rows, r.columns, m->stride,
                       itemsize(dtype));

    int64_t first_tap = r.column / p->channels, last_tap = (r.column + r.columns - 1) / p->channels;
    int64_t first = nearest_pixel(p, r.row, first_tap), stride = p->axis[3].stride;
    int64_t pixels = (nearest_pixel(p, r.row + r.rows - 1, last_tap) - first) / stride + 1;
    if (pixels <= 0 || pixels > 2 * r.rows * (last_tap - first_tap + 1)) return (area){0};
    if (first_tap == last_tap) first += r.column % p->channels;
    return area_of(element(m, dtype, r.batch, first), pixels, first_tap == last_tap ? r.columns : p->channels, stride,
                   itemsize(dtype));
}

/* Fills the columns of a strip from left to right. */
typedef struct {
    const gemm_loops *loops;
    tl_dtype dtype;
    rectangle move;
    void *to;
    int64_t first, next, end; /* columns */
} strip_writer;

/* Writes those of the columns [column, column + count) that are wanted, after zeros for any that were skipped. */
static void write_columns(strip_writer *w, int64_t column, int64_t count, const void *from) {
    int64_t start = min64(max64(column, w->next), w->end), end = min64(column + count, w->end);
    if (start > w->next) {
        w->move.to = advance(w->to, w->next - w->first, w->loops->bytes);
        w->move.from = NULL;
        w->move.columns = start - w->next;
        w->loops->copy(&w->move, w->dtype);
        w->next = start;
    }
    if (end <= start) return;
    w->move.to = advance(w->to, start - w->first, w->loops->bytes);
    w->move.from = advance(from, start - column, itemsize(w->dtype));
    w->move.columns = end - start;
    w->loops->copy(&w->move, w->dtype);
    w->next = end;
}

/* How many taps follow each other in memory. */
static int64_t adjacent_taps(const patches *p, const strip *s) {
    return p->axis[3].spacing * p->axis[3].stride == p->channels ? s->taps[2] : 1;
}

static void read_strip(strip_writer *w, const patches *p, const strip *s, const void *image) {
    const patch_axis *depth = &p->axis[1], *height = &p->axis[2], *width = &p->axis[3];
    int64_t run = adjacent_taps(p, s);
    for (int64_t d = 0; d < s->taps[0]; d++) {
        for (int64_t h = 0; h < s->taps[1]; h++) {
            int64_t tap = ((s->first[0] + d) * height->taps + s->first[1] + h) * width->taps + s->first[2];
            if ((tap + s->taps[2]) * p->channels <= w->next || tap * p->channels >= w->end) continue;
            int64_t line = d * depth->spacing * depth->stride + h * height->spacing * height->stride;
            for (int64_t i = 0; i < s->taps[2]; i += run) {
                const void *from = advance(image, line + i * width->spacing * width->stride, itemsize(w->dtype));
                write_columns(w, (tap + i) * p->channels, run * p->channels, from);
            }
        }
    }
    write_columns(w, w->end, 0, NULL);
}

/* Reads a region of the stored rows. */
static void read_rows(const gemm_matrix *m, tl_dtype dtype, region r, buffer to) {
    const gemm_loops *loops = gemm_loops_for(dtype);
    const patches *p = m->patches;
    if (!p) {
        const void *from = element(m, dtype, r.batch, r.row * m->stride + r.column);
        loops->copy(&(rectangle){to.data, from, to.stride, m->stride, r.rows, r.columns}, dtype);
        return;
    }
    strip_writer w = {.loops = loops, .dtype = dtype, .first = r.column, .end = r.column + r.columns};
    w.move = (rectangle){.to_row = to.stride, .from_row = p->axis[3].step * p->axis[3].stride};
    for (int64_t done = 0; done < r.rows; done += w.move.rows) {
        strip s;
        find_strip(p, r.row + done, r.rows - done, &s);
        w.to = advance(to.data, done * to.stride, loops->bytes);
        w.next = r.column;
        w.move.rows = s.rows;
        read_strip(&w, p, &s, element(m, dtype, r.batch, s.offset));
    }
}

/* What must be converted or gathered before it can be transposed goes through a piece that fits the first cache. */
static void read_transposed(const gemm_matrix *m, tl_dtype dtype, region r, buffer to) {
    enum { PIECE_ROWS = 16, PIECE_COLUMNS = 128 };
    _Alignas(64) double space[PIECE_ROWS * PIECE_COLUMNS];
    const gemm_loops *loops = gemm_loops_for(dtype);
    if (!m->patches && !is_half(dtype)) {
        const void *from = matrix_corner(m, dtype, r);
        loops->transpose(&(rectangle){to.data, from, to.stride, m->stride, r.columns, r.rows});
        return;
    }
    for (int64_t i = 0; i < r.columns; i += PIECE_ROWS) {
        for (int64_t j = 0; j < r.rows; j += PIECE_COLUMNS) {
            region piece = {r.batch, r.column + i, min64(PIECE_ROWS, r.columns - i), r.row + j,
                            min64(PIECE_COLUMNS, r.rows - j)};
            read_rows(m, dtype, piece, (buffer){space, PIECE_COLUMNS});
            void *corner = advance(to.data, j * to.stride + i, loops->bytes);
            loops->transpose(&(rectangle){corner, space, to.stride, PIECE_COLUMNS, piece.rows, piece.columns});
        }
    }
}

void matrix_read(const gemm_matrix *m, tl_dtype dtype, region r, buffer to) {
    (m->transposed ? read_transposed : read_rows)(m, dtype, r, to);
}

void matrix_write(const gemm_matrix *m, tl_dtype dtype, region r, buffer from) {
    const gemm_loops *loops = gemm_loops_for(dtype);
    const patches *p = m->patches;
    int64_t to_row = p ? p->axis[3].step * p->axis[3].stride : m->stride;
    for (int64_t done = 0; done < r.rows;) {
        strip s = {.rows = r.rows, .offset = r.row * to_row};
        if (p) find_strip(p, r.row + done, r.rows - done, &s);
        void *to = element(m, dtype, r.batch, s.offset + r.column);
        const void *rows = advance(from.data, done * from.stride, loops->bytes);
        loops->narrow(&(rectangle){to, rows, to_row, from.stride, s.rows, r.columns}, dtype);
        done += s.rows;
    }
}

void patches_add(const patches *p, void *image, const gemm_loops *loops, int64_t row, int64_t rows, buffer from) {
    const patch_axis *depth = &p->axis[1], *height = &p->axis[2], *width = &p->axis[3];
    for (int64_t done = 0; done < rows;) {
        strip s;
        find_strip(p, row + done, rows - done, &s);
        int64_t run = adjacent_taps(p, &s);
        rectangle lines = {.to_row = height->spacing * height->stride,
                           .from_row = width->taps * p->channels,
                           .rows = s.taps[1],
                           .columns = run * p->channels};
        for (int64_t i = 0; i < s.rows; i++, done++) {
            for (int64_t d = 0; d < s.taps[0]; d++) {
                int64_t to = s.offset + i * width->step * width->stride + d * depth->spacing * depth->stride;
                int64_t tap = ((s.first[0] + d) * height->taps + s.first[1]) * width->taps + s.first[2];
                for (int64_t t = 0; t < s.taps[2]; t += run) {
                    lines.to = advance(image, to + t * width->spacing * width->stride, loops->bytes);
                    lines.from = advance(from.data, done * from.stride + (tap + t) * p->channels, loops->bytes);
                    loops->add(&lines);
                }
            }
        }
    }
}
