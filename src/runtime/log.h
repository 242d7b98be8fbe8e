/* Reads a compiler's log for what concerns the user: errors and warnings, each with the user's file and line. */
#ifndef SUMAC_RUNTIME_LOG_H
#define SUMAC_RUNTIME_LOG_H

#include "runtime/runtime.h"

/* Turns a compilation that `compiler`, named as a user knows it, rejected into the device's error, and returns its
 * status. */
SumacStatus sumac_log_report_errors(SumacDevice device, const char *compiler, const SumacTarget *target,
                                    const SumacCompilation *compilation);

/* Gives the warnings about the user's files, one a line. */
SumacStatus sumac_log_find_warnings(SumacDevice device, const char *log, SumacUserFiles user, SumacText *warnings);

/* Adds those of such lines that the device does not have yet, as far as it has room. */
void sumac_keep_warnings(SumacDevice device, size_t size, const char *lines);

/* Counts the errors that name a line of the source. */
int sumac_log_count_errors(const char *log);

#endif
