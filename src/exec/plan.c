/* The planner puts instructions that can share a kernel next to each other, in linear time and with no search.
 *
 * Each instruction gets a stage: the number of kernel boundaries that must come before it. Within a stage, those that
 * are joined by fusable dependencies form a group. Groups of one stage are independent, so there is never a cycle.
 * The order is only a suggestion to the kernel builder, which alone decides what is safe to fuse. */
#include "exec/plan.h"

#include <limits.h>
#include <stdlib.h>

#include "exec/align.h"
#include "exec/aside.h"
#include "exec/batch.h"
#include "exec/kernel.h"

static bool grow(void *array, int *capacity, size_t bytes_each) {
    int wanted = *capacity ? 2 * *capacity : 64;
    void *items;
    memcpy((void *)&items, array, sizeof items);
    items = realloc(items, wanted * bytes_each);
    if (!items) return fail_no_memory(wanted * bytes_each), false;
    memcpy(array, (void *)&items, sizeof items);
    *capacity = wanted;
    return true;
}

/* Unselects the instructions from `first` on; those before it have been retired. */
static void clear_selection(queue *q, int first) {
    for (int i = first; i < q->selected_count; i++) q->selected[i]->place.index = -1;
    q->selected_count = q->dependency_count = 0;
}

static bool is_selected(const instruction *it) { return it->place.index >= 0; }

tl_status select_instruction(queue *q, instruction *it) {
    if (is_selected(it)) return TL_OK;
    if (q->selected_count == q->selected_capacity && !grow(&q->selected, &q->selected_capacity, sizeof(instruction *)))
        return clear_selection(q, 0), TL_ERR_MEMORY;
    it->place = (placement){.index = q->selected_count, .latest = INT_MAX, .wanted = INT_MAX};
    q->selected[q->selected_count++] = it;
    return TL_OK;
}

/* A read waits for the write before it. A write waits for that too, and for the reads in between. */
static use *first_awaited(const use *u) { return u->writes ? u->previous : u->writer; }
static use *next_awaited(const use *earlier) { return earlier->writes ? NULL : earlier->previous; }

#define FOR_EACH_AWAITED(earlier, u, it)                             \
    for (use *u = (it)->uses; u < (it)->uses + (it)->use_count; u++) \
        for (use *earlier = first_awaited(u); earlier; earlier = next_awaited(earlier))

static bool is_copy(const instruction *it) { return it->kind == DO_map && it->map.fn == FN_copy; }

static bool can_fuse(const use *earlier, const use *later) {
    if (!is_fusable(earlier->owner) || !is_fusable(later->owner)) return false;
    if (earlier->writes && is_copy(earlier->owner) && is_large_transposition(earlier->owner)) return false;
    if (!same_elements(earlier, later)) return earlier->owner->kind == DO_map && side_by_side(earlier, later);
    return earlier->owner->kind == DO_map || (earlier->writes && later->owner->kind == DO_map);
}

tl_status select_awaited(queue *q, instruction *it) {
    FOR_EACH_AWAITED(earlier, u, it) if (earlier->owner != it) TRY(select_instruction(q, earlier->owner));
    return TL_OK;
}

static tl_status select_dependencies(queue *q) {
    for (int i = 0; i < q->selected_count; i++) TRY(select_awaited(q, q->selected[i]));
    return TL_OK;
}

/* An insertion sort, as the lists are short or nearly in order. */
static inline __attribute__((always_inline)) void sort_selection(queue *q, bool (*before)(const instruction *,
                                                                                          const instruction *)) {
    for (int i = 1; i < q->selected_count; i++) {
        instruction *it = q->selected[i];
        int at = i;
        for (; at > 0 && before(it, q->selected[at - 1]); at--) q->selected[at] = q->selected[at - 1];
        q->selected[at] = it;
    }
    for (int i = 0; i < q->selected_count; i++) q->selected[i]->place.index = i;
}

static int compare_serials(const void *a, const void *b) {
    return (*(instruction *const *)a)->serial < (*(instruction *const *)b)->serial ? -1 : 1;
}

static bool earlier_in_program(const instruction *a, const instruction *b) { return a->serial < b->serial; }

