/* The format: the header's length in eight bytes, a JSON header, then every tensor's elements with no gaps. Numbers are
 * little-endian, as they are on every machine that Tallow runs on. */
#include <stdlib.h>
#include <unistd.h>

#include "io/file.h"
#include "io/json.h"
#include "ops/op.h"

enum { PREFIX_BYTES = 8, MOST_HEADER_BYTES = 100000000, CHUNK_BYTES = 4 << 20 };
static const char METADATA_KEY[] = "__metadata__";

static const char *const dtype_codes[TL_DTYPE_COUNT] = {
    [TL_BOOL] = "BOOL",
    [TL_UINT8] = "U8",
    [TL_INT8] = "I8",
    [TL_INT16] = "I16",
    [TL_INT32] = "I32",
    [TL_INT64] = "I64",
    [TL_FLOAT16] = "F16",
    [TL_BFLOAT16] = "BF16",
    [TL_FLOAT32] = "F32",
    [TL_FLOAT64] = "F64",
    [TL_UINT16] = "U16",
    [TL_UINT32] = "U32",
    [TL_UINT64] = "U64",
    [TL_FLOAT8_E4M3FN] = "F8_E4M3",
    [TL_FLOAT8_E5M2] = "F8_E5M2",
    [TL_COMPLEX64] = "C64",
};

typedef struct {
    const char *name; /* first, so that a pointer to it is one to the entry */
    tl_dtype dtype;
    int64_t begin, end; /* in the data */
    dim_list size;
    tl_tensor *tensor; /* when saving */
} entry;

struct tl_safetensors {
    int descriptor;
    char *path, *header;
    int64_t data_start, data_bytes;
    int64_t count, note_count;
    entry *entries;     /* by name */
    const char **names; /* by offset */
    const char **keys, **values;
};

static int by_name(const void *a, const void *b) { return strcmp(*(const char *const *)a, *(const char *const *)b); }

static int by_offset(const void *a, const void *b) {
    const entry *x = a, *y = b;
    if (x->begin != y->begin) return x->begin < y->begin ? -1 : 1;
    return x->end != y->end ? (x->end < y->end ? -1 : 1) : by_name(a, b);
}

static void sort_entries(entry *entries, int64_t count, int (*order)(const void *, const void *)) {
    if (count > 1) qsort(entries, count, sizeof(entry), order);
}

/* Sorts by name. Returns one that is there twice, or NULL. */
static const char *repeated_name(entry *entries, int64_t count) {
    sort_entries(entries, count, by_name);
    for (int64_t i = 1; i < count; i++)
        if (by_name(&entries[i - 1], &entries[i]) == 0) return entries[i].name;
    return NULL;
}

/* Reading */

/* An array with room for one more than `count` items. It doubles when the count reaches a power of two. */
static void *with_room(json_reader *in, void *items, int64_t count, size_t bytes_each) {
    void *grown = count & (count - 1) ? items : realloc(items, (count ? 2 * count : 1) * bytes_each);
    if (!grown) json_refuse(in, "out of memory");
    return grown ? grown : items;
}

static tl_dtype parse_dtype(json_reader *in) {
    const char *code = json_string(in);
    for (int dtype = 0; dtype < TL_DTYPE_COUNT; dtype++)
        if (dtype_codes[dtype] && strcmp(dtype_codes[dtype], code) == 0) return dtype;
    if (!in->problem) json_refuse(in, format_text("the dtype \"%.20s\" is unknown", code));
    return TL_DTYPE_AUTO;
}

static dim_list parse_counts(json_reader *in) {
    dim_list list = {0};
    while (json_has_item(in, "[]", list.count)) {
        if (list.count == TL_MAX_DIMS) json_refuse(in, format_text("a list has more than %d numbers", TL_MAX_DIMS));
        if (!in->problem) list.items[list.count++] = json_count(in);
    }
    return list;
}

