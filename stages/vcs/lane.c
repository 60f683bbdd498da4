#include "stages/vcs/lane.h"

#include "stages/vcs/bisect.h"
#include "stages/vcs/fixture.h"
#include "stages/vcs/git_import.h"
#include "stages/vcs/git_repo.h"
#include "stages/vcs/git_revision.h"
#include "stages/vcs/git_size.h"
#include "stages/vcs/tier_size.h"
#include "stages/vcs/time_vcs.h"

const Lane vcs_lane = {
    .kinds = (const Kind *const[]){ &kind_git_repo, &kind_git_revision, &kind_git_import, &kind_git_size,
                                    &kind_ingest_vcs, &kind_time_vcs, NULL },
    .verbs = (const Verb *const[]){ &verb_size, &verb_bisect, NULL },
    .sections = (const Section *const[]){ &tiers_section, &vcs_subjects_section, &vcs_operations_section, NULL },
    .documents =
        (const Document *const[]){ &fixture_document, &git_size_document, &commit_document, &bisect_document, NULL },
    .switches = tier_switches,
};
