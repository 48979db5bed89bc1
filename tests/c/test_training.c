/* Layers, optimizers and checkpoints, through the public header. */
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "check.h"
#include "tallow/tallow.h"

static double value_of(tl_tensor *t) {
    double value = NAN;
    CHECK_OK(tl_item(t, &value));
    return value;
}

static double element(tl_tensor *t, int64_t index) { return value_of(tl_select(tl_reshape(t, TL_INTS(-1)), 0, index)); }
static double distance(tl_tensor *a, tl_tensor *b) { return value_of(tl_max(tl_abs(tl_sub(a, b)))); }
static bool says(const char *words) { return strstr(tl_last_error(), words) != NULL; }

static tl_tensor *leaf(double value, tl_device device) {
    return tl_from_data(&value, TL_INTS(1), (tl_options){.dtype = TL_FLOAT64, .device = device, .requires_grad = true});
}

/* Steps along the gradient of w^2, and frees the optimizer. The second step has half the learning rate. */
static double after_two_steps(tl_optimizer *optimizer, tl_tensor *w) {
    for (int i = 0; i < 2; i++) {
        CHECK_OK(tl_optimizer_zero_grad(optimizer));
        CHECK_OK(tl_backward(tl_square(w)));
        CHECK_OK(tl_optimizer_step(optimizer));
        CHECK_OK(tl_optimizer_set_lr(optimizer, 0.125));
    }
    tl_optimizer_free(optimizer);
    return value_of(w);
}

static void test_optimizers_follow_their_formulas(tl_device device) {
    tl_tensor *w = leaf(1, device), *unused = leaf(5, device);
    CHECK_NEAR(after_two_steps(tl_sgd_new(TL_TENSORS(unused, w), 0.25, 0.5, 1), w), 0.25 - 0.125 * (1.5 + 0.75), 1e-12);
    CHECK(value_of(unused) == 5);

    /* With both betas at a half, the second step weighs the gradients 1 to 2. */
    w = leaf(1, device);
    double expected = 0.75 - 0.125 * ((2 + 2 * 1.5) / 3) / sqrt((4 + 2 * 2.25) / 3);
    CHECK_NEAR(after_two_steps(tl_adam_new(TL_TENSORS(w), 0.25, 0.5, 0.5, 0, 0), w), expected, 1e-12);
    w = leaf(1, device);
    expected = 0.5 * 0.875 - 0.125 * ((2 + 2 * 1.0) / 3) / sqrt((4 + 2 * 1.0) / 3);
    CHECK_NEAR(after_two_steps(tl_adamw_new(TL_TENSORS(w), 0.25, 0.5, 0.5, 0, 1), w), expected, 1e-12);
}

static void test_an_update_is_one_kernel(tl_device device) {
    tl_tensor *w = tl_rand(TL_INTS(50, 7), NULL, (tl_options){.device = device, .requires_grad = true});
    tl_optimizer *optimizer = tl_adamw_new(TL_TENSORS(w), 0.1, 0.9, 0.99, 1e-8, 0.1);
    CHECK_OK(tl_backward(tl_max(w)));
    CHECK_OK(tl_optimizer_step(optimizer));
    int64_t before = tl_launch_count(device);
    CHECK_OK(tl_optimizer_step(optimizer));
    CHECK(tl_launch_count(device) == before + 1 || !tl_get_setting(TL_SETTING_FUSE));
    tl_optimizer_free(optimizer);
}

static tl_module *network(int64_t classes, tl_device device) {
    tl_module *features = tl_sequential_new(), *model = tl_sequential_new();
    tl_sequential_add(features, tl_conv2d_new(1, 4, 3, 1, 1, false));
    tl_sequential_add(features, tl_batch_norm_new(4));
    tl_sequential_add(features, tl_activation_new(tl_relu));
    tl_sequential_add(features, tl_max_pool2d_new(2));
    tl_sequential_add(model, features);
    tl_sequential_add(model, tl_flatten_new());
    tl_sequential_add(model, tl_layer_norm_new(16));
    tl_sequential_add(model, tl_dropout_new(0.1));
    tl_sequential_add(model, tl_linear_new(16, classes, true));
    CHECK_OK(tl_module_to(model, device, TL_DTYPE_AUTO));
    return model;
}

