/* The part of a page that says who ran a campaign, and from which sources and programs. */
#pragma once

#include "engine/campaign/view.h"
#include "engine/signing/signature.h"

void report_add_provenance(View *view, const Campaign *campaign, const Signature *signature);
/* The part of a step's identity that it reads. */
Json *report_origins(const Json *step);
