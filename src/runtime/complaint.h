/* Turns the log of a compiler that rejected a source into a message that starts with the user's file and line. */
#ifndef SUMAC_RUNTIME_COMPLAINT_H
#define SUMAC_RUNTIME_COMPLAINT_H

#include "runtime/support.h"

/* `folder` is where the generated source has been left, or NULL. Returns the status of the failure. */
SumacStatus sumac_complain(SumacDevice device, const char *log, const char *folder);

#endif
