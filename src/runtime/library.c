#include "runtime/library.h"

#include "runtime/source.h"

#include <dlfcn.h>

static void *open_in(const char *prefix, const char *subfolder, const char *const *names, int flags) {
  void *library = NULL;
  for (; prefix && *names && !library; names++) {
    char path[SUMAC_PATH_SIZE];
    snprintf(path, sizeof path, "%s%s%s", prefix, *prefix ? subfolder : "", *names);
    library = dlopen(path, RTLD_NOW | RTLD_LOCAL | RTLD_NODELETE | flags);
  }
  return library;
}

void *sumac_library_open(const SumacToolkit *toolkit, const char *const *names) {
  const char *const prefixes[] = {getenv(toolkit->variable), "", toolkit->usual};
  void *library = NULL;
  for (size_t i = 0; i < sizeof prefixes / sizeof *prefixes && !library; i++)
    library = open_in(prefixes[i], toolkit->subfolder, names, 0);
  return library;
}

void *sumac_library_open_rocm(const char *const *names) {
  static const SumacToolkit rocm = {"ROCM_PATH", "/opt/rocm", "/lib/"};
  void *loaded = open_in("", "", names, RTLD_NOLOAD);
  return loaded ? loaded : sumac_library_open(&rocm, names);
}

void sumac_find_function(void *library, const char *name, void *address_of_function, const char **missing) {
  if (*missing) return;
  void *function = dlsym(library, name);
  if (!function) *missing = name;
  memcpy(address_of_function, &function, sizeof function);
}
