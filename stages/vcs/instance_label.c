#include "stages/vcs/instance_label.h"

#define SHAPE_PREFIX "shape:"

char *instance_label(const Finished *instance)
{
    g_autoptr(GPtrArray) values = g_ptr_array_new();
    json_each (axis, instance->axes) {
        char *value = cJSON_IsString(axis) ? axis->valuestring : "";
        g_ptr_array_add(values, value + (g_str_has_prefix(value, SHAPE_PREFIX) ? strlen(SHAPE_PREFIX) : 0));
    }
    return values->len > 0 ? names_join(values, ",") : g_strdup(instance->id);
}
