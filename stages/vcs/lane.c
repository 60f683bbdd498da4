#include "stages/vcs/lane.h"

#include "stages/vcs/fixture.h"
#include "stages/vcs/git_repo.h"
#include "stages/vcs/tier.h"

const Lane vcs_lane = {
    .kinds = (const Kind *const[]){ &kind_git_repo, NULL },
    .sections = (const Section *const[]){ &tiers_section, NULL },
    .documents = (const Document *const[]){ &fixture_document, NULL },
};
