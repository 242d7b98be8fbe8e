#define _GNU_SOURCE /* NOLINT(bugprone-reserved-identifier): for dlinfo() */
#include "runtime/library.h"

#include "runtime/source.h"

#include <dlfcn.h>
#include <limits.h>
#include <link.h>
#include <unistd.h>

static void note_trouble(const char *path, SumacLibrary *library) {
  const char *error = dlerror();
  const bool is_absent = !error || (strncmp(error, path, strlen(path)) == 0 && access(path, F_OK) != 0);
  if (!is_absent && !*library->trouble) snprintf(library->trouble, sizeof library->trouble, " (%.400s)", error);
}

static void open_first(const char *root, const char *subfolder, int flags, SumacWanted wanted, SumacLibrary *library) {
  for (const char *const *name = wanted.names; root && *name && !library->handle; name++) {
    char path[2 * SUMAC_PATH_SIZE];
    snprintf(path, sizeof path, "%s%s%s", root, *root ? subfolder : "", *name);
    library->handle = dlopen(path, RTLD_NOW | RTLD_LOCAL | RTLD_NODELETE | flags);
    if (!library->handle) note_trouble(path, library);
    if (library->handle && wanted.accepts && !wanted.accepts(library, wanted.context)) sumac_library_close(library);
  }
}

void sumac_library_open_loaded(SumacWanted wanted, SumacLibrary *library) {
  SumacLibrary loaded = {.handle = library->handle}; /* A file that is not loaded is no trouble of this search. */
  open_first("", "", RTLD_NOLOAD, wanted, &loaded);
  library->handle = loaded.handle;
}

void sumac_library_open_in(const char *root, const char *subfolder, SumacWanted wanted, SumacLibrary *library) {
  open_first(root, subfolder, 0, wanted, library);
}

const char *sumac_library_path(const SumacLibrary *library) {
  const struct link_map *map = NULL;
  return library->handle && dlinfo(library->handle, RTLD_DI_LINKMAP, &map) == 0 ? map->l_name : "";
}

static void open_beside_file(const char *path, SumacWanted wanted, SumacLibrary *library) {
  const char *slash = path ? strrchr(path, '/') : NULL;
  char folder[SUMAC_PATH_SIZE];
  if (!slash) return;
  snprintf(folder, sizeof folder, "%.*s", (int)(slash + 1 - path), path);
  sumac_library_open_in(folder, "", wanted, library);
}

void sumac_library_open_beside(const SumacLibrary *neighbour, SumacWanted wanted, SumacLibrary *library) {
  char file[PATH_MAX];
  open_beside_file(sumac_library_path(neighbour), wanted, library);
  if (!library->handle) open_beside_file(realpath(sumac_library_path(neighbour), file), wanted, library);
}

void sumac_library_open_rocm(const char *const *names, const SumacLibrary *neighbour, SumacLibrary *library) {
  const SumacWanted wanted = {.names = names};
  sumac_library_open_loaded(wanted, library);
  if (neighbour) sumac_library_open_beside(neighbour, wanted, library);
  if (!*library->trouble) sumac_library_open_in(getenv("ROCM_PATH"), "/lib/", wanted, library);
  if (*library->trouble) return;
  sumac_library_open_in("", "", wanted, library);
  sumac_library_open_in("/opt/rocm", "/lib/", wanted, library);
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
