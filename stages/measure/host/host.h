/* What a host is, and how fast the volume under the current folder answers. */
#pragma once

#include "engine/manifest/field.h"

#define VOLUME_PHYSICAL "physical disk"

extern const Field host_fields[];

/* An object with host_fields. */
Json *host_describe(void);
/* Adds "flush_ns" and "small_files_per_second", or nulls and a "problem". Leaves no file behind. */
void host_probe_volume(Json *probe);