static void sort_by_program_order(queue *q) {
    int disorder = 0;
    for (int i = 1; i < q->selected_count; i++) disorder += earlier_in_program(q->selected[i], q->selected[i - 1]);
    if (disorder == 0) return;
    bool is_reversed = disorder == q->selected_count - 1; /* as a chain is, when its end is read */
    for (int i = 0, j = disorder; is_reversed && i < j; i++, j--) {
        instruction *it = q->selected[i];
        q->selected[i] = q->selected[j];
        q->selected[j] = it;
    }
    if (!is_reversed && q->selected_count > 32)
        qsort((void *)q->selected, q->selected_count, sizeof(instruction *), compare_serials);
    sort_selection(q, earlier_in_program);
}

static bool is_ready(instruction *it) {
    FOR_EACH_AWAITED(earlier, u, it) if (earlier->owner != it && !is_selected(earlier->owner)) return false;
    return true;
}

/* Maps over a reduce's results, such as an update of running statistics, ride in its kernel although nothing needs them
 * yet. Left behind, each would cost a launch of its own. */
static tl_status select_chores(queue *q) {
    for (int i = 0; i < q->selected_count; i++) {
        instruction *it = q->selected[i];
        if (it->kind != DO_reduce && !it->place.follows_reduce) continue;
        for (use *u = it->uses; u < it->uses + it->use_count; u++)
            for (use *later = u->next; u->writes && later && !later->writes; later = later->next) {
                if (!can_fuse(u, later) || !is_ready(later->owner)) continue;
                TRY(select_instruction(q, later->owner));
                later->owner->place.follows_reduce = true;
            }
    }
    return TL_OK;
}

static int64_t positions_of(const instruction *it) { return product(it->shape.items, it->shape.count); }

static int64_t results_of(const instruction *it) {
    return it->kind == DO_reduce ? product(it->reduce.kept.items, it->reduce.kept.count) : positions_of(it);
}

static bool reduces_rows(const instruction *it) { return it->kind == DO_reduce && it->reduce.along_rows; }

static bool is_costly(const instruction *it) {
    return it->kind == DO_map && it->map.fn < FN_COUNT && it->map.fn != FN_div &&
           scalar_fn_table[it->map.fn].result == RESULT_FLOATING;
}

/* So does a reduce down the columns of what a map writes, as the gradient of a bias is: later it would have to read all
 * that again. But maps that may be phases are better off with their rows, and costly ones with a map's many threads. */
static tl_status select_column_sums(queue *q) {
    int needed = q->selected_count;
    for (int i = 0; i < needed; i++)
        if (reduces_rows(q->selected[i]) || is_costly(q->selected[i])) return TL_OK;
    for (int i = 0; i < needed; i++) {
        instruction *it = q->selected[i];
        if (it->kind != DO_map) continue;
        for (use *later = it->uses[it->use_count - 1].next; later && !later->writes; later = later->next) {
            instruction *reader = later->owner;
            if (reader->kind == DO_reduce && !reduces_rows(reader) && positions_of(reader) == positions_of(it) &&
                is_ready(reader))
                TRY(select_instruction(q, reader));
        }
    }
    return TL_OK;
}

static bool is_unwanted(const instruction *it) {
    for (const use *u = it->uses; u < it->uses + it->use_count; u++)
        if (u->writes && (u->next || storage_views(u->storage) > 0)) return false;
    return instruction_table[it->kind].nature != EFFECTS && !it->is_timed;
}

/* Drops the instructions whose results nobody can read. */
static void drop_unwanted(queue *q) {
    int first = q->selected_count;
    for (int i = q->selected_count - 1; i >= 0; i--) {
        if (is_unwanted(q->selected[i]))
            queue_retire(q, q->selected[i]);
        else
            q->selected[--first] = q->selected[i];
    }
    q->selected_count -= first;
    for (int i = 0; i < q->selected_count; i++) (q->selected[i] = q->selected[first + i])->place.index = i;
}

/* A reduce shares its pass over memory with a neighbour that reads the same elements. Gives the earlier one, or NULL.
 */
static const instruction *fellow_reader(const use *u) {
    const use *other = u->previous;
    if (u->writes || !other || other->writes || !is_selected(other->owner) || !is_fusable(other->owner)) return NULL;
    return (u->owner->kind == DO_reduce || other->owner->kind == DO_reduce) && same_elements(u, other) ? other->owner
                                                                                                       : NULL;
}

