/** @file The options that matrices and residuals share. */
#ifndef SUMAC_PLUGIN_SYS_OPTIONS_H
#define SUMAC_PLUGIN_SYS_OPTIONS_H

#include "sys/errors.h"

#include <sumac/petsc_options.h>

typedef struct {
  MatSumacBackend backend;
  MatSumacAssembly assembly; /* Of a matrix's products. */
  PetscBool deterministic, strict, gpu_entries;
  PetscBool residual, check; /* Of a takeover. */
  PetscBool derives;         /* Its Jacobian is the derivative of its residual, even where it has its own. */
  PetscBool trace;           /* The application's functions may be traced. */
  char targets[256];         /* To compile for as well, between commas. */
} PluginOptions;

PluginOptions PluginOptionsDefault(void);

/** Reads the options, between PetscOptionsBegin() and PetscOptionsEnd(). */
PetscErrorCode PluginOptionsRead(CompatOptionItems PetscOptionsObject, PluginOptions *options);

/** Returns what follows `start` in an option's name, in either case, or NULL. `name` may be NULL too. */
const char *PluginSkipStart(const char name[], const char start[]);

/** Gives the first option of the database that has `prefix`, which may be NULL, and then a name that `matches`. Gives
 * "" if there is none. */
PetscErrorCode PluginFindOption(PetscOptions database, const char prefix[],
                                bool (*matches)(const char name[], const void *context), const void *context,
                                char found[], size_t size);

#endif
