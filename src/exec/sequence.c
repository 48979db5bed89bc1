#include "exec/sequence.h"

#include "exec/exec.h"
#include "exec/layout.h"
#include "exec/primitive.h"

static bool is_written(int array, bool backward) {
    if (array == SWEEP_GATES) return backward;
    if (array == SWEEP_OUTPUT || array == SWEEP_NOTES) return !backward;
    return array != SWEEP_WEIGHT && array != SWEEP_BIAS;
}

tl_status exec_recurrence(recurrence_args how, tl_tensor *starts, tl_tensor *arrays[MAX_WAYS][SWEEP_ARRAYS]) {
    for (int i = 0; i < how.ways * SWEEP_ARRAYS; i++)
        if (!starts || !arrays[i / SWEEP_ARRAYS][i % SWEEP_ARRAYS]) return tl_last_status();
    const tl_tensor *weight = arrays[0][SWEEP_WEIGHT];
    LOCK(q, queue_of(weight->device));
    binding bindings[1 + MAX_WAYS * SWEEP_ARRAYS] = {{starts, &how.starts, false}};
    int count = 1;
    for (int way = 0; way < how.ways; way++) {
        TRY(check_same_device(TL_TENSORS(arrays[0][SWEEP_WEIGHT], arrays[way][SWEEP_WEIGHT])));
        TRY(prepare(q, (tl_tensors){SWEEP_ARRAYS, arrays[way]}));
        for (int i = 0; i < SWEEP_ARRAYS; i++) {
            tl_tensor *t = arrays[way][i];
            bindings[count++] = (binding){given(t) ? dense_input(q, t, row_major_order()) : t, &how.arrays[way][i],
                                          is_written(i, how.backward)};
        }
    }
    double work = (double)numel(weight) * (double)(how.ways * how.steps * how.batch);
    return push_primitive(q, DO_recurrence, &how, sizeof how, work, bindings, count);
}

tl_tensor *exec_alignment(tl_tensor *scores, tl_tensor *labels, tl_tensor *lengths, int64_t blank, tl_pair tables) {
    if (!scores || !labels || !lengths) return NULL;
    alignment_args args = {scores->dtype,   scores->size[0], scores->size[1],
                           scores->size[2], labels->size[1], .blank = blank};
    tl_tensor *ends = exec_empty(SHAPE(args.batch, 2), scores->dtype, scores->device);
    LOCK(q, queue_of(scores->device));
    if (prepare(q, TL_TENSORS(scores, labels, lengths)) != TL_OK) return NULL;
    scores = dense_input(q, scores, row_major_order());
    labels = dense_input(q, labels, row_major_order());
    tl_status status =
        push_primitive(q, DO_alignment, &args, sizeof args, 16 * (double)(args.steps * args.batch * args.places),
                       BINDINGS({scores, &args.scores, false}, {labels, &args.labels, false},
                                {lengths, &args.lengths, false}, {tables.first, &args.on_blanks, true},
                                {tables.second, &args.on_labels, true}, {ends, &args.ends, true}));
    return status == TL_OK ? ends : NULL;
}
