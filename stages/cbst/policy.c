#include "stages/cbst/policy.h"

#include "engine/base/text.h"

static const char *const occupancies[] = {
    [ENGINE_CBST_OCCUPANCY_SCAN] = "scan",
    [ENGINE_CBST_OCCUPANCY_COUNTS_OR_ZERO] = "counts-or-zero",
    [ENGINE_CBST_OCCUPANCY_COUNTS_OR_SCAN] = "counts-or-scan",
    NULL,
};

static const Field fields[] = {
    { "grows", FIELD_BOOL, "Whether the payload grows when it lacks room.", .required = true },
    { "compacts", FIELD_BOOL, "Whether a fill or insert that lacks room compacts first.", .required = true },
    { "headroom", FIELD_BOOL, "Whether a payload that can grow keeps an eighth free after such a compaction.",
      .fallback = "false" },
    { "max_payload", FIELD_INT, "The slots beyond which the payload never grows.", .fallback = "2147483647",
      .max = INT32_MAX },
    { "scratch", FIELD_CHOICE, "How the scratch grows.", .required = true,
      .choices = (const char *const[]){ "exact", "geometric", NULL } },
    { "checks_capacity", FIELD_BOOL, "Whether a construct that does not fit throws, or leaves the tree unbuilt.",
      .required = true },
    { "occupancy", FIELD_CHOICE, "How a construct learns how full each row is.", .required = true,
      .choices = occupancies },
    { "clamps_room", FIELD_BOOL, "Whether a fill takes negative free room for none; otherwise that is undefined.",
      .required = true },
    { "has_rebuild", FIELD_BOOL, "Whether the store has the operation rebuild.", .required = true },
    { "has_compact", FIELD_BOOL, "Whether the store has the operation compact.", .required = true },
    { "counts_bins", FIELD_BOOL, "Whether the store counts its kernel launches by degree bin.", .required = true },
    { "failure", FIELD_CHOICE, "What an operation that cannot go on does.", .required = true,
      .choices = (const char *const[]){ "exit", "exception", NULL } },
    { "exception_type", FIELD_TEXT, "The type of the store's exceptions.", .fallback = "std::runtime_error" },
    { 0 },
};

const Section cbst_policy_section = { "policies", "policy", "replay/cbst", fields };

bool cbst_policy_read(const Json *entry, EngineCbstPolicy *out_policy, GError **error)
{
    *out_policy = (EngineCbstPolicy){
        .grows = json_bool(entry, "grows"),
        .compacts = json_bool(entry, "compacts"),
        .headroom = json_bool(entry, "headroom") && json_bool(entry, "grows"),
        .geometric_scratch = text_is(json_text(entry, "scratch"), "geometric"),
        .checks_capacity = json_bool(entry, "checks_capacity"),
        .clamps_room = json_bool(entry, "clamps_room"),
        .has_rebuild = json_bool(entry, "has_rebuild"),
        .has_compact = json_bool(entry, "has_compact"),
        .counts_bins = json_bool(entry, "counts_bins"),
        .exits = text_is(json_text(entry, "failure"), "exit"),
        .max_payload = (int32_t)json_int(entry, "max_payload"),
    };
    for (EngineCbstOccupancy occupancy = 0; occupancies[occupancy]; occupancy++)
        if (text_is(json_text(entry, "occupancy"), occupancies[occupancy]))
            out_policy->occupancy = occupancy;
    size_t room = sizeof out_policy->exception_type;
    return g_strlcpy(out_policy->exception_type, json_text(entry, "exception_type"), room) < room ||
           fail_usage(error, "the exception_type of policy '%s' is longer than %zu bytes", json_text(entry, "name"),
                      room - 1);
}
