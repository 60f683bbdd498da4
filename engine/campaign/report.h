/* Reports of a campaign. Both refuse a campaign whose kept files are not the recorded ones. */
#pragma once

#include "engine/campaign/campaign.h"
#include "engine/campaign/view.h"

View *report_view(const Registry *registry, const Campaign *campaign, GError **error);
/* The record, with the content of each kept JSON output under its step's "documents". */
Json *report_json(const Campaign *campaign, GError **error);
