/* Each file is copied with its line numbers intact, and each #include is rewritten to name the copy of its file. All
 * the rest, conditions and guards too, is left to the compiler. So an include that cannot be met becomes an #error,
 * which counts only if the compiler reaches it. */
#include "qfunction/files.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>

enum { MAX_FILES = 1024, MAX_FILE_BYTES = 1 << 24 };

typedef struct {
  char *path;
  dev_t disk;
  ino_t inode;
} Origin;

typedef struct {
  SumacDevice device;
  SumacUserFiles *files;
  Origin *origins;
  const SumacQFunctionSource *source;
} Reader;

size_t sumac_identifier_length(const char *text) {
  return *text >= '0' && *text <= '9' ? 0 : strspn(text, SUMAC_IDENTIFIER_LETTERS);
}

/* What stands in for a header that kernels have: the name of an embedded one, "" if each kernel has its content
 * already, or NULL for any other header. */
static const char *find_provided(const char *name, int length) {
  static const struct {
    const char *names, *embedded;
  } provided[] = {{" float.h math.h stdbool.h stddef.h stdint.h cfloat sumac.h sumac/lattice.h sumac/qfunction.h "
                   "sumac/types.h petsc.h petscsys.h petscsystypes.h ",
                   ""},
                  {" cmath cstddef cstdint ", "namespace_std.h"},
                  {" ceed.h ceed/ceed.h ceed/types.h ", "ceed/types.h"}};
  char word[32];
  if (memchr(name, ' ', (size_t)length) || snprintf(word, sizeof word, " %.*s ", length, name) >= (int)sizeof word)
    return NULL;
  for (size_t i = 0; i < sizeof provided / sizeof *provided; i++)
    if (strstr(provided[i].names, word)) return provided[i].embedded;
  return NULL;
}

/* Writes text as the inside of a string literal. */
static void write_escaped(FILE *out, const char *text, size_t length) {
  for (size_t i = 0; i < length; i++) {
    const unsigned char c = (unsigned char)text[i];
    if (c == '"' || c == '\\')
      fprintf(out, "\\%c", c);
    else if (c < ' ')
      fprintf(out, "\\%03o", c);
    else
      fputc(c, out);
  }
}

/* Gives the number of the file at `path`, which is queued for reading if it is new, or -1 if there is no such file. */
static SumacStatus find_file(Reader *reader, const char *path, int *number) {
  struct stat status;
  *number = -1;
  if (stat(path, &status) != 0 || !S_ISREG(status.st_mode)) return SUMAC_SUCCESS;
  for (*number = 0; *number < reader->files->count; ++*number)
    if (reader->origins[*number].disk == status.st_dev && reader->origins[*number].inode == status.st_ino)
      return SUMAC_SUCCESS;
  SUMAC_CHECK(*number < MAX_FILES, reader->device, SUMAC_ERROR_UNSUPPORTED,
              "%s is past the limit of %d files for one QFunction", path, MAX_FILES);
  Origin *origin = &reader->origins[*number];
  SUMAC_NEW(reader->device, (SumacSize)strlen(path) + 1, origin->path);
  memcpy(origin->path, path, strlen(path) + 1);
  origin->disk = status.st_dev;
  origin->inode = status.st_ino;
  reader->files->count++;
  return SUMAC_SUCCESS;
}

