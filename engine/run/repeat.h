/* Tells, without working out a key, that a run would only repeat an earlier one: the same engine, manifest, sources
 * and programs, with every object and the campaign as they were. It costs one stat() for each stored file. */
#pragma once

#include "engine/run/run.h"

/* A digest of all that the keys of `run` follow from, but for the outputs of its steps. `setting` is whatever else
 * decides the campaign and its report. False if a step runs every time, or a program cannot be read. */
bool repeat_premises(const Run *run, const char *setting, Digest *out_premises);

/* The report that was noted with these premises, if its campaign is still the latest in `results` and nothing that it
 * names has changed. Otherwise NULL. `out_campaign` gets that campaign's folder. */
char *repeat_find(const Run *run, const char *results, const Digest *premises, char **out_campaign);
/* For a run that ended well, and whose premises held throughout. `tools` is that member of its record. */
void repeat_note(const Run *run, const char *results, const char *campaign, const Json *tools, const Digest *premises,
                 const char *report);
