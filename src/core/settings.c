#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include "tallow/base.h"

static atomic_bool settings[TL_SETTING_COUNT];

static bool is_set_to(const char *variable, const char *wanted) {
    const char *value = getenv(variable);
    return value && strcmp(value, wanted) == 0;
}

__attribute__((constructor)) static void read_environment(void) {
    settings[TL_SETTING_FUSE] = !is_set_to("TALLOW_FUSE", "0");
    settings[TL_SETTING_LAYOUT] = !is_set_to("TALLOW_LAYOUT", "0");
    settings[TL_SETTING_SYNC] = is_set_to("TALLOW_SYNC", "1") || is_set_to("CUDA_LAUNCH_BLOCKING", "1");
    settings[TL_SETTING_CONV_TF32] = true;
    settings[TL_SETTING_RNN_TF32] = true;
    settings[TL_SETTING_CUDNN] = true;
}

bool tl_get_setting(tl_setting setting) { return (unsigned)setting < TL_SETTING_COUNT && settings[setting]; }

void tl_set_setting(tl_setting setting, bool on) {
    if ((unsigned)setting < TL_SETTING_COUNT) settings[setting] = on;
}

const char *tl_version(void) { return TALLOW_VERSION; }