static entry parse_entry(json_reader *in, const char *name) {
    entry e = {.name = name, .size.count = -1};
    dim_list range = {0};
    for (int64_t seen = 0; json_has_item(in, "{}", seen); seen++) {
        const char *field = json_key(in);
        if (strcmp(field, "dtype") == 0 && e.dtype == TL_DTYPE_AUTO)
            e.dtype = parse_dtype(in);
        else if (strcmp(field, "shape") == 0 && e.size.count < 0)
            e.size = parse_counts(in);
        else if (strcmp(field, "data_offsets") == 0 && range.count == 0)
            range = parse_counts(in);
        else
            json_refuse(in, "a tensor has an unknown or repeated field");
    }
    if (e.dtype == TL_DTYPE_AUTO || e.size.count < 0 || range.count != 2)
        json_refuse(in, "a tensor needs a dtype, a shape and two data_offsets");
    e.begin = range.items[0];
    e.end = range.items[1];
    return e;
}

static void parse_metadata(json_reader *in, tl_safetensors *file) {
    if (json_take(in, "null")) return;
    for (int64_t seen = 0; json_has_item(in, "{}", seen); seen++) {
        file->keys = (const char **)with_room(in, (void *)file->keys, file->note_count, sizeof(char *));
        file->values = (const char **)with_room(in, (void *)file->values, file->note_count, sizeof(char *));
        if (in->problem) return;
        file->keys[file->note_count] = json_key(in);
        file->values[file->note_count++] = json_string(in);
    }
}

#define REFUSE(file, format, ...) \
    tl_fail(TL_ERR_VALUE, "%s is not a valid safetensors file: " format, (file)->path, __VA_ARGS__)

static tl_status parse_header(tl_safetensors *file) {
    json_reader in = {file->header, file->header, NULL};
    for (int64_t seen = 0; json_has_item(&in, "{}", seen); seen++) {
        const char *name = json_key(&in);
        if (strcmp(name, METADATA_KEY) == 0) {
            parse_metadata(&in, file);
            continue;
        }
        file->entries = with_room(&in, file->entries, file->count, sizeof(entry));
        if (!in.problem) file->entries[file->count++] = parse_entry(&in, name);
    }
    if (json_take(&in, "") && in.at - in.start != file->data_start - PREFIX_BYTES)
        json_refuse(&in, "the header goes on after its end");
    return in.problem ? REFUSE(file, "at byte %td, %s", PREFIX_BYTES + (in.at - in.start), in.problem) : TL_OK;
}

static tl_status read_header(tl_safetensors *file) {
    int64_t size;
    uint64_t length;
    TRY(file_open(file->path, &file->descriptor, &size));
    if (size < PREFIX_BYTES) return REFUSE(file, "it has only %d bytes", (int)size);
    TRY(file_read(file->descriptor, file->path, 0, &length, PREFIX_BYTES));
    if (length > (uint64_t)min64(size - PREFIX_BYTES, MOST_HEADER_BYTES))
        return REFUSE(file, "it claims a header of %" PRIu64 " bytes, but has %" PRId64 " in all, and the limit is %d",
                      length, size, MOST_HEADER_BYTES);
    file->data_start = PREFIX_BYTES + (int64_t)length;
    file->data_bytes = size - file->data_start;
    file->header = calloc(length + 1, 1);
    if (!file->header) return fail_no_memory(length);
    return file_read(file->descriptor, file->path, PREFIX_BYTES, file->header, (int64_t)length);
}

/* -1 if they overflow, as they must not even beside a size of 0. */
static int64_t bytes_needed(const entry *e) {
    int64_t bytes = itemsize(e->dtype);
    bool empty = false;
    for (int i = 0; i < e->size.count; i++) {
        empty |= e->size.items[i] == 0;
        if (__builtin_mul_overflow(bytes, max64(e->size.items[i], 1), &bytes)) return -1;
    }
    return empty ? 0 : bytes;
}

/* The tensors must cover the data exactly, so no file can ask for more memory than its own size. */
static tl_status check_entries(tl_safetensors *file) {
    file->names = (const char **)calloc(file->count + 1, sizeof(char *));
    if (!file->names) return fail_no_memory(file->count * sizeof(char *));
    sort_entries(file->entries, file->count, by_offset);
    int64_t covered = 0;
    for (int64_t i = 0; i < file->count; i++) {
        const entry *e = &file->entries[i];
        if (e->end < e->begin || bytes_needed(e) != e->end - e->begin)
            return REFUSE(file, "\"%.200s\" is %s of shape %s, but has %" PRId64 " bytes", e->name,
                          tl_dtype_name(e->dtype), ints_str(as_ints(&e->size)), e->end - e->begin);
        if (e->begin != covered)
            return REFUSE(file, "\"%.200s\" overlaps the data before it, or leaves a gap", e->name);
        covered = e->end;
        file->names[i] = e->name;
    }
    if (covered != file->data_bytes)
        return REFUSE(file, "its tensors take %" PRId64 " bytes, but %" PRId64 " follow the header%s", covered,
                      file->data_bytes, covered > file->data_bytes ? "; it may have been cut short" : "");
    const char *repeated = repeated_name(file->entries, file->count);
    return repeated ? REFUSE(file, "two tensors are named \"%.200s\"", repeated) : TL_OK;
}

