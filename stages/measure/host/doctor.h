/* `engine doctor`: what this host can measure, what makes it noisy, and how to mend each. It changes no setting. */
#pragma once

#include "engine/cli/cli.h"

extern const Verb verb_doctor;
extern const Document doctor_document;
