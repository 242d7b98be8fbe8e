/** @file
 *  Older QFunction files of libCEED's include this in the place of ceed/types.h. */
#include "ceed/types.h"
