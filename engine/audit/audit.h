/* Checks a campaign against its signature and against itself. It runs nothing that the campaign holds. */
#pragma once

#include "engine/campaign/campaign.h"
#include "engine/campaign/view.h"

extern const Document audit_document;

typedef struct {
    const Registry *registry;
    const GArray *trusted; /* PublicKeys; NULL accepts any signer */
    const char *work;      /* where to look for what a campaign folder has no copy of; may be NULL */
} AuditRules;

/* The findings, as audit_document has them. */
Json *audit_campaign(const Campaign *campaign, const AuditRules *rules);
/* The same for one that could not even be opened. */
Json *audit_unreadable(const char *name, const GError *cause);
/* As campaign_open, but one that is there and cannot be read fails with EXIT_REFUSED. Its steps are read-only. */
Campaign *audit_open(const char *argument, const char *results, GError **error);
/* Fails with EXIT_REFUSED and the first problems, unless the audit passes. */
bool audit_demand(const Campaign *campaign, const AuditRules *rules, GError **error);
/* Adds to the findings all that led to STEP.OUTPUT. */
bool audit_add_lineage(Json *findings, const Campaign *campaign, const char *reference, GError **error);

/* audit_view.c */
View *audit_view(const Json *findings);
char *audit_describe_item(const Json *item);
