/* Libraries that are opened at run time, so that one build needs none of them to compile or to start. */
#ifndef SUMAC_RUNTIME_LIBRARY_H
#define SUMAC_RUNTIME_LIBRARY_H

/* Where a vendor's libraries are installed: under what `variable` names, or under `usual`. */
typedef struct {
  const char *variable, *usual, *subfolder;
} SumacToolkit;

/* Opens the first of `names`, up to a NULL, that is in the toolkit that the variable names, or else on the loader's own
 * path, or else in the usual place. It is never unloaded: such libraries leave threads and exit handlers behind. */
void *sumac_library_open(const SumacToolkit *toolkit, const char *const *names);

/* The same for a part of ROCm, but one that the process has loaded comes first: only it knows PETSc's streams. */
void *sumac_library_open_rocm(const char *const *names);

/* Looks up a function, unless an earlier one was missing. */
void sumac_find_function(void *library, const char *name, void *address_of_function, const char **missing);

#endif
