#include "stages/cbst/model/adapter/model_store.h"

const EngineCbstStore *engine_cbst_store(void)
{
    return &cbst_model_store;
}
