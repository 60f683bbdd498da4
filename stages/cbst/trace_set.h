/* ingest/cbst-traces, and the catalog of trace sets. */
#pragma once

#include "engine/kind.h"

extern const Section trace_sets_section;
extern const Document trace_set_document;
extern const Kind kind_cbst_traces;
