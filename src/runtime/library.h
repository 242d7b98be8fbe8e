/* Libraries that are opened at run time, so that one build needs none of them to compile or to start. */
#ifndef SUMAC_RUNTIME_LIBRARY_H
#define SUMAC_RUNTIME_LIBRARY_H

typedef struct {
  void *handle;
  char trouble[512]; /* Empty, or " (the loader's words)" for a file that was there but could not be loaded. */
} SumacLibrary;

/* Where a vendor's libraries are installed: under what `variable` names, or under `usual`. */
typedef struct {
  const char *variable, *usual, *subfolder;
} SumacToolkit;

/* Unless the library is open, opens the first of `names`, up to a NULL, that is in the toolkit that the variable names,
 * or else on the loader's own path, or else in the usual place. No other stands in for a named one that is there and
 * does not load. */
void sumac_library_open(const SumacToolkit *toolkit, const char *const *names, SumacLibrary *library);

/* The same for a part of ROCm, whose releases must not mix. One that the process has loaded comes first, since only it
 * knows PETSc's streams, and then one in the folder of `neighbour`, which may be NULL. */
void sumac_library_open_rocm(const char *const *names, const SumacLibrary *neighbour, SumacLibrary *library);

/* The library stays in memory: these leave threads and exit handlers behind. */
void sumac_library_close(SumacLibrary *library);

const char *sumac_library_path(const SumacLibrary *library);

/* Looks up a function, unless an earlier one was missing. */
void sumac_find_function(const SumacLibrary *library, const char *name, void *address_of_function,
                         const char **missing);

#endif
