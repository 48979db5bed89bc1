/* Einstein summation, as one batched matrix product for each operand after the first. */
#include "ops/op.h"

/* Labels number the dimensions of an ellipsis first, then the letters in their ASCII order. */
enum { FIRST_LETTER = TL_MAX_DIMS, LABEL_COUNT = FIRST_LETTER + 52 };

typedef struct {
    tl_tensor *tensor;
    dim_list labels;
} term;

typedef struct {
    int uses[LABEL_COUNT]; /* by the terms that have not been taken yet, and by the result */
    int64_t size[LABEL_COUNT];
} ledger;

static int find(const dim_list *labels, int64_t label) {
    for (int i = 0; i < labels->count; i++)
        if (labels->items[i] == label) return i;
    return -1;
}

static tl_status add_label(dim_list *labels, int64_t label) {
    if (labels->count == TL_MAX_DIMS) return tl_fail(TL_ERR_SHAPE, "a term has over %d dimensions", TL_MAX_DIMS);
    labels->items[labels->count++] = label;
    return TL_OK;
}

/* Reads one term's subscripts, in which an ellipsis stands for `dots` dimensions. */
static tl_status parse_term(const char *text, size_t length, int dots, dim_list *labels) {
    RETURNS(tl_status);
    bool seen_dots = false;
    for (const char *at = text; at < text + length; at++) {
        bool is_upper = *at >= 'A' && *at <= 'Z';
        if (is_upper || (*at >= 'a' && *at <= 'z')) {
            CHECK(add_label(labels, FIRST_LETTER + (is_upper ? *at - 'A' : 26 + *at - 'a')));
        } else if (*at != ' ') {
            REQUIRE(!seen_dots && strncmp(at, "...", 3) == 0, TL_ERR_ARGUMENT,
                    "the subscripts '%.*s' may hold only letters and one ellipsis", (int)length, text);
            for (int i = dots; i > 0; i--) CHECK(add_label(labels, FIRST_LETTER - i));
            seen_dots = true;
            at += 2;
        }
    }
    return TL_OK;
}

static tl_status parse_operand(const char *text, size_t length, term *t, ledger *book) {
    RETURNS(tl_status);
    dim_list letters = {0};
    CHECK(parse_term(text, length, 0, &letters) ||
          parse_term(text, length, t->tensor->ndim - letters.count, &t->labels));
    REQUIRE(t->labels.count == t->tensor->ndim, TL_ERR_SHAPE, "the subscripts '%.*s' do not fit shape %s", (int)length,
            text, shape_str(t->tensor));
    for (int i = 0; i < t->labels.count; i++) {
        int64_t label = t->labels.items[i], size = t->tensor->size[i], *known = &book->size[label];
        if (book->uses[label]++ == 0 || *known == 1) *known = size;
        REQUIRE(size == *known || size == 1, TL_ERR_SHAPE,
                "dimension %d of '%.*s', shape %s, does not broadcast with the size %" PRId64 " that it has elsewhere",
                i, (int)length, text, shape_str(t->tensor), *known);
        REQUIRE(size == t->tensor->size[find(&t->labels, label)], TL_ERR_SHAPE,
                "a subscript is repeated in '%.*s', but its sizes in %s differ", (int)length, text,
                shape_str(t->tensor));
    }
    return TL_OK;
}

/* With no arrow, the result has the ellipsis and then the letters that appear once. */
static tl_status parse_result(const char *arrow, ledger *book, dim_list *labels) {
    RETURNS(tl_status);
    int dots = 0;
    while (dots < FIRST_LETTER && book->uses[FIRST_LETTER - 1 - dots]) dots++;
    if (arrow) CHECK(parse_term(arrow + 2, strlen(arrow + 2), dots, labels));
    for (int label = FIRST_LETTER - dots; !arrow && label < LABEL_COUNT; label++)
        if (label < FIRST_LETTER || book->uses[label] == 1) CHECK(add_label(labels, label));
    for (int i = 0; i < labels->count; i++)
        REQUIRE(find(labels, labels->items[i]) == i && book->uses[labels->items[i]]++, TL_ERR_ARGUMENT,
                "each subscript of the result '%s' must appear there once, and in some operand", arrow);
    return TL_OK;
}

