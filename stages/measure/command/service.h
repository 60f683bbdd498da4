/* A daemon that one arm's runs talk to. The functions that return text return NULL, or what is wrong with it. */
#pragma once

#include "engine/manifest/field.h"
#include "stages/measure/command/invocation.h"

extern const Field service_fields[];

typedef struct {
    pid_t pid; /* 0 if none runs */
    char *log_path;
    char *death;
} Service;

/* A free port on the loopback address, or 0. */
int service_pick_port(void);
/* Starts it as the bound service_fields say, and waits until it is ready. `place` has its $port. */
char *service_start(Service *service, const Json *fields, const Place *place, Launcher *launcher, const char *log_path);
char *service_check(Service *service);
void service_stop(Service *service);