static void test_layers_start_as_in_pytorch(void) {
    CHECK_OK(tl_manual_seed(0));
    tl_module *model = network(2, (tl_device){TL_CPU, 0}), *table = tl_embedding_new(3, 2);
    tl_tensors params = tl_module_parameters(model);
    if (CHECK(params.count == 7)) {
        CHECK_NEAR(element(params.items[0], 35), -0.3121870, 1e-6);
        CHECK_NEAR(element(params.items[6], 1), 0.2400485, 1e-6);
    }
    CHECK_NEAR(element(tl_module_forward(table, tl_full(TL_INTS(1), tl_integer(2), (tl_options){0})), 1), 0.5879932,
               1e-6);
    CHECK_NEAR(element(tl_module_forward(model, tl_rand(TL_INTS(2, 1, 4, 4), NULL, (tl_options){0})), 3), 0.3336016,
               1e-5);
    tl_module_free(table);
    tl_module_free(model);
}

static void fit(tl_module *model, tl_tensor *x, tl_tensor *y) {
    tl_optimizer *optimizer = tl_adam_new(tl_module_parameters(model), 0.02, 0.9, 0.999, 1e-8, 0);
    for (int i = 0; i < 80; i++) {
        tl_scope scope = tl_scope_begin(NULL);
        CHECK_OK(tl_optimizer_zero_grad(optimizer));
        CHECK_OK(
            tl_backward(tl_mean(tl_square(tl_sub(tl_module_forward(model, x), y)), TL_NO_INTS, false, TL_DTYPE_AUTO)));
        CHECK_OK(tl_optimizer_step(optimizer));
        tl_scope_end(scope);
    }
    tl_optimizer_free(optimizer);
}

static void test_a_network_learns_and_survives_a_checkpoint(tl_device device, const char *path) {
    tl_module *model = network(2, device), *twin = network(2, device), *wider = network(3, device);
    tl_tensor *x = tl_randn(TL_INTS(4, 1, 4, 4), NULL, (tl_options){.device = device});
    tl_tensor *y = tl_sign(tl_randn(TL_INTS(4, 2), NULL, (tl_options){.device = device}));
    fit(model, x, y);
    CHECK_OK(tl_module_train(model, false));
    CHECK(distance(tl_module_forward(model, x), y) < 0.5);

    CHECK_OK(tl_module_save(model, path));
    CHECK_OK(tl_module_load(twin, path));
    CHECK_OK(tl_module_train(twin, false));
    CHECK_NEAR(distance(tl_module_forward(twin, x), tl_module_forward(model, x)), 0, 1e-5);
    tl_safetensors *file = tl_safetensors_open(path);
    CHECK(value_of(tl_safetensors_read(file, "0.1.num_batches_tracked", device)) == 80);
    CHECK(!tl_safetensors_read(file, "absent", device) && says("absent"));
    tl_safetensors_close(file);

    double first = element(tl_module_parameters(wider).items[0], 0);
    CHECK(tl_module_load(wider, path) == TL_ERR_SHAPE && says("4.weight"));
    CHECK(element(tl_module_parameters(wider).items[0], 0) == first);
    tl_module_free(wider);
    tl_module_free(twin);
    tl_module_free(model);
}

static void test_a_failure_reaches_the_first_check(void) {
    tl_module *model = tl_sequential_new();
    tl_sequential_add(model, tl_dropout_new(7));
    tl_sequential_add(model, tl_linear_new(2, 2, true));
    tl_optimizer *optimizer = tl_sgd_new(tl_module_parameters(model), 0.1, 0, 0);
    CHECK(tl_optimizer_step(optimizer) == TL_ERR_VALUE && says("not 7"));
    tl_module_free(model);

    model = tl_sequential_new();
    CHECK(tl_sequential_add(model, model) == TL_ERR_ARGUMENT);
    tl_module_free(model);
    CHECK(!tl_linear_new(-1, 2, true) && says("Linear"));
    CHECK(!tl_adam_new(TL_TENSORS(leaf(1, (tl_device){TL_CPU, 0})), 0.1, 1, 0.5, 0, 0) && says("betas"));
    CHECK(!tl_safetensors_open("/no/such/file") && tl_last_status() == TL_ERR_FILE);
}

int main(void) {
    char path[] = "/tmp/tallow-test-XXXXXX";
    if (!CHECK(close(mkstemp(path)) == 0)) return check_status();
    tl_scope scope = tl_scope_begin(NULL);
    test_layers_start_as_in_pytorch();
    test_a_failure_reaches_the_first_check();
    for (tl_device device = {TL_CPU, 0}; device.type <= TL_CUDA && tl_device_count(device.type) > 0; device.type++) {
        test_optimizers_follow_their_formulas(device);
        test_an_update_is_one_kernel(device);
        test_a_network_learns_and_survives_a_checkpoint(device, path);
    }
    tl_scope_end(scope);
    unlink(path);
    return check_status();
}
