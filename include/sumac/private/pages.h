/** @file
 *  Huge pages for the host's large arrays. Without them, much of a set-up is the first touch of each page. */
#ifndef SUMAC_PRIVATE_PAGES_H
#define SUMAC_PRIVATE_PAGES_H

#include <sumac/types.h>

#include <stddef.h>

/** Asks for them for a new array. It is only advice. */
SUMAC_API void SumacAdviseHugePages(void *memory, size_t bytes);

#endif