/* `*at` is just behind "#include", and is moved behind the file's name. */
static SumacStatus rewrite_include(Reader *reader, const char *includer, const char **at, FILE *out) {
  const char *open = *at + strspn(*at, " \t"), *name = open + 1;
  const char *ends = *open == '"' ? "\"\n" : *open == '<' ? ">\n" : NULL;
  const int length = ends ? (int)strcspn(name, ends) : 0;
  if (!ends || name[length] != *ends) {
    fputs("#error \"a QFunction's #include must name its file in quotes, not by a macro\" ", out);
    return SUMAC_SUCCESS;
  }
  *at = name + length + 1;

  char path[2 * SUMAC_PATH_SIZE];
  int number = -1;
  if (*open == '"') {
    const char *slash = strrchr(includer, '/');
    const int folder = slash && *name != '/' ? (int)(slash + 1 - includer) : 0;
    snprintf(path, sizeof path, "%.*s%.*s", folder, includer, length, name);
    SUMAC_TRY(find_file(reader, path, &number));
  }
  const char *provided = find_provided(name, length);
  for (int i = 0; number < 0 && !provided && i < reader->source->num_folders; i++) {
    snprintf(path, sizeof path, "%s/%.*s", reader->source->folders[i], length, name);
    SUMAC_TRY(find_file(reader, path, &number));
  }
  if (number >= 0) {
    fprintf(out, "#include \"" SUMAC_USER_FILE_FORMAT "\"", number);
  } else if (provided) {
    if (*provided) fprintf(out, "#include \"%s\"", provided);
  } else {
    fputs("#error \"cannot include ", out);
    write_escaped(out, name, (size_t)length);
    fputs(*open == '"' ? ": there is no such file beside this one, or in an include folder\""
                       : ": a kernel has only math.h, float.h, stdbool.h, stddef.h and stdint.h; for your own, use "
                         "quotes or give an include folder\"",
          out);
  }
  return SUMAC_SUCCESS;
}

/* The end of the comment, the literal or the single character that starts at `at`. */
static const char *skip_token(const char *at) {
  if (at[0] == '/' && at[1] == '*') {
    const char *end = strstr(at + 2, "*/");
    return end ? end + 2 : at + strlen(at);
  }
  const bool line_comment = at[0] == '/' && at[1] == '/';
  if (!line_comment && *at != '"' && *at != '\'') return at + (at[0] == '\\' && at[1] == '\n' ? 2 : 1);
  const char *end = at + 1;
  while (*end && *end != '\n' && (line_comment || *end != *at)) end += *end == '\\' && end[1] ? 2 : 1;
  return end + (!line_comment && *end == *at);
}

/* What follows "#include" at `at`, or NULL if that is not there. */
static const char *after_include(const char *at) {
  if (*at != '#') return NULL;
  at += 1 + strspn(at + 1, " \t");
  return strncmp(at, "include", 7) == 0 ? at + 7 : NULL;
}

/* Drops a byte order mark, and ends every line by "\n" alone. */
static const char *clean(char *text) {
  char *to = text;
  for (const char *from = text + (strncmp(text, "\xef\xbb\xbf", 3) == 0 ? 3 : 0); *from; from++)
    if (*from != '\r')
      *to++ = *from;
    else if (from[1] != '\n')
      *to++ = '\n';
  *to = '\0';
  return text;
}

/* A value cannot reach past its own line. */
static SumacStatus write_definitions(const Reader *reader, FILE *out) {
  for (int i = 0; i < reader->source->num_definitions; i++) {
    const char *definition = reader->source->definitions[i];
    SUMAC_CHECK_ARGUMENT(definition, reader->device, "definition %d is NULL", i);
    const int length = (int)sumac_identifier_length(definition);
    const char *value = definition[length] == '=' ? definition + length + 1 : "1";
    SUMAC_CHECK_ARGUMENT(length > 0 && (definition[length] == '=' || !definition[length]) &&
                             !strpbrk(value, "\r\n\\") && !strstr(value, "/*"),
                         reader->device,
                         "the definition '%s' is not NAME or NAME=value, on one line with no comment or backslash",
                         definition);
    fprintf(out, "#define %.*s %s\n", length, definition, value);
  }
  fputs("#include \"petsc_types.h\"\n", out);
  return SUMAC_SUCCESS;
}

const char *sumac_user_file_get_body(const char *text) { return strchr(strstr(text, "\n#line ") + 1, '\n'); }

