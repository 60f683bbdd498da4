/* Reports of a campaign. All refuse a campaign whose kept files are not the recorded ones. */
#pragma once

#include "engine/campaign/campaign.h"
#include "engine/campaign/view.h"
#include "engine/signing/signature.h"

/* For a terminal, where the status is seen best at the end. */
View *report_view(const Registry *registry, const Campaign *campaign, GError **error);
/* report_page.c: for every other format. It needs the whole record. */
View *report_page(const Registry *registry, const Campaign *campaign, const Signature *signature, GError **error);
/* Returns the campaign's own record, to which it adds each kept JSON output under its step's "documents". */
const Json *report_json(Campaign *campaign, GError **error);

/* The parts that both views have. */
bool report_add_presentations(View *view, const Registry *registry, const Campaign *campaign, GError **error);
void report_add_published(View *view, const Json *steps);
void report_add_absences(View *view, const Campaign *campaign);
/* The message of each step that failed, mismatched or refused. */
void report_add_problems(View *view, const Json *steps);

/* A record's "started" as 2027-01-02 11:38. */
ShortText report_moment(const char *started);
