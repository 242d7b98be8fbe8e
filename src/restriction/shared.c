#include "restriction/shared.h"

void *sumac_shared_find(SumacShared *list, SumacHash key) {
  while (list && list->key != key) list = list->next;
  if (list) list->references++;
  return list;
}

void sumac_shared_insert(SumacShared **list, SumacHash key, SumacShared *shared) {
  shared->key = key;
  shared->link = list;
  shared->next = *list;
  if (*list) (*list)->link = &shared->next;
  *list = shared;
}

static void unlink_shared(SumacShared *shared) {
  *shared->link = shared->next;
  if (shared->next) shared->next->link = shared->link;
  shared->link = NULL;
}

bool sumac_shared_release(SumacShared *shared) {
  if (--shared->references > 0) return false;
  if (shared->link) unlink_shared(shared);
  return true;
}

void sumac_shared_clear(SumacShared **list) {
  for (; *list; *list = (*list)->next) (*list)->link = NULL;
}

SumacStatus sumac_shared_buffer_upload(SumacDevice device, SumacSize bytes, const void *from, SumacShared **list,
                                       SumacHash key, SumacSharedBuffer **buffer) {
  SUMAC_NEW(device, 1, *buffer);
  (*buffer)->shared = (SumacShared){.references = 1, .bytes = bytes};
  const SumacStatus status = sumac_buffer_upload(device, bytes, from, &(*buffer)->buffer);
  if (status == SUMAC_SUCCESS)
    sumac_shared_insert(list, key, &(*buffer)->shared);
  else
    sumac_shared_buffer_release(device, buffer);
  return status;
}

void sumac_shared_buffer_release(SumacDevice device, SumacSharedBuffer **buffer) {
  SumacSharedBuffer *b = *buffer;
  *buffer = NULL;
  if (!b || !sumac_shared_release(&b->shared)) return;
  sumac_buffer_free(device, &b->buffer);
  free(b);
}
