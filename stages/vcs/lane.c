#include "stages/vcs/lane.h"

#include "stages/vcs/fixture.h"
#include "stages/vcs/git_repo.h"
#include "stages/vcs/tier.h"
#include "stages/vcs/time_vcs.h"

const Lane vcs_lane = {
    .kinds = (const Kind *const[]){ &kind_git_repo, &kind_time_vcs, NULL },
    .sections = (const Section *const[]){ &tiers_section, &vcs_subjects_section, &vcs_operations_section, NULL },
    .documents = (const Document *const[]){ &fixture_document, NULL },
};
