/* Operations in words. Long lists are cut short. */
#pragma once

#include "stages/cbst/trace/format.h"

/* "fill 3: [7 8], 5: []". The inputs may be malformed. */
char *describe_op(const EngineCbstOp *op);
/* "'H2V' with capacity 64 and alignment 4". */
char *describe_tree(const char *dataset, int32_t capacity, int32_t alignment);
