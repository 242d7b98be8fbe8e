/* Compiled code, and the record in which it is exported and cached. */
#ifndef SUMAC_RUNTIME_BINARY_H
#define SUMAC_RUNTIME_BINARY_H

#include "runtime/support.h"

/* A device keeps a list of these until it is destroyed. The code is loaded while it has users. */
typedef struct SumacBinary {
  SumacHash key; /* Of the source with all that it includes, the options and the target. */
  struct SumacBinary *next;
  void *module;
  int users;
  size_t size;
  _Alignas(16) char code[];
} SumacBinary;

SumacBinary *sumac_binary_find(SumacDevice device, SumacHash key);

/* Adds a copy of the code, unless the device has that key. */
SumacStatus sumac_binary_add(SumacDevice device, SumacHash key, size_t size, const void *code);
void sumac_binaries_free(SumacBinary *first);

void sumac_binary_write(SumacHash key, size_t size, const void *code, FILE *stream);

/* Checks the record at the start of `bytes`. Returns its length, or 0 if it is damaged. */
size_t sumac_binary_read(const char *bytes, size_t available, SumacHash *key, size_t *size, const char **code);

#endif
