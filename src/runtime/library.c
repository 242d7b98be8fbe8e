#define _GNU_SOURCE /* NOLINT(bugprone-reserved-identifier): for dlinfo() */
#include "runtime/library.h"

#include "runtime/source.h"

#include <dlfcn.h>
#include <link.h>
#include <unistd.h>

static void note_trouble(const char *path, SumacLibrary *library) {
  const char *error = dlerror();
  const bool is_absent = !error || (strncmp(error, path, strlen(path)) == 0 && access(path, F_OK) != 0);
  if (!is_absent && !*library->trouble) snprintf(library->trouble, sizeof library->trouble, " (%.400s)", error);
}

/* Does nothing once the library is open. An empty prefix leaves the search to the loader. */
static void open_in(const char *prefix, const char *subfolder, const char *const *names, int flags,
                    SumacLibrary *library) {
  for (; prefix && *names && !library->handle; names++) {
    char path[2 * SUMAC_PATH_SIZE];
    snprintf(path, sizeof path, "%s%s%s", prefix, *prefix ? subfolder : "", *names);
    library->handle = dlopen(path, RTLD_NOW | RTLD_LOCAL | RTLD_NODELETE | flags);
    if (!library->handle) note_trouble(path, library);
  }
}

void sumac_library_open(const SumacToolkit *toolkit, const char *const *names, SumacLibrary *library) {
  open_in(getenv(toolkit->variable), toolkit->subfolder, names, 0, library);
  if (*library->trouble) return;
  open_in("", "", names, 0, library);
  open_in(toolkit->usual, toolkit->subfolder, names, 0, library);
}

const char *sumac_library_path(const SumacLibrary *library) {
  const struct link_map *map = NULL;
  return library->handle && dlinfo(library->handle, RTLD_DI_LINKMAP, &map) == 0 ? map->l_name : "";
}

void sumac_library_open_rocm(const char *const *names, const SumacLibrary *neighbour, SumacLibrary *library) {
  static const SumacToolkit rocm = {"ROCM_PATH", "/opt/rocm", "/lib/"};
  const char *path = neighbour ? sumac_library_path(neighbour) : "", *slash = strrchr(path, '/');
  char folder[SUMAC_PATH_SIZE];
  snprintf(folder, sizeof folder, "%.*s", slash ? (int)(slash - path) : 0, path);
  open_in("", "", names, RTLD_NOLOAD, library);
  if (slash) open_in(folder, "/", names, 0, library);
  sumac_library_open(&rocm, names, library);
}

void sumac_library_close(SumacLibrary *library) {
  if (library->handle) dlclose(library->handle);
  library->handle = NULL;
}

void sumac_find_function(const SumacLibrary *library, const char *name, void *address_of_function,
                         const char **missing) {
  if (*missing) return;
  void *function = dlsym(library->handle, name);
  if (!function) *missing = name;
  memcpy(address_of_function, &function, sizeof function);
}
