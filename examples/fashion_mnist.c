/* The training of fashion_mnist.py in plain C, on the GPU if there is one.
 *
 *     make run-c [DATA=folder]
 *
 * The one argument is a folder that holds Fashion-MNIST's four files, zipped or not, or a torchvision root. */
#define _POSIX_C_SOURCE 200809L
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "tallow/tallow.h"

enum { EPOCHS = 8, BATCH = 64, TEST_BATCH = 250, SIDE = 28, CLASSES = 10, MOST_ITEMS = 1000000 };

typedef struct {
    tl_tensor *images, *labels;
} dataset;

static _Noreturn void fail(const char *subject, const char *complaint) {
    fprintf(stderr, "%s%s\n", subject, complaint);
    exit(1);
}

/* A call that is given NULL fails in turn and keeps the first message, so a whole formula needs only one check. */
static void check(bool succeeded) {
    if (!succeeded) fail("Tallow: ", tl_last_error());
}

/* An IDX file is a tag, the sizes as big-endian words, and then a byte for each element. */
static tl_tensor *parse_idx(FILE *in, int ndim, tl_device device) {
    unsigned char words[4][4];
    int64_t size[3];
    if (fread(words, 4, ndim + 1, in) != (size_t)ndim + 1 || words[0][2] != 8 || words[0][3] != ndim) return NULL;
    for (int i = 0; i < ndim; i++) {
        const unsigned char *word = words[i + 1];
        size[i] = (int64_t)word[0] << 24 | word[1] << 16 | word[2] << 8 | word[3];
        if (i == 0 ? size[i] < 1 || size[i] > MOST_ITEMS : size[i] != SIDE) return NULL;
    }
    size_t bytes = size[0] * (ndim == 3 ? SIDE * SIDE : 1);
    void *data = malloc(bytes);
    bool whole = data && fread(data, 1, bytes, in) == bytes;
    tl_tensor *t =
        whole ? tl_from_data(data, (tl_ints){ndim, size}, (tl_options){.dtype = TL_UINT8, .device = device}) : NULL;
    free(data);
    check(t || !whole);
    return t;
}

static tl_tensor *read_idx(const char *name, int ndim, tl_device device) {
    char command[128];
    snprintf(command, sizeof command, "gzip -dcf %s", name); /* gzip tries name.gz too, and passes plain files on */
    FILE *in = popen(command, "r");
    tl_tensor *t = in ? parse_idx(in, ndim, device) : NULL;
    if (!in || pclose(in) != 0 || !t) fail(name, " is missing, or is not a file of Fashion-MNIST");
    return t;
}

static dataset load(const char *images_name, const char *labels_name, tl_device device) {
    tl_tensor *pixels = tl_div(tl_unsqueeze(read_idx(images_name, 3, device), 1), tl_real(255));
    dataset set = {tl_div(tl_sub(pixels, tl_real(0.286)), tl_real(0.353)),
                   tl_cast(read_idx(labels_name, 1, device), TL_INT64)};
    check(set.images && set.labels);
    if (tl_sizes(set.images).items[0] != tl_numel(set.labels))
        fail(labels_name, " does not have a label for each image");
    return set;
}

static tl_module *stage(int64_t inputs, int64_t outputs) {
    tl_module *layers = tl_sequential_new();
    tl_sequential_add(layers, tl_conv2d_new(inputs, outputs, 3, 1, 1, false));
    tl_sequential_add(layers, tl_batch_norm_new(outputs));
    tl_sequential_add(layers, tl_activation_new(tl_relu));
    tl_sequential_add(layers, tl_max_pool2d_new(2));
    return layers;
}

static tl_module *network(void) {
    tl_module *layers = tl_sequential_new();
    tl_sequential_add(layers, stage(1, 16));
    tl_sequential_add(layers, stage(16, 32));
    tl_sequential_add(layers, tl_flatten_new());
    tl_sequential_add(layers, tl_dropout_new(0.2));
    tl_sequential_add(layers, tl_linear_new(32 * 7 * 7, 128, true));
    tl_sequential_add(layers, tl_activation_new(tl_relu));
    tl_sequential_add(layers, tl_linear_new(128, CLASSES, true));
    return layers;
}

/* One cycle: the rate climbs for the first 30% of training and then falls to almost nothing, and the momentum does the
 * opposite. */