/* Lists the dependencies, in the order of their `to`, and gives each instruction its earliest stage, or for a reduce
 * that of its fellow reader. */
static tl_status assign_stages(queue *q) {
    q->dependency_count = 0;
    for (int i = 0; i < q->selected_count; i++) {
        instruction *it = q->selected[i];
        it->place.group = it->place.rank = it->place.turn = i;
        int latest_turn = 0;
        bool rides = false;
        const instruction *fellow = it->kind == DO_reduce ? fellow_reader(it->uses) : NULL;
        it->place.stage = fellow ? fellow->place.stage : 0;
        FOR_EACH_AWAITED(earlier, u, it) {
            if (earlier->owner == it) continue;
            if (q->dependency_count == q->dependency_capacity &&
                !grow(&q->dependencies, &q->dependency_capacity, sizeof(dependency)))
                return TL_ERR_MEMORY;
            dependency d = {earlier->owner, it, can_fuse(earlier, u)};
            q->dependencies[q->dependency_count++] = d;
            it->place.stage = (int)max64(it->place.stage, d.from->place.stage + !d.fusable);
            latest_turn = (int)max64(latest_turn, d.from->place.turn);
            rides |= d.fusable && (d.from->kind == DO_reduce || d.from->place.turn < d.from->place.index);
        }
        if (rides && it->kind == DO_map) it->place.turn = latest_turn;
    }
    return TL_OK;
}

/* Moves an instruction down to the stage of the one that consumes it, if nothing needs it sooner, so that its result
 * need not be stored in between. */
static void sink_to_consumers(queue *q) {
    const dependency *d = q->dependencies + q->dependency_count;
    for (int i = q->selected_count - 1; i >= 0; i--) {
        placement *place = &q->selected[i]->place;
        if (place->wanted != INT_MAX && place->wanted == place->latest) place->stage = place->wanted;
        while (d > q->dependencies && d[-1].to == q->selected[i]) {
            placement *source = &(--d)->from->place;
            source->latest = (int)min64(source->latest, place->stage - !d->fusable);
            if (d->fusable) source->wanted = (int)min64(source->wanted, place->stage);
        }
    }
}

/* A group is known by its last member. */
static placement *group_of(queue *q, const instruction *it) {
    placement *place = &q->selected[it->place.group]->place;
    while (place->group != place->index) {
        place->group = q->selected[place->group]->place.group;
        place = &q->selected[place->group]->place;
    }
    return place;
}

static void join(queue *q, const instruction *a, const instruction *b) {
    if (a->place.stage != b->place.stage) return;
    placement *first = group_of(q, a), *second = group_of(q, b);
    first->group = second->group = (int)max64(first->index, second->index);
}

static void join_fellow_readers(queue *q, const instruction *it) {
    for (const use *u = it->uses; u < it->uses + it->use_count; u++)
        if (fellow_reader(u)) join(q, it, fellow_reader(u));
}

static bool earlier_in_plan(const instruction *a, const instruction *b) {
    if (a->place.rank != b->place.rank) return a->place.rank < b->place.rank;
    if (a->place.stage != b->place.stage) return a->place.stage < b->place.stage;
    return a->place.group != b->place.group ? a->place.group < b->place.group : a->place.turn < b->place.turn;
}

/* A reduce along rows waits for the first group that needs it, so that nothing comes between it and its next phase. */
static void delay_row_reduces(queue *q) {
    for (int i = 0; i < q->selected_count; i++) q->selected[i]->place.latest = INT_MAX;
    for (const dependency *d = q->dependencies; d < q->dependencies + q->dependency_count; d++) {
        placement *from = group_of(q, d->from), *to = group_of(q, d->to);
        if (from != to) from->latest = (int)min64(from->latest, to->rank);
    }
    for (int i = q->selected_count - 1; i >= 0; i--) {
        placement *group = group_of(q, q->selected[i]);
        if (reduces_rows(q->selected[i]) && q->selected[i]->reduce.kept.count > 0 && group->latest != INT_MAX)
            group->rank = group->latest;
    }
}

/* A group runs where its last member stands in the program, or sooner if something needs it. Keeping close to program
 * order keeps the peak of memory close to the program's. */
