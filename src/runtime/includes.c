#include "runtime/includes.h"

#define INCLUDE "#include \""

typedef enum { FAILS, HOLDS, UNKNOWN } Truth;

static bool starts_with(const char *text, const char *start) { return strncmp(text, start, strlen(start)) == 0; }

static const char *next_line(const char *at) {
  at += strcspn(at, "\n");
  return *at ? at + 1 : at;
}

/* `directive` is a line that opens a branch. */
static Truth evaluate(const SumacSource *source, const char *directive) {
  if (starts_with(directive, "#else")) return HOLDS;
  if (!starts_with(directive, "#if ") && !starts_with(directive, "#elif ")) return UNKNOWN;
  const char *name = strchr(directive, ' ') + 1;
  char definition[256];
  snprintf(definition, sizeof definition, "#define %.*s ", (int)strcspn(name, "\n"), name);
  const char *found = strstr(source->main.bytes, definition), *value = found ? found + strlen(definition) : "";
  return starts_with(value, "0\n") ? FAILS : starts_with(value, "1\n") ? HOLDS : UNKNOWN;
}

/* `name` ends in a quote. */
static void include(SumacSource *source, const char *name) {
  const size_t length = strcspn(name, "\"");
  const SumacEmbeddedFile *file = sumac_embedded_files;
  while (file->name && (strlen(file->name) != length || strncmp(file->name, name, length) != 0)) file++;
  for (int i = 0; i < source->num_embedded; i++)
    if (source->embedded[i] == file) return;
  if (file->name) source->embedded[source->num_embedded++] = file;
}

/* Reads up to the directive that ends a branch, or to the end of the text, and returns that place. */
static const char *scan_branch(SumacSource *source, const char *at, bool may_be_taken) { /* NOLINT(misc-no-recursion) */
  for (; *at && !starts_with(at, "#el") && !starts_with(at, "#endif"); at = next_line(at)) {
    if (may_be_taken && starts_with(at, INCLUDE)) include(source, at + strlen(INCLUDE));
    if (!starts_with(at, "#if")) continue;
    for (bool is_open = may_be_taken; *at && !starts_with(at, "#endif");) {
      const Truth truth = is_open ? evaluate(source, at) : FAILS;
      at = scan_branch(source, next_line(at), truth != FAILS);
      is_open &= truth != HOLDS;
    }
  }
  return at;
}

void sumac_source_find_includes(SumacSource *source) {
  source->num_embedded = 0;
  scan_branch(source, source->main.bytes, true);
  /* A user's directives may be laid out in any way, but every include has been rewritten to this form. */
  for (int i = 0; i < source->user.count; i++)
    for (const char *at = source->user.texts[i]; (at = strstr(at, INCLUDE)); at++)
      include(source, at + strlen(INCLUDE));
  for (int i = 0; i < source->num_embedded; i++) scan_branch(source, source->embedded[i]->text, true);
}
