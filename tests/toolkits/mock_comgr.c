/* The library behind hipRTC, which here knows every architecture. */
#include <stdint.h>

int amd_comgr_get_isa_metadata(const char *name, uint64_t *description) {
  *description = 0;
  return !name;
}

int amd_comgr_destroy_metadata(uint64_t description) { return description != 0; }
