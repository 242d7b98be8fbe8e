/* What operators build from a restriction or a geometry is shared among them. The owner lists each such object under a
 * hash of all that it depends on, but holds no reference. So the object lasts as long as its last user, and may outlive
 * its owner. */
#ifndef SUMAC_RESTRICTION_SHARED_H
#define SUMAC_RESTRICTION_SHARED_H

#include "runtime/device.h"

/* The first member of a shared object. */
typedef struct SumacShared {
  SumacHash key;
  struct SumacShared *next, **link; /* `link` points to this one in its list, or is NULL. */
  int references;
  SumacSize bytes; /* In the device's memory. */
  bool is_counted; /* False except while an operator adds up its bytes. */
} SumacShared;

/* Returns the object with `key` and takes a reference to it, or returns NULL. */
void *sumac_shared_find(SumacShared *list, SumacHash key);

void sumac_shared_insert(SumacShared **list, SumacHash key, SumacShared *shared);

/* Gives up a reference. After the last one it returns true, and the caller frees the object. */
bool sumac_shared_release(SumacShared *shared);

/* Empties the list of an owner that is destroyed. */
void sumac_shared_clear(SumacShared **list);

/* The simplest shared object. */
typedef struct {
  SumacShared shared;
  SumacBuffer buffer;
} SumacSharedBuffer;

SumacStatus sumac_shared_buffer_upload(SumacDevice device, SumacSize bytes, const void *from, SumacShared **list,
                                       SumacHash key, SumacSharedBuffer **buffer);
void sumac_shared_buffer_release(SumacDevice device, SumacSharedBuffer **buffer);

#endif
