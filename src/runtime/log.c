#include "runtime/log.h"

#include "runtime/device.h"

enum { MOST_ERRORS = 4, MOST_WARNINGS = 16, MOST_TEXT_BYTES = 600, MOST_LOG_BYTES = 1500 };

/* A line of a log that starts "file:12:3: ", as cc writes, or "file(12): ", as NVRTC does. */
typedef struct {
  const char *file, *text;
  int file_length, text_length;
  long line;
} Remark;

static bool starts_with(const char *text, const char *start) { return strncmp(text, start, strlen(start)) == 0; }

static const char *next_line(const char *at) {
  at += strcspn(at, "\n");
  return *at ? at + 1 : at;
}

static bool parse_remark(const char *line, Remark *remark) {
  for (const char *at = line; *at && *at != '\n'; at++) {
    if ((*at != ':' && *at != '(') || at[1] < '0' || at[1] > '9') continue;
    const char *text = at + 1 + strspn(at + 1, "0123456789:)");
    if (text[-1] != ':' || *text != ' ') continue;
    *remark = (Remark){line, text + 1, (int)(at - line), (int)strcspn(text + 1, "\n"), strtol(at + 1, NULL, 10)};
    return true;
  }
  return false;
}

static bool is_error(const Remark *remark) {
  return starts_with(remark->text, "error") || starts_with(remark->text, "fatal error") ||
         starts_with(remark->text, "catastrophic error");
}

int sumac_log_count_errors(const char *log) {
  int count = 0;
  Remark remark;
  for (const char *at = log; *at; at = next_line(at)) count += parse_remark(at, &remark) && is_error(&remark);
  return count;
}

/* gcc places an error inside one of Sumac's macros there, and names the user's line in a note further down. */
static Remark users_place(Remark error, const char *folder) {
  Remark note;
  if (!folder || !starts_with(error.file, folder)) return error;
  for (const char *at = next_line(error.file); *at; at = next_line(at)) {
    if (!parse_remark(at, &note)) continue;
    if (is_error(&note)) break;
    if (starts_with(note.text, "note: in expansion") && !starts_with(note.file, folder)) return note;
  }
  return error;
}

static void write_remark(Remark place, Remark remark, FILE *out) {
  fprintf(out, "%.*s:%ld: %.*s\n", place.file_length, place.file, place.line,
          SUMAC_MIN(remark.text_length, MOST_TEXT_BYTES), remark.text);
}

static void write_errors(const char *log, const char *folder, FILE *out) {
  int count = 0;
  for (const char *at = log; *at && count < MOST_ERRORS; at = next_line(at)) {
    Remark error;
    if (!parse_remark(at, &error) || !is_error(&error)) continue;
    write_remark(users_place(error, folder), error, out);
    count++;
  }
  if (count == 0) fprintf(out, "%.*s\n", MOST_LOG_BYTES, log); /* A linker or an assembler names no line. */
}

SumacStatus sumac_log_report_errors(SumacDevice device, const char *compiler, const SumacTarget *target,
                                    const SumacCompilation *compilation) {
  const char *folder = compilation->folder;
  SUMAC_SCOPED_TEXT errors = {0};
  SUMAC_TRY(sumac_text_begin(device, &errors));
  write_errors(compilation->log.bytes, *folder ? folder : NULL, errors.stream);
  SUMAC_TRY(sumac_text_finish(device, &errors));
  return SUMAC_ERROR(device, SUMAC_ERROR_COMPILE,
                     "%sThe kernel does not compile for %s with %s. Its generated source %s%s", errors.bytes,
                     target->name, compiler, *folder ? "is in " : "could not be saved", folder);
}

/* `literal` is the inside of a string literal, with its closing quote. */
static bool names_file(const char *literal, const Remark *remark) {
  for (int i = 0; i < remark->file_length; i++, literal++) {
    if (*literal == '\\') literal++;
    if (*literal != remark->file[i]) return false;
  }
  return *literal == '"';
}

/* A compiler knows the user's files by the names in their #line directives. */
static bool is_about_user(const Remark *remark, SumacUserFiles user) {
  for (int i = 0; i < user.count; i++) {
    for (const char *at = user.texts[i]; (at = strstr(at, "#line ")); at++) {
      const char *quote = at + strcspn(at, "\"\n");
      if (*quote == '"' && names_file(quote + 1, remark)) return true;
    }
  }
  return false;
}

SumacStatus sumac_log_find_warnings(SumacDevice device, const char *log, SumacUserFiles user, SumacText *warnings) {
  int count = 0;
  SUMAC_TRY(sumac_text_begin(device, warnings));
  for (const char *at = log; *at && count < MOST_WARNINGS; at = next_line(at)) {
    Remark remark;
    if (!parse_remark(at, &remark) || !starts_with(remark.text, "warning") || !is_about_user(&remark, user)) continue;
    write_remark(remark, remark, warnings->stream);
    count++;
  }
  return sumac_text_finish(device, warnings);
}

void sumac_keep_warnings(SumacDevice device, size_t size, const char *lines) {
  for (const char *line = lines, *end; (end = memchr(line, '\n', size - (size_t)(line - lines))); line = end + 1) {
    const size_t length = (size_t)(end + 1 - line);
    const char *kept = device->warnings;
    while (*kept && strncmp(kept, line, length) != 0) kept = next_line(kept);
    const size_t used = (size_t)(kept - device->warnings);
    if (!*kept && used + length < sizeof device->warnings) memcpy(device->warnings + used, line, length);
  }
}
