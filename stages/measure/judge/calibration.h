/* A calibration: raw rows of identical subjects, and the record that a policy derives from them. */
#pragma once

#include "stages/measure/judge/policy.h"

extern const Document calibration_document;

/* The rounds that a calibration of this many identical pairs takes. */
int64_t calibration_rounds(const Json *policy, size_t pairs);
/* The record of these rows under a policy. */
Json *calibration_derive(const Measurement *rows, const Json *policy);
/* Adds the "signers" and "untrusted" of `origin` (optional). Rows from an untrusted signer calibrate nothing. */
void calibration_add_origin(Json *record, const Json *origin);

typedef struct {
    Measurement *rows;
    Json *record; /* derived here, but for its origin; the stated one is only compared with it */
} Calibration;

/* Fails, saying why, unless the stated record is exactly what the rows give under the policy that it names. */
Calibration *calibration_verify(const char *rows_path, const char *record_path, GError **error);
void calibration_free(Calibration *calibration);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Calibration, calibration_free)
