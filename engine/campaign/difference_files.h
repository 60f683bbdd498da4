/* Finds the files that differ within two folders of two campaigns. */
#pragma once

#include "engine/campaign/campaign.h"

/* The entries of a folder, each path with its type and digest in words; NULL unless a sound copy is in the campaign or
 * in one of `works`. `described` is an output or an identity's input. */
Json *difference_list_folder(const Campaign *campaign, const Json *described, const char *const *works);
