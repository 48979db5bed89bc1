#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include "tallow/base.h"

static atomic_bool settings[TL_SETTING_COUNT];

static bool switched_off(const char *variable) {
    const char *value = getenv(variable);
    return value && strcmp(value, "0") == 0;
}

__attribute__((constructor)) static void read_environment(void) {
    settings[TL_SETTING_FUSE] = !switched_off("TALLOW_FUSE");
    settings[TL_SETTING_LAYOUT] = !switched_off("TALLOW_LAYOUT");
    settings[TL_SETTING_CONV_TF32] = true;
}

bool tl_get_setting(tl_setting setting) { return (unsigned)setting < TL_SETTING_COUNT && settings[setting]; }

void tl_set_setting(tl_setting setting, bool on) {
    if ((unsigned)setting < TL_SETTING_COUNT) settings[setting] = on;
}

const char *tl_version(void) { return TALLOW_VERSION; }