static void drop_label(dim_list *labels, int at) {
    memmove(labels->items + at, labels->items + at + 1, (--labels->count - at) * sizeof(int64_t));
}

/* Takes diagonals, and drops the dimensions that broadcast or that neither `partner` nor anything later has. */
static term take(term t, const dim_list *partner, ledger *book) {
    for (int i = 0; i < t.labels.count; i++) book->uses[t.labels.items[i]]--;
    for (int i = t.labels.count - 1; i >= 0 && t.tensor; i--) {
        int64_t label = t.labels.items[i];
        int first = find(&t.labels, label);
        if (first < i)
            t.tensor = tl_movedim(tl_diagonal(t.tensor, 0, first, i), SHAPE(-1), SHAPE(first));
        else if (t.tensor->size[i] != book->size[label])
            t.tensor = tl_squeeze(t.tensor, SHAPE(i));
        else if (book->uses[label] == 0 && find(partner, label) < 0)
            t.tensor = tl_sum(t.tensor, SHAPE(i), false, TL_DTYPE_AUTO);
        else
            continue;
        drop_label(&t.labels, i);
    }
    return t;
}

/* t with one dimension for each group of labels. */
static tl_tensor *grouped(term t, const dim_list *const groups[], int count, const ledger *book) {
    dim_list order = {0}, size = {count, {1, 1, 1}};
    for (int k = 0; k < count; k++)
        for (int i = 0; i < groups[k]->count; i++) {
            order.items[order.count++] = find(&t.labels, groups[k]->items[i]);
            size.items[k] *= book->size[groups[k]->items[i]];
        }
    return tl_reshape(tl_permute(t.tensor, as_ints(&order)), as_ints(&size));
}

/* Puts labels in the order that the result has them in, with those that it lacks last. */
static void sort_as(dim_list *labels, const dim_list *wanted) {
    for (int i = 1; i < labels->count; i++)
        for (int64_t *at = labels->items + i; at > labels->items; at--) {
            int64_t label = *at;
            if ((unsigned)find(wanted, at[-1]) <= (unsigned)find(wanted, label)) break;
            *at = at[-1];
            at[-1] = label;
        }
}

/* Whether the result has all the columns before the rows. In a true product, a size of 1 among the rows keeps them
 * where they are. */
static bool columns_lead(const dim_list *rows, const dim_list *columns, bool sums, const dim_list *wanted,
                         const ledger *book) {
    if (!rows->count || !columns->count) return false;
    for (int i = 1; sums && i < rows->count; i++)
        if (book->size[rows->items[i]] == 1 && book->size[rows->items[i - 1]] != 1) return false;
    return (unsigned)find(wanted, columns->items[columns->count - 1]) < (unsigned)find(wanted, rows->items[0]);
}

/* The product has the result's order within its batch, its rows and its columns, and the earlier of those two first. */
static term contract(term a, term b, const dim_list *wanted, const ledger *book) {
    RETURNS(term);
    dim_list batch = {0}, rows = {0}, summed = {0}, columns = {0}, size = {0};
    for (int i = a.labels.count - 1; i >= 0; i--) {
        if (book->uses[a.labels.items[i]] || find(&b.labels, a.labels.items[i]) >= 0) continue;
        a.tensor = tl_sum(a.tensor, SHAPE(i), false, TL_DTYPE_AUTO); /* b had it only to broadcast */
        drop_label(&a.labels, i);
    }
    for (int i = 0; i < a.labels.count; i++) {
        int64_t label = a.labels.items[i];
        CHECK(add_label(find(&b.labels, label) < 0 ? &rows : book->uses[label] ? &batch : &summed, label));
    }
    for (int i = 0; i < b.labels.count; i++)
        if (find(&a.labels, b.labels.items[i]) < 0) CHECK(add_label(&columns, b.labels.items[i]));
    sort_as(&batch, wanted), sort_as(&rows, wanted), sort_as(&columns, wanted);
    bool sums = false;
    for (int i = 0; i < summed.count; i++) sums |= book->size[summed.items[i]] != 1;
    if (columns_lead(&rows, &columns, sums, wanted, book)) return contract(b, a, wanted, book);
    tl_tensor *left = grouped(a, (const dim_list *[]){&batch, &rows, &summed}, 3, book);
    tl_tensor *right = grouped(b, (const dim_list *[]){&batch, &summed, &columns}, 3, book);
    term result = {summed.count ? tl_bmm(left, right) : tl_mul(left, right), batch};
    for (int i = 0; i < rows.count + columns.count; i++)
        CHECK(add_label(&result.labels, i < rows.count ? rows.items[i] : columns.items[i - rows.count]));
    for (; size.count < result.labels.count; size.count++)
        size.items[size.count] = book->size[result.labels.items[size.count]];
    result.tensor = tl_reshape(result.tensor, as_ints(&size));
    return result;
}

