/* What launch.c and engine-launcher say to each other over the launcher's standard input, a socket. Both come from
 * one build, so structs go as they lie in memory. */
#pragma once

#include <stdint.h>
#include <sys/resource.h>

/* Followed by `text_bytes` of NUL-terminated strings: the program, its folder, its three standard streams, its
 * arguments and its environment. */
typedef struct {
    int64_t timeout_ns;
    uint32_t text_bytes;
    uint32_t argument_count;
    uint32_t variable_count;
    uint16_t append, ends_group;
} LaunchRequest;

enum {
    LAUNCH_PROGRAM,
    LAUNCH_FOLDER,
    LAUNCH_INPUT,
    LAUNCH_OUTPUT,
    LAUNCH_ERROR,
    LAUNCH_FIXED_TEXTS,
};

typedef struct {
    int64_t wall_ns;
    struct rusage resources;
    int32_t status;
    int16_t timed_out, left_processes;
    int32_t cause;       /* an errno if it could not be started */
    int32_t faulty_text; /* which of the fixed texts that was about */
} LaunchReply;