static void schedule(tl_optimizer *optimizer, double progress) {
    const double peak = 5e-3, pi = acos(-1);
    bool climbing = progress < 0.3;
    double height = (1 + cos(pi * (progress - 0.3) / (climbing ? 0.3 : 0.7))) / 2;
    double low = climbing ? peak / 25 : peak / 25e4;
    check(tl_optimizer_set_lr(optimizer, low + (peak - low) * height) == TL_OK);
    check(tl_optimizer_set_momentum(optimizer, 0.95 - 0.1 * height) == TL_OK);
}

/* Learns from the examples at order[start : start + BATCH], and returns their loss. */
static double train_step(tl_module *model, tl_optimizer *optimizer, dataset set, tl_tensor *order, int64_t start) {
    tl_scope scope = tl_scope_begin(NULL);
    tl_tensors picked = TL_TENSORS(tl_slice(order, 0, start, start + BATCH, 1));
    tl_tensor *scores = tl_module_forward(model, tl_index(set.images, picked));
    tl_tensor *loss = tl_cross_entropy(scores, tl_index(set.labels, picked), TL_NONE, TL_REDUCTION_MEAN, -100, 0);
    check(tl_optimizer_zero_grad(optimizer) == TL_OK);
    check(tl_backward(loss) == TL_OK);
    check(tl_optimizer_step(optimizer) == TL_OK);
    double value;
    check(tl_item(loss, &value) == TL_OK);
    tl_scope_end(scope);
    return value;
}

static void train(tl_module *model, dataset set) {
    tl_optimizer *optimizer = tl_adamw_new(tl_module_parameters(model), 1e-3, 0.9, 0.999, 1e-8, 0.05);
    int64_t count = tl_numel(set.labels), batches = (count + BATCH - 1) / BATCH;
    for (int epoch = 0; epoch < EPOCHS; epoch++) {
        tl_tensor *order = tl_randperm(count, NULL, (tl_options){.device = tl_device_of(set.labels)});
        double total = 0;
        for (int64_t batch = 0; batch < batches; batch++) {
            schedule(optimizer, (epoch + (double)batch / batches) / EPOCHS);
            total += train_step(model, optimizer, set, order, batch * BATCH);
        }
        printf("epoch %d/%d: loss %.3f\n", epoch + 1, EPOCHS, total / batches);
    }
    tl_optimizer_free(optimizer);
}

static double accuracy(tl_module *model, dataset set) {
    int64_t count = tl_numel(set.labels), right = 0;
    check(tl_module_train(model, false) == TL_OK);
    bool was_enabled = tl_set_grad_enabled(false);
    for (int64_t start = 0; start < count; start += TEST_BATCH) {
        tl_scope scope = tl_scope_begin(NULL);
        tl_tensor *scores = tl_module_forward(model, tl_slice(set.images, 0, start, start + TEST_BATCH, 1));
        tl_tensor *agrees = tl_eq(tl_argmax(scores, 1, false), tl_slice(set.labels, 0, start, start + TEST_BATCH, 1));
        int64_t agreed;
        check(tl_item_integer(tl_sum(agrees, TL_NO_INTS, false, TL_DTYPE_AUTO), &agreed) == TL_OK);
        right += agreed;
        tl_scope_end(scope);
    }
    tl_set_grad_enabled(was_enabled);
    return (double)right / count;
}

int main(int argc, char **argv) {
    const char *folder = argc > 1 ? argv[1] : "examples/data";
    if (chdir(folder) != 0) fail(folder, " is not a folder that can be read");
    if (access("FashionMNIST", F_OK) == 0 && chdir("FashionMNIST/raw") != 0) fail(folder, " has no FashionMNIST/raw");
    setvbuf(stdout, NULL, _IOLBF, 0);

    tl_scope scope = tl_scope_begin(NULL); /* owns the tensors that the calls below return */
    tl_device device = {tl_device_count(TL_CUDA) > 0 ? TL_CUDA : TL_CPU, 0};
    dataset train_set = load("train-images-idx3-ubyte", "train-labels-idx1-ubyte", device);
    dataset test_set = load("t10k-images-idx3-ubyte", "t10k-labels-idx1-ubyte", device);
    printf("Tallow %s on %s: %d training images\n", tl_version(), device.type == TL_CUDA ? "cuda" : "cpu",
           (int)tl_numel(train_set.labels));

    check(tl_manual_seed(0) == TL_OK);
    tl_module *model = network();
    check(tl_module_to(model, device, TL_DTYPE_AUTO) == TL_OK);
    train(model, train_set);
    printf("test accuracy: %.4f\n", accuracy(model, test_set));
    tl_module_free(model);
    tl_scope_end(scope);
    return 0;
}