static SumacStatus copy_file(Reader *reader, int number, const char *path, SumacText *raw) {
  SUMAC_CHECK_ARGUMENT(strlen(raw->bytes) == raw->size, reader->device,
                       "%s holds zero bytes, as UTF-16 does. Save it as UTF-8", path);
  SUMAC_SCOPED_TEXT copy = {0};
  SUMAC_TRY(sumac_text_begin(reader->device, &copy));
  if (number == 0) SUMAC_TRY(write_definitions(reader, copy.stream));
  fputs("\n#line 1 \"", copy.stream);
  write_escaped(copy.stream, path, strlen(path));
  fputs("\"\n", copy.stream);

  bool line_is_blank = true;
  for (const char *at = clean(raw->bytes), *end; *at; at = end) {
    end = line_is_blank ? after_include(at) : NULL;
    if (end) {
      SUMAC_TRY(rewrite_include(reader, path, &end, copy.stream));
    } else {
      end = skip_token(at);
      fwrite(at, 1, (size_t)(end - at), copy.stream);
    }
    const bool is_space = strchr(" \t\f\v", *at) || (at[0] == '/' && at[1] == '*');
    line_is_blank = *at == '\n' || (line_is_blank && is_space);
  }
  fputs("\n\n", copy.stream); /* The last line may end in a backslash. */
  SUMAC_TRY(sumac_text_finish(reader->device, &copy));
  reader->files->texts[number] = sumac_text_take(&copy);
  return SUMAC_SUCCESS;
}

static SumacStatus read_files(Reader *reader, const char *path, const char *text) {
  SumacDevice device = reader->device;
  SUMAC_SCOPED_TEXT raw = {0};
  if (text) {
    SUMAC_CHECK(strlen(text) <= MAX_FILE_BYTES, device, SUMAC_ERROR_UNSUPPORTED,
                "a QFunction's source is longer than the limit of %d bytes", MAX_FILE_BYTES);
    SUMAC_TRY(sumac_text_begin(device, &raw));
    fputs(text, raw.stream);
    SUMAC_TRY(sumac_text_finish(device, &raw));
    reader->files->count = 1;
    SUMAC_TRY(copy_file(reader, 0, path, &raw));
  } else {
    int number;
    errno = 0;
    SUMAC_TRY(find_file(reader, path, &number));
    SUMAC_CHECK(number == 0, device, SUMAC_ERROR_FILE, "cannot open %s: %s", path,
                errno ? strerror(errno) : "it is not a plain file");
  }
  for (int i = text ? 1 : 0; i < reader->files->count; i++) {
    const char *own = reader->origins[i].path;
    SUMAC_TRY(sumac_read_file(device, open(own, O_RDONLY | O_CLOEXEC), own, MAX_FILE_BYTES, &raw));
    SUMAC_TRY(copy_file(reader, i, own, &raw));
  }
  return SUMAC_SUCCESS;
}

SumacStatus sumac_user_files_read(SumacDevice device, const SumacQFunctionSource *source, SumacUserFiles *files) {
  for (int i = 0; i < source->num_folders; i++) {
    struct stat status;
    SUMAC_CHECK_ARGUMENT(source->folders[i], device, "include folder %d is NULL", i);
    SUMAC_CHECK(stat(source->folders[i], &status) == 0 && S_ISDIR(status.st_mode), device, SUMAC_ERROR_FILE,
                "there is no include folder '%s'", source->folders[i]);
  }
  SUMAC_SCOPED Origin *origins = NULL;
  SUMAC_NEW(device, MAX_FILES, origins);
  SumacUserFiles roomy = {0};
  SUMAC_NEW(device, MAX_FILES, roomy.texts);
  SumacStatus status = read_files(&(Reader){device, &roomy, origins, source}, source->path, source->text);
  if (status == SUMAC_SUCCESS) status = sumac_user_files_copy(device, &roomy, files);
  for (int i = 0; i < roomy.count; i++) free(origins[i].path);
  sumac_user_files_free(&roomy);
  return status;
}
