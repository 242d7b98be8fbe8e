/** @file The events of -log_view. */
#ifndef SUMAC_PLUGIN_SYS_LOG_H
#define SUMAC_PLUGIN_SYS_LOG_H

#include "sys/errors.h"

extern PetscLogEvent SUMAC_SetUp, SUMAC_Compile, SUMAC_Apply, SUMAC_Residual, SUMAC_Fill, SUMAC_Project,
    SUMAC_Difference, SUMAC_Essential, SUMAC_Assemble, SUMAC_Aggregate, SUMAC_Galerkin;

PetscErrorCode PluginRegisterEvents(void);

/** Runs a call as a log event, which ends even if the call fails. */
#define PluginCallLogged(event, ...)                                                                                   \
  do {                                                                                                                 \
    PetscCall(PetscLogEventBegin(event, 0, 0, 0, 0));                                                                  \
    const PetscErrorCode logged_ = __VA_ARGS__;                                                                        \
    PetscCall(PetscLogEventEnd(event, 0, 0, 0, 0));                                                                    \
    PetscCall(logged_);                                                                                                \
  } while (0)

#endif
