/* The build includes this first in every source file: these functions cannot be used safely. */
#pragma once

#include <glib.h>
#include <stdio.h>
#include <string.h>

#undef sprintf
#pragma GCC poison strcpy strcat sprintf vsprintf strtok
