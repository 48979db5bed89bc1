#include "core/scope.h"

#include <stdlib.h>
#include <string.h>

#include "core/error.h"
#include "core/own.h"
#include "tallow/tensor.h"

enum { INLINE_ENTRIES = 128 };

typedef struct {
    void *pointer;
    bool is_tensor;
} entry;

/* Entries past the inline ones go to the heap, which is freed when the stack empties: a thread leaves nothing behind.
 */
typedef struct {
    int64_t count, extra_capacity;
    entry *extra;
    call_frame *call; /* this_call, which is quicker to find from here */
    entry first[INLINE_ENTRIES];
} scope_stack;

static _Thread_local scope_stack owned;

static scope_stack *own_stack(void) {
    scope_stack *stack = found_once(&owned);
    if (!stack->call) stack->call = &this_call;
    return stack;
}

static entry *entry_at(scope_stack *stack, int64_t i) {
    return i < INLINE_ENTRIES ? &stack->first[i] : &stack->extra[i - INLINE_ENTRIES];
}

static void drop(entry item) {
    if (item.is_tensor)
        tl_release(item.pointer);
    else
        free(item.pointer);
}

static void *adopt(scope_stack *stack, entry item) {
    if (!item.pointer || stack->call->scopes == 0) return item.pointer;
    if (stack->count == INLINE_ENTRIES + stack->extra_capacity) {
        entry *grown = realloc(stack->extra, 2 * stack->count * sizeof(entry));
        if (!grown) {
            drop(item);
            return fail_no_memory(2 * stack->count * sizeof(entry)), NULL;
        }
        stack->extra = grown;
        stack->extra_capacity = 2 * stack->count;
    }
    *entry_at(stack, stack->count++) = item;
    return item.pointer;
}

tl_tensor *scope_adopt(tl_tensor *t) { return adopt(own_stack(), (entry){t, true}); }

void scope_disown(tl_tensor *t) {
    if (this_call.scopes == 0) tl_release(t);
}

void *scope_alloc(int64_t count, size_t bytes_each) {
    void *memory = calloc(count > 0 ? count : 1, bytes_each);
    if (!memory) fail_no_memory((size_t)count * bytes_each);
    return adopt(own_stack(), (entry){memory, false});
}

tl_tensors scope_adopt_list(tl_tensors list) {
    bool complete = true;
    for (int64_t i = 0; i < list.count; i++) complete &= scope_adopt(list.items[i]) != NULL;
    return adopt(own_stack(), (entry){(void *)list.items, false}) && complete ? list : (tl_tensors){0};
}

int64_t scope_open(void) {
    scope_stack *stack = own_stack();
    stack->call->scopes++;
    return stack->count;
}

tl_tensor *scope_close(int64_t mark, tl_tensor *kept) {
    scope_stack *stack = own_stack();
    bool is_last = kept && stack->count > mark && entry_at(stack, stack->count - 1)->pointer == kept;
    if (is_last && stack->count == mark + 1 && stack->call->scopes > 1) { /* the outer scope has it where it is */
        stack->call->scopes--;
        return kept;
    }
    if (is_last)
        stack->count--; /* a result is mostly the last tensor made, so its reference can just move */
    else
        tl_retain(kept);
    while (stack->count > mark) drop(*entry_at(stack, --stack->count));
    if (stack->count == 0 && stack->extra) {
        free(stack->extra);
        stack->extra = NULL;
        stack->extra_capacity = 0;
    }
    stack->call->scopes--;
    return kept ? adopt(stack, (entry){kept, true}) : NULL;
}
