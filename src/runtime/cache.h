/* The kernel cache on disk. It can only save time: whatever goes wrong is noted in the device's `cache_trouble`, and
 * the kernel is compiled instead. */
#ifndef SUMAC_RUNTIME_CACHE_H
#define SUMAC_RUNTIME_CACHE_H

#include "runtime/binary.h"

/* Gives the device the entry that `compiler` made for `key`, if there is a sound one, with its warnings. A machine with
 * no working compiler passes NULL, and takes that of any. */
void sumac_cache_fetch(SumacDevice device, SumacHash key, const SumacHash *compiler);

void sumac_cache_store(SumacDevice device, const SumacBinary *binary, SumacHash compiler, const char *warnings);

#endif
