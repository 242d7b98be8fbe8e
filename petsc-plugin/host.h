/** @file The check that the plugin suits the program's PETSc. */
#ifndef SUMAC_PLUGIN_HOST_H
#define SUMAC_PLUGIN_HOST_H

#include "sys/errors.h"

/** Fails unless the process runs a PETSc like the one that the plugin was built for. Not collective. */
PetscErrorCode PluginCheckHost(void);

#endif
