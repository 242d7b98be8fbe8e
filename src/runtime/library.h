/* Libraries that are opened at run time, so that one build needs none of them to compile or to start. */
#ifndef SUMAC_RUNTIME_LIBRARY_H
#define SUMAC_RUNTIME_LIBRARY_H

#include <stdbool.h>

typedef struct {
  void *handle;
  char trouble[512]; /* Empty, or " (the loader's words)" for a file that was there but could not be loaded. */
} SumacLibrary;

/* What to look for: files by their `names`, up to a NULL. If there is an `accepts`, it may turn a library down. */
typedef struct {
  const char *const *names;
  bool (*accepts)(const SumacLibrary *library, void *context);
  void *context;
} SumacWanted;

/* Each of these looks in one place, and does nothing once the library is open. So a search is a row of calls. */

/* Among the libraries that the process has loaded. */
void sumac_library_open_loaded(SumacWanted wanted, SumacLibrary *library);

/* In a subfolder of `root`, which may be NULL for nowhere. An empty one leaves the search to the loader. */
void sumac_library_open_in(const char *root, const char *subfolder, SumacWanted wanted, SumacLibrary *library);

/* In the folder of another library, if that is open, and in that of the file that it links to. */
void sumac_library_open_beside(const SumacLibrary *neighbour, SumacWanted wanted, SumacLibrary *library);

/* The whole search for a part of ROCm, whose releases must not mix. One that the process has loaded comes first, since
 * only it knows PETSc's streams. Then come the folder of `neighbour`, which may be NULL, ROCM_PATH, the loader's path
 * and the usual place. No other stands in for one of the second or third kind that does not load. */
void sumac_library_open_rocm(const char *const *names, const SumacLibrary *neighbour, SumacLibrary *library);

/* The library stays in memory: these leave threads and exit handlers behind. */
void sumac_library_close(SumacLibrary *library);

const char *sumac_library_path(const SumacLibrary *library);

/* Looks up a function, unless an earlier one was missing. */
void sumac_find_function(const SumacLibrary *library, const char *name, void *address_of_function,
                         const char **missing);

#endif
