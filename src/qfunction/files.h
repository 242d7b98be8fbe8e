/* Reads a QFunction's source and all that it includes, so that no compiler has to look for a file of the user's. */
#ifndef SUMAC_QFUNCTION_FILES_H
#define SUMAC_QFUNCTION_FILES_H

#include "runtime/source.h"

/* File 0 is `text`, or with no text the file at `path`. Messages call it `path`, and its includes are relative to that.
 * The caller frees `files`, even after a failure. */
SumacStatus sumac_user_files_read(SumacDevice device, const char *path, const char *text, SumacUserFiles *files);

#endif