static void order_groups(queue *q, bool reduces) {
    for (int i = 0; i < q->dependency_count; i++)
        if (q->dependencies[i].fusable) join(q, q->dependencies[i].from, q->dependencies[i].to);
    for (int i = 0; reduces && i < q->selected_count; i++)
        if (is_fusable(q->selected[i])) join_fellow_readers(q, q->selected[i]);
    if (reduces) delay_row_reduces(q);
    for (bool changed = true; changed;) {
        changed = false;
        for (int i = q->dependency_count - 1; i >= 0; i--) {
            placement *from = group_of(q, q->dependencies[i].from), *to = group_of(q, q->dependencies[i].to);
            changed |= from->rank > to->rank;
            from->rank = (int)min64(from->rank, to->rank);
        }
    }
    for (int i = 0; i < q->selected_count; i++) {
        const placement *group = group_of(q, q->selected[i]);
        q->selected[i]->place.rank = group->rank;
        q->selected[i]->place.group = group->index;
    }
    sort_selection(q, earlier_in_plan);
}

static bool has_reduce(const queue *q) {
    for (int i = 0; i < q->selected_count; i++)
        if (q->selected[i]->kind == DO_reduce) return true;
    return false;
}

/* Mostly every map reads what another wrote just as it was written, and there is nothing to align. */
static bool has_misfits(const queue *q) {
    for (const dependency *d = q->dependencies; d < q->dependencies + q->dependency_count; d++)
        if (!d->fusable && is_fusable(d->from) && is_fusable(d->to) && results_of(d->from) == positions_of(d->to))
            return true;
    return false;
}

static tl_status arrange(queue *q) {
    TRY(select_dependencies(q));
    sort_by_program_order(q);
    int needed = q->selected_count;
    TRY(select_column_sums(q));
    bool reduces = has_reduce(q);
    if (reduces) TRY(select_chores(q));
    if (q->selected_count > needed) sort_by_program_order(q);
    drop_unwanted(q);
    if (q->selected_count < 2) return TL_OK;
    tl_status status = assign_stages(q);
    if (status == TL_OK && has_misfits(q) && align_shapes(q->selected, q->selected_count)) status = assign_stages(q);
    if (status != TL_OK) return clear_selection(q, 0), status;
    sink_to_consumers(q);
    order_groups(q, reduces);
    return TL_OK;
}

static bool lacks_input(const instruction *it) {
    for (const use *u = it->uses; u < it->uses + it->use_count; u++)
        if (!u->writes && u->storage->failure) return true;
    return false;
}

static void mark_results_failed(queue *q, const instruction *it) {
    for (const use *u = it->uses; u < it->uses + it->use_count; u++)
        if (u->writes && u->storage != &q->random_order) mark_failed(u->storage);
}

static tl_status run_plan(queue *q, bool to_the_end) {
    if (q->selected_count == 0) return TL_OK;
    TRY(arrange(q));
    tl_status first_failure = TL_OK;
    int done = 0, group_end = 0;
    while (done < q->selected_count) {
        instruction **next = q->selected + done;
        group_end = (int)max64(group_end, done + 1);
        while (group_end < q->selected_count && q->selected[group_end]->place.group == next[0]->place.group)
            group_end++;
        int taken = 1;
        bool hopeless = lacks_input(next[0]);
        tl_status status = launch(q, next, group_end - done, q->selected_count - done, &taken);
        if (status != TL_OK) {
            if (first_failure == TL_OK) first_failure = status;
            if (batch_has_failed(q)) continue;
            error_blame(next[taken - 1]->op);
            if (!to_the_end && !(hopeless && next[0]->urgency != DUE)) break;
            for (int i = 0; i < taken; i++) mark_results_failed(q, next[i]);
        }
        for (int i = 0; i < taken; i++) queue_retire(q, next[i]);
        done += taken;
    }
    tl_status status = batch_flush(q);
    clear_selection(q, done);
    if (q->is_watched && q->backend->finish_launches) q->backend->finish_launches(q->stream);
    q->is_watched &= q->lists[DUE].first != NULL;
    return first_failure == TL_OK ? status : first_failure;
}

tl_status run_selected(queue *q) { return run_plan(q, false); }

tl_status run_everything(queue *q) {
    for (const instruction_list *list = q->lists; list < q->lists + URGENCIES; list++)
        for (instruction *it = list->first; it; it = it->next) TRY(select_instruction(q, it));
    tl_status status = run_plan(q, true);
    rejoin(q);
    return status;
}
