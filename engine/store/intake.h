/* The way of a large file into the store, where it gets the states of its chain (chain.h), and on to a step. */
#pragma once

#include "engine/base/digest.h"

enum {
    INTAKE_LEAST_BYTES = 32 << 20, /* below this, digest_of_fd is as quick */
};

/* Copies on one thread while another hashes the copy. `to` is empty, and open for reading too. Sets errno. */
bool intake_file(int from, int to, Digest *out_digest);
/* For a sealed file that will be moved in. Sets errno. */
bool intake_in_place(int fd, Digest *out_digest);
/* Like fd_copy, but gives back the memory of what it has read, which the copy can then use. Fresh memory is slow, in a
 * virtual machine many times slower than the copying. */
bool intake_pass_on(int from, int to);
