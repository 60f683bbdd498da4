/* A plug-in that is the model at MODEL_PATH, but for the fault that $FAULT names. It strikes in the third operation. */
#include "../../stages/cbst/include/engine/cbst_store.h"

#include <dlfcn.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#ifndef MODEL_PATH
#define MODEL_PATH "model.so"
#endif

enum {
    FAULTY_OP = 3,
};

static const EngineCbstStore *model;
static EngineCbstStore table;
static int ops;

static bool has(const char *fault)
{
    const char *chosen = getenv("FAULT");
    return chosen && strcmp(chosen, fault) == 0;
}

static bool strikes(const char *fault)
{
    return ops == FAULTY_OP && has(fault);
}

static void *open_store(EngineCbstMessage *error)
{
    if (has("crash-in-open"))
        abort();
    snprintf(error->text, sizeof error->text, "no device was found");
    return has("no-device") ? NULL : model->open(error);
}

static void close_store(void *store)
{
    if (has("crash-in-close"))
        abort();
}

static void apply(void *tree, const EngineCbstOp *op, EngineCbstResult *result)
{
    ops++;
    if (strikes("crash"))
        raise(SIGKILL);
    if (strikes("exit"))
        exit(0);
    while (strikes("hang"))
        pause();
    if (has("chatter"))
        puts("chatter");
    model->apply(tree, op, result);
    if (strikes("long-mapping"))
        result->mapping[op->kind == ENGINE_CBST_INSERT ? op->keys.count : 0] = 1;
    if (strikes("inputs"))
        ++*(int32_t *)op->keys.values;
    if (strikes("status"))
        result->status = (EngineCbstStatus)77;
    if (strikes("broken")) {
        result->status = ENGINE_CBST_BROKEN;
        memset(result->reason.text, 0xff, sizeof result->reason.text);
    }
}

static void read_scalars(void *tree, EngineCbstScalars *scalars)
{
    model->read_scalars(tree, scalars);
    if (strikes("nodes"))
        scalars->node_count = INT64_C(1) << 40;
}

static bool read_keys(void *tree, int32_t *keys, EngineCbstMessage *error)
{
    return strikes("unwritten") || model->read_keys(tree, keys, error);
}

static bool read_records(void *tree, EngineCbstRanks nodes, EngineCbstRecord *records, EngineCbstMessage *error)
{
    model->read_records(tree, nodes, records, error);
    if (strikes("extra-record"))
        records[nodes.count] = records[0];
    if (strikes("long-row") || strikes("negative-row"))
        records[0].row_len = has("long-row") ? INT32_MAX : -1;
    /* No operation names the key of rank 700, so the model never reports it as touched. */
    if (!nodes.ranks && nodes.count > 700 && (strikes("passing-change") || (ops >= FAULTY_OP && has("hidden-change"))))
        records[700].length++;
    return true;
}

static void read_touched(void *tree, EngineCbstTouched *touched)
{
    static const int32_t beyond[] = { 1 << 30 };
    model->read_touched(tree, touched);
    if (strikes("ranks"))
        touched->nodes = (EngineCbstRanks){ beyond, 1 };
    if (strikes("silent"))
        *touched = (EngineCbstTouched){ 0 };
}

const EngineCbstStore *engine_cbst_store(void)
{
    const EngineCbstStore *(*entry)(void) = dlsym(dlopen(MODEL_PATH, RTLD_NOW), ENGINE_CBST_ENTRY);
    model = entry();
    table = *model;
    table.version += has("version");
    table.open = open_store;
    table.close = close_store;
    table.apply = has("no-apply") ? NULL : apply;
    table.read_scalars = read_scalars;
    table.read_keys = read_keys;
    table.read_records = read_records;
    table.read_touched = read_touched;
    return has("no-table") ? NULL : &table;
}