tl_safetensors *tl_safetensors_open(const char *path) {
    if (!path) return tl_fail(TL_ERR_TYPE, "the path is NULL"), NULL;
    tl_safetensors *file = calloc(1, sizeof *file);
    if (!file) return fail_no_memory(sizeof *file), NULL;
    file->descriptor = -1;
    file->path = strdup(path);
    if (!file->path) fail_no_memory(strlen(path));
    if (file->path && read_header(file) == TL_OK && parse_header(file) == TL_OK && check_entries(file) == TL_OK)
        return file;
    tl_safetensors_close(file);
    return NULL;
}

void tl_safetensors_close(tl_safetensors *file) {
    if (!file) return;
    if (file->descriptor >= 0) close(file->descriptor);
    free(file->path);
    free(file->header);
    free(file->entries);
    free((void *)file->names);
    free((void *)file->keys);
    free((void *)file->values);
    free(file);
}

int64_t tl_safetensors_count(const tl_safetensors *file) { return file ? file->count : 0; }

const char *tl_safetensors_name(const tl_safetensors *file, int64_t index) {
    return index >= 0 && index < tl_safetensors_count(file) ? file->names[index] : NULL;
}

tl_metadata tl_safetensors_metadata(const tl_safetensors *file) {
    return file ? (tl_metadata){file->note_count, file->keys, file->values} : TL_NO_METADATA;
}

/* In chunks, so that the host never holds a second copy. */
static tl_status read_elements(const tl_safetensors *file, const entry *e, tl_tensor *t) {
    int64_t bytes = e->end - e->begin, each = itemsize(e->dtype);
    unsigned char *chunk = scope_alloc(min64(bytes, CHUNK_BYTES), 1);
    if (!chunk) return TL_ERR_MEMORY;
    for (int64_t done = 0; done < bytes; done += CHUNK_BYTES) {
        int64_t length = min64(bytes - done, CHUNK_BYTES);
        TRY(file_read(file->descriptor, file->path, file->data_start + e->begin + done, chunk, length));
        for (int64_t i = 0; e->dtype == TL_BOOL && i < length; i++) chunk[i] = chunk[i] != 0;
        TRY(exec_write(tensor_view(t, SHAPE(length / each), (int64_t[]){1}, done / each), chunk));
    }
    return TL_OK;
}

tl_tensor *tl_safetensors_read(const tl_safetensors *file, const char *name, tl_device device) {
    if (!file) return NULL;
    OP("safetensors", NO_TENSORS);
    REQUIRE(name, TL_ERR_TYPE, "the name is NULL");
    const entry *e =
        file->count ? bsearch((const void *)&name, file->entries, file->count, sizeof(entry), by_name) : NULL;
    REQUIRE(e, TL_ERR_VALUE, "%s has no tensor named \"%.200s\"", file->path, name);
    tl_tensor *t = tl_empty(as_ints(&e->size), (tl_options){.dtype = e->dtype, .device = device});
    NEED(t);
    CHECK(read_elements(file, e, t));
    return RESULT(t);
}

/* Writing */

typedef struct {
    const char *path;
    int64_t count;
    entry *entries;
    tl_metadata metadata;
} contents;

/* With the widest elements first, every tensor is aligned for readers that map the file. */
static int by_width(const void *a, const void *b) {
    int64_t difference = itemsize(((const entry *)b)->dtype) - itemsize(((const entry *)a)->dtype);
    return difference ? (int)difference : by_name(a, b);
}

