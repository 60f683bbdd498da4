#include "stages/cbst/trace/originals.h"

#include "engine/base/text.h"

const Original originals[] = {
    { "ESCHER-GPU", "abcf9b2bd42f896ec3103a6835edf713ed5e416c", "escher_gpu" },
    { "MOSP_ESCHER", "4b86159ec0b3bfe6e18c718ff4bef1494d7276a5", "mosp_escher" },
    { 0 },
};

const Original *original_of_policy(const char *policy)
{
    for (const Original *original = originals; original->repo; original++)
        if (text_is(original->policy, policy))
            return original;
    return NULL;
}

const Original *original_of_repo(const char *repo)
{
    for (const Original *original = originals; original->repo; original++)
        if (text_is(original->repo, repo))
            return original;
    return NULL;
}
