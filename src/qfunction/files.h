/* Reads a QFunction's source and all that it includes, so that no compiler has to look for a file of the user's. */
#ifndef SUMAC_QFUNCTION_FILES_H
#define SUMAC_QFUNCTION_FILES_H

#include "runtime/source.h"

#include <sumac/qfunction.h>

#define SUMAC_IDENTIFIER_LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_0123456789"

/* File 0 is the source's text, or with no text its file, after the definitions. Messages call it by the source's path,
 * and its includes are relative to that. The caller frees `files`, even after a failure. */
SumacStatus sumac_user_files_read(SumacDevice device, const SumacQFunctionSource *source, SumacUserFiles *files);

/* What the user wrote of such a file. */
const char *sumac_user_file_get_body(const char *text);

/* The length of the C identifier that `text` starts with, or 0. */
size_t sumac_identifier_length(const char *text);

#endif
