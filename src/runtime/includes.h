/* Finds the embedded headers that a source includes, with no compiler. */
#ifndef SUMAC_RUNTIME_INCLUDES_H
#define SUMAC_RUNTIME_INCLUDES_H

#include "runtime/source.h"

/* Sets the source's list of embedded headers. It leaves out those under a false "#if NAME" or "#elif NAME", where the
 * main text defines NAME as 0 or 1. Any other condition may hold. A compiler is given no other header, so one that was
 * missed would be an error and never a stale cache entry. */
void sumac_source_find_includes(SumacSource *source);

#endif
