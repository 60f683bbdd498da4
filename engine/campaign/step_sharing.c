#include "engine/campaign/step_sharing.h"

#include "engine/base/text.h"

/* Interned, as cJSON's copies borrow a constant key and may outlive the record. */
static void share_key(Json *value)
{
    const char *key = g_intern_string(value->string);
    cJSON_free(value->string);
    value->string = (char *)key;
    value->type |= cJSON_StringIsConst;
}

/* Returns whether the two are the same, in the order of their members too. */
static bool share(Json *value, const Json *model)
{
    if (!model || (uint8_t)value->type != (uint8_t)model->type || !text_is(value->string, model->string))
        return false;
    if (value->string)
        share_key(value);
    bool same = value->valuedouble == model->valuedouble && text_is(value->valuestring, model->valuestring);
    const Json *other = model->child;
    for (Json *member = value->child; member; member = member->next, other = other ? other->next : NULL)
        same &= share(member, other);
    if (!same || other)
        return false;
    cJSON_Delete(value->child);
    cJSON_free(value->valuestring);
    value->child = model->child;
    value->valuestring = model->valuestring;
    value->type |= cJSON_IsReference;
    return true;
}

Json *step_share(Json *step, void *previous)
{
    share(step, *(const Json **)previous);
    *(const Json **)previous = step;
    return step;
}
