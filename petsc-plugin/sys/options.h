/** @file The options that matrices and residuals share. */
#ifndef SUMAC_PLUGIN_SYS_OPTIONS_H
#define SUMAC_PLUGIN_SYS_OPTIONS_H

#include "sys/errors.h"

typedef enum { PLUGIN_BACKEND_AUTO, PLUGIN_BACKEND_CPU, PLUGIN_BACKEND_CUDA, PLUGIN_BACKEND_HIP } PluginBackend;

typedef struct {
  PluginBackend backend;
  PetscBool deterministic, strict, gpu_entries;
  PetscBool residual, check; /* Of a takeover. */
  PetscBool derives;         /* Its Jacobian is the derivative of its residual, even where it has its own. */
  PetscBool trace;           /* The application's functions may be traced. */
  char targets[256];         /* To compile for as well, between commas. */
} PluginOptions;

PluginOptions PluginOptionsDefault(void);

/** Reads the options, between PetscOptionsBegin() and PetscOptionsEnd(). */
PetscErrorCode PluginOptionsRead(CompatOptionItems PetscOptionsObject, PluginOptions *options);

#endif