static void write_header(FILE *out, const contents *c) {
    fputc('{', out);
    if (c->metadata.count > 0) fprintf(out, "\"%s\":{", METADATA_KEY);
    for (int64_t i = 0; i < c->metadata.count; i++) {
        if (i > 0) fputc(',', out);
        json_write_string(out, c->metadata.keys[i]);
        fputc(':', out);
        json_write_string(out, c->metadata.values[i]);
    }
    if (c->metadata.count > 0) fputc('}', out);
    for (int64_t i = 0, begin = 0; i < c->count; i++) {
        const entry *e = &c->entries[i];
        if (i > 0 || c->metadata.count > 0) fputc(',', out);
        json_write_string(out, e->name);
        fprintf(out, ":{\"dtype\":\"%s\",\"shape\":[", dtype_codes[e->dtype]);
        for (int dim = 0; dim < e->size.count; dim++) fprintf(out, "%s%" PRId64, dim ? "," : "", e->size.items[dim]);
        fprintf(out, "],\"data_offsets\":[%" PRId64 ",%" PRId64 "]}", begin, begin + bytes_needed(e));
        begin += bytes_needed(e);
    }
    fputc('}', out);
    fprintf(out, "%*s", (int)(-ftell(out) & 7), "");
}

static tl_status write_elements(FILE *out, const char *path, const entry *e) {
    OP_RETURNING(tl_status, "safetensors", e->tensor);
    size_t bytes = bytes_needed(e);
    void *elements = scope_alloc((int64_t)bytes, 1);
    NEED(elements);
    CHECK(exec_read(e->tensor, elements));
    return RESULT(fwrite(elements, 1, bytes, out) == bytes ? TL_OK : fail_on_file("write", path));
}

static tl_status write_contents(FILE *out, void *context) {
    const contents *c = context;
    int64_t length = 0;
    fwrite(&length, PREFIX_BYTES, 1, out);
    write_header(out, c);
    length = ftell(out) - PREFIX_BYTES;
    if (length > MOST_HEADER_BYTES)
        return tl_fail(TL_ERR_VALUE, "the names and metadata take %" PRId64 " bytes, and the limit is %d", length,
                       MOST_HEADER_BYTES);
    for (int64_t i = 0; i < c->count; i++) TRY(write_elements(out, c->path, &c->entries[i]));
    bool written = fseek(out, 0, SEEK_SET) == 0 && fwrite(&length, PREFIX_BYTES, 1, out) == 1;
    return written ? TL_OK : fail_on_file("write", c->path);
}

static bool is_text(const char *const *list, int64_t index) { return list && list[index] && is_utf8(list[index]); }

tl_status tl_safetensors_save(const char *path, const char *const *names, tl_tensors tensors, tl_metadata metadata) {
    OP_RETURNING(tl_status, "safetensors", NO_TENSORS);
    NEED(op_accepts(tensors));
    REQUIRE(path, TL_ERR_TYPE, "the path is NULL");
    contents c = {path, tensors.count, scope_alloc(tensors.count, sizeof(entry)), metadata};
    NEED(c.entries);
    for (int64_t i = 0; i < metadata.count; i++)
        REQUIRE(is_text(metadata.keys, i) && is_text(metadata.values, i), TL_ERR_VALUE,
                "the metadata must be UTF-8 text");
    for (int64_t i = 0; i < tensors.count; i++) {
        tl_tensor *t = tensors.items[i];
        REQUIRE(is_text(names, i) && strcmp(names[i], METADATA_KEY) != 0, TL_ERR_VALUE,
                "tensor %" PRId64 " needs a name in UTF-8, other than %s", i, METADATA_KEY);
        REQUIRE(dtype_codes[t->dtype], TL_ERR_VALUE, "\"%.200s\" is %s, which the format lacks", names[i],
                dtype_str(t));
        c.entries[i] = (entry){.name = names[i], .dtype = t->dtype, .size = to_list(sizes(t)), .tensor = t};
        REQUIRE(bytes_needed(&c.entries[i]) >= 0, TL_ERR_VALUE, "\"%.200s\" of shape %s is too large", names[i],
                shape_str(t));
    }
    const char *repeated = repeated_name(c.entries, c.count);
    REQUIRE(!repeated, TL_ERR_VALUE, "two tensors are named \"%.200s\"", repeated);
    sort_entries(c.entries, c.count, by_width);
    return RESULT(file_replace(path, write_contents, &c));
}
