#include "ops/composed.h"

/* It starts from fresh views, or an input that another one was made from would be counted twice. */
void composed_grad(const backward *b, composed_form form, tl_tensor **d) {
    int input_count = b->node->input_count, output_count = b->node->output_count, wanted_count = 0, seed_count = 0;
    tl_tensor **inputs = new_list(input_count), **wanted = new_list(input_count);
    tl_tensor **outputs = new_list(output_count), **seeds = new_list(output_count);
    if (!inputs || !wanted || !outputs || !seeds) return;
    NO_GRAD;
    resume_recording(&(recording){true, was_recording_.forward});
    for (int i = 0; i < input_count; i++) {
        if (!(inputs[i] = saved(b, i))) return;
        if (b->needs[i]) wanted[wanted_count++] = inputs[i] = tl_view(inputs[i], sizes(inputs[i]));
    }
    if (form(b->attrs, inputs, outputs) != TL_OK) return;
    for (int i = 0; i < output_count; i++) {
        outputs[seed_count] = outputs[i];
        seeds[seed_count] = b->grads[i];
        seed_count += given(b->grads[i]) && needs_grad(outputs[i]);
    }
    tl_tensors grads =
        tl_gradients((tl_tensors){seed_count, outputs}, (tl_tensors){seed_count, seeds},
                     (tl_tensors){wanted_count, wanted}, (tl_backward_options){true, was_recording_.backward});
    for (int i = 0, taken = 0; grads.items && i < input_count; i++)
        if (b->needs[i]) d[i] = grads.items[taken++];
}
