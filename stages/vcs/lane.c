#include "stages/vcs/lane.h"

#include "stages/vcs/fixture.h"

const Lane vcs_lane = {
    .documents = (const Document *const[]){ &fixture_document, NULL },
};
