/* Copies a large file into the store on one thread while another hashes the copy. */
#pragma once

#include "engine/base/digest.h"

enum {
    INTAKE_LEAST_BYTES = 32 << 20, /* below this, digest_of_fd is as quick */
};

/* `to` is empty, and open for reading too. Sets errno. */
bool intake_file(int from, int to, Digest *out_digest);
