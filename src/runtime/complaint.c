#include "runtime/complaint.h"

enum { MOST_ERRORS = 4, MOST_ERROR_BYTES = 600, MOST_LOG_BYTES = 1500 };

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

static void write_errors(const char *log, const char *folder, FILE *out) {
  int count = 0;
  for (const char *at = log; *at && count < MOST_ERRORS; at = next_line(at)) {
    Remark error;
    if (!parse_remark(at, &error) || !is_error(&error)) continue;
    const Remark place = users_place(error, folder);
    fprintf(out, "%.*s:%ld: %.*s\n", place.file_length, place.file, place.line,
            SUMAC_MIN(error.text_length, MOST_ERROR_BYTES), error.text);
    count++;
  }
  if (count == 0) fprintf(out, "%.*s\n", MOST_LOG_BYTES, log); /* A linker or an assembler names no line. */
}

SumacStatus sumac_complain(SumacDevice device, const char *log, const char *folder) {
  SUMAC_SCOPED_TEXT errors = {0};
  SUMAC_TRY(sumac_text_begin(device, &errors));
  write_errors(log, folder, errors.stream);
  SUMAC_TRY(sumac_text_finish(device, &errors));
  return SUMAC_ERROR(device, SUMAC_ERROR_COMPILE, "%sThe kernel does not compile. Its generated source %s%s",
                     errors.bytes, folder ? "is in " : "could not be saved", folder ? folder : "");
}
