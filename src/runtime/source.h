/* The source of one module. It is complete: a compiler needs no file of the user's, so a hash of it covers them all. */
#ifndef SUMAC_RUNTIME_SOURCE_H
#define SUMAC_RUNTIME_SOURCE_H

#include "runtime/support.h"

/* The files under kernels/ and include/sumac/libceed/, up to one with no name. The build writes this table. */
typedef struct {
  const char *name, *text;
} SumacEmbeddedFile;
extern const SumacEmbeddedFile sumac_embedded_files[];

/* A user's files, which include each other under the names that this format makes of their numbers. */
#define SUMAC_USER_FILE_FORMAT "user_%d.h"
typedef struct {
  int count;
  char **texts;
} SumacUserFiles;

/* The caller frees the copy, even after a failure. */
SumacStatus sumac_user_files_copy(SumacDevice device, const SumacUserFiles *files, SumacUserFiles *copy);
void sumac_user_files_free(SumacUserFiles *files);

enum { SUMAC_MAX_EMBEDDED_FILES = 256 };

typedef struct {
  SumacText main;
  SumacUserFiles user;
  int num_embedded; /* Those that it includes, as runtime/includes.h finds them. */
  const SumacEmbeddedFile *embedded[SUMAC_MAX_EMBEDDED_FILES];
} SumacSource;

/* A source's headers are its embedded files and then the user's. */
typedef struct {
  char name[64];
  const char *text;
} SumacHeader;

int sumac_source_count_headers(const SumacSource *source);
SumacHeader sumac_source_header(const SumacSource *source, int index);
SumacHash sumac_source_hash(SumacHash seed, const SumacSource *source);

/* Writes the source into a new folder under $TMPDIR, with its main text as SUMAC_MAIN_FILE. A failure leaves `folder`
 * empty. */
#define SUMAC_MAIN_FILE "main.c"
#define SUMAC_PATH_SIZE 4096
SumacStatus sumac_source_write(SumacDevice device, const SumacSource *source, char folder[SUMAC_PATH_SIZE]);

/* Removes such a folder, with all that is in it. */
void sumac_source_remove(const char *folder);

#endif