tl_tensor *tl_einsum(const char *equation, tl_tensors operands) {
    OP("einsum", NO_TENSORS);
    NEED(op_accepts(operands));
    term *terms = scope_alloc(operands.count + 1, sizeof(term));
    NEED(terms);
    const char *arrow = strstr(equation, "->"), *end = arrow ? arrow : equation + strlen(equation), *at = equation;
    ledger book = {0};
    int64_t count = 0;
    for (; at <= end && count < operands.count; count++) {
        size_t length = min64((int64_t)strcspn(at, ","), end - at);
        terms[count].tensor = operands.items[count];
        CHECK(parse_operand(at, length, &terms[count], &book));
        at += length + 1;
    }
    REQUIRE(at > end && count == operands.count, TL_ERR_ARGUMENT, "the equation '%s' is not for %d operands", equation,
            (int)operands.count);
    dim_list wanted = {0}, order = {0};
    CHECK(parse_result(arrow, &book, &wanted));
    term y = take(terms[0], &order, &book);
    for (int64_t i = 1; i < count && y.tensor; i++) y = contract(y, take(terms[i], &y.labels, &book), &wanted, &book);
    for (; order.count < wanted.count; order.count++)
        order.items[order.count] = find(&y.labels, wanted.items[order.count]);
    y.tensor = tl_permute(y.tensor, as_ints(&order));
    return RESULT(count > 1 ? unlinked(y.tensor) : y.tensor);
}

tl_tensor *tl_tensordot(tl_tensor *a, tl_tensor *b, tl_ints a_dims, tl_ints b_dims) {
    OP("tensordot", a, b);
    REQUIRE(a_dims.count == b_dims.count && a_dims.count <= a->ndim && b_dims.count <= b->ndim, TL_ERR_ARGUMENT,
            "the dimensions %s of shape %s and %s of shape %s do not pair up", ints_str(a_dims), shape_str(a),
            ints_str(b_dims), shape_str(b));
    REQUIRE(a->dtype == b->dtype, TL_ERR_DTYPE, "dtypes %s and %s differ", dtype_str(a), dtype_str(b));
    if (a_dims.count) CHECK(dim_bits(a_dims, a->ndim, &(uint32_t){0}) || dim_bits(b_dims, b->ndim, &(uint32_t){0}));
    char equation[2 * TL_MAX_DIMS + 2] = {0}, *second = equation + a->ndim + 1;
    for (int i = 0; i < a->ndim; i++) equation[i] = (char)('A' + i);
    equation[a->ndim] = ',';
    for (int i = 0; i < b->ndim; i++) second[i] = (char)('a' + i);
    for (int i = 0; i < a_dims.count; i++)
        second[(b_dims.items[i] + b->ndim) % b->ndim] = equation[(a_dims.items[i] + a->ndim) % a->ndim];
    tl_tensor *y = tl_einsum(equation, TL_TENSORS(a, b));
    return RESULT(is_integer(a->dtype) ? tl_cast(y, a->dtype) : y); /* a sum over a broadcast dimension widens */
}
