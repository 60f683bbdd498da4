/* The host model behind the table of a store. The plug-in lib/engine/cbst/model.so exports the same table. */
#pragma once

#include "stages/cbst/include/engine/cbst_store.h"

extern const EngineCbstStore cbst_model_store;
