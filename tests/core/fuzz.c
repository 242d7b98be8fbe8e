/* Seeded fuzzing of all that Sumac parses: records of kernels, QFunction source, and a compiler's complaints.
 * The sanitizers watch the parsers. SUMAC_TEST_SEED and SUMAC_TEST_EFFORT, a factor, make other and longer runs. */
#include "harness.h"

#include <glob.h>
#include <sys/stat.h>

typedef struct {
  size_t size;
  char at[1 << 16];
} Bytes;

static unsigned short state[3];
static int effort = 1;

static size_t below(size_t count) { return (size_t)nrand48(state) % count; }

#define ONE_OF(array) ((array)[below(COUNT(array))])

static void insert(Bytes *b, size_t at, const char *bytes, size_t size) {
  if (b->size + size >= sizeof b->at) return;
  memmove(b->at + at + size, b->at + at, b->size - at);
  memcpy(b->at + at, bytes, size);
  b->size += size;
}

/* Half of the changes are near the start, where a header is. */
static void mutate(Bytes *b, const char *const *words, size_t num_words) {
  for (size_t changes = 1 + below(4); changes > 0 && b->size > 0; changes--) {
    const size_t at = below(below(2) ? b->size : b->size < 64 ? b->size : 64), left = b->size - at;
    const size_t length = 1 + below(left < 16 ? left : 16);
    const char *word = words[below(num_words)];
    switch (below(6)) {
    case 0: b->at[at] = (char)(b->at[at] ^ 1 << below(8)); break;
    case 1: memset(b->at + at, below(2) ? 0xff : (int)below(256), length); break;
    case 2: b->size = at; break;
    case 3: memmove(b->at + at, b->at + at + length, (b->size -= length) - at); break;
    default: insert(b, at, word, strlen(word));
    }
  }
  b->at[b->size] = '\0';
}

static void set(Bytes *b, const void *bytes, size_t size) {
  EXPECT(size < sizeof b->at);
  memcpy(b->at, bytes, b->size = size);
}

static void save(const char *path, const Bytes *b) {
  FILE *file = fopen(path, "wb");
  EXPECT(file && fwrite(b->at, 1, b->size, file) == b->size && fclose(file) == 0);
}

static const char thrice[] = "SUMAC_QFUNCTION(f)(const SumacReal u[1], SumacReal v[1]) { v[0] = 3 * u[0]; }";

/* On a new device, as in a new run. If the QFunction runs, its result must be right. */
static SumacStatus run_thrice(void) {
  SumacReal u = 2, v = 0;
  renew_device();
  SumacQFunction q = from_string(thrice, "f");
  const SumacStatus status =
      SumacQFunctionApply(q, 1, 1, 2, (SumacArray[]){{SUMAC_ARRAY_INPUT, 1, &u}, {SUMAC_ARRAY_OUTPUT, 1, &v}});
  SumacQFunctionDestroy(&q);
  EXPECT(status != SUMAC_SUCCESS || v == 6);
  return status;
}

/* With no compiler, an entry that is accepted is run. Bytes behind a whole record do no harm to it. */
static void a_damaged_record_is_never_taken(void) {
  static const char *const words[] = {"sumac", "\177ELF", "\xff\xff\xff\xff\xff\xff\xff\x7f"};
  const char *cache = temporary_folder();
  Bytes *b = host_array(1, sizeof *b);
  SumacSize size;
  void *record;
  glob_t entries;
  set_variable("SUMAC_CACHE_DIR", cache);
  OK(run_thrice());
  OK(SumacDeviceExportKernels(device, &size, &record));
  EXPECT(glob(printed("%s/*", cache), 0, NULL, &entries) == 0 && entries.gl_pathc == 1);
  set_variable("SUMAC_CC", "no such compiler");
  for (int round = 0; round < 1000 * effort; round++) {
    set(b, record, (size_t)size);
    if (round > 0) mutate(b, words, COUNT(words));
    const bool is_whole = b->size >= (size_t)size && memcmp(b->at, record, (size_t)size) == 0;
    save(entries.gl_pathv[0], b);
    EXPECT(run_thrice() == (is_whole ? SUMAC_SUCCESS : SUMAC_ERROR_COMPILE));

    void *exact = malloc(b->size + !b->size); /* So that a sanitizer sees a read past the end. */
    EXPECT(exact);
    renew_device();
    const SumacStatus status = SumacDeviceImportKernels(device, (SumacSize)b->size, memcpy(exact, b->at, b->size));
    free(exact);
    EXPECT((status == SUMAC_SUCCESS) == (b->size == 0 || (is_whole && b->size == (size_t)size)));
    EXPECT(kernel_bytes() == (is_whole ? size : 0));
  }
  globfree(&entries);
  free(record);
}

static void any_source_is_read_or_refused(void) {
  static const char *const words[] = {"#include",     "\n#",  "\"", "<",  ">",      "'",  "\\",    "\\\n",
                                      "\r",           "\r\n", "/*", "*/", "//",     "\n", "\"a.h", "../",
                                      "\xef\xbb\xbf", "(",    "f",  "%s", "ceed.h", " ",  "é",     "CEED_QFUNCTION"};
  const char *source = printed("#include \"b.h\"\n #include <math.h> /* a */\n#include \"a.h\" // 'b'\n%s", thrice);
  Bytes *b = host_array(1, sizeof *b);
  int num_read = 0, rounds = 4000 * effort;
  work_in(temporary_folder());
  for (int round = 0; round < rounds; round++) {
    SumacQFunction q;
    set(b, source, strlen(source));
    mutate(b, words, COUNT(words));
    save(round % 2 ? "a.h" : "b.h", b);
    const SumacStatus status = round % 2 ? SumacQFunctionCreateFromFile(device, "a.h", "f", &q)
                                         : SumacQFunctionCreateFromString(device, b->at, "f", &q);
    const char *message = SumacDeviceGetError(device);
    EXPECT(status == SUMAC_SUCCESS
               ? q != NULL
               : !q && (strstr(message, "has no SUMAC_QFUNCTION") || strstr(message, "zero bytes")));
    num_read += status == SUMAC_SUCCESS;
    SumacQFunctionDestroy(&q);
  }
  EXPECT(num_read > rounds / 2 && num_read < rounds);
}

/* Writes lines among others that mean nothing, each with any line end. */
static void write_untidily(const char *path, const char *const *lines, int count) {
  static const char *const ends[] = {"\n", "\r\n", "\r", " \n", " // é \"\n", " /* ' */\r\n"};
  static const char *const noise[] = {"",
                                      "// #include \"absent.h\"",
                                      "/*\r\n#include \"absent.h\"\r*/",
                                      "// continued \\\r\n#include \"absent.h\"",
                                      "#define TEXT \"/* \\\" #include\"",
                                      "#define QUOTE '\"'",
                                      "#if 0\n#include <stdio.h>\nit's\n#endif\n",
                                      "/* κ // */"};
  FILE *file = fopen(path, "wb");
  EXPECT(file);
  if (below(2)) fputs("\xef\xbb\xbf", file);
  for (int i = 0; i < count; i++) {
    for (size_t n = below(4); n > 0; n--) {
      fputs(ONE_OF(noise), file);
      fputs(ONE_OF(ends), file);
    }
    fprintf(file, "%s%s", below(2) ? "" : " \t/* */ ", lines[i]);
    if (i + 1 < count || below(2)) fputs(ONE_OF(ends), file);
  }
  EXPECT(fclose(file) == 0);
}

static void untidy_files_give_the_result_of_clean_ones(void) {
  static const char *const folders[] = {"a b", "José's", "\"quoted\"", "$HOME;%s", "back\\slash", "what?\?-", "a:f"};
  const char *const law[] = {"#pragma once", "#include \"../main file.h\"", "#include <math.h>", "#define LAW exp"};
  const char *const lines[] = {"#pragma once", "#include \"lois é/law.h\"",
                               "SUMAC_QFUNCTION(f)(const SumacReal u[1], SumacReal v[1]) {", "v[0] = LAW(u[0]);", "}"};
  const double *u = randoms(5);
  SumacQFunction q = from_string(printed("#define LAW exp\n%s%s%s", lines[2], lines[3], lines[4]), "f");
  const double *wanted = call(q, 1, 5, 1, u, 1);
  SumacQFunctionDestroy(&q);
  set_variable("SUMAC_CACHE_DIR", temporary_folder());
  for (int round = 0; round < COUNT(folders) * effort; round++) {
    const char *root = temporary_folder(), *name = folders[round % COUNT(folders)], *folder = subfolder(root, name);
    write_untidily(printed("%s/law.h", subfolder(folder, "lois é")), law, COUNT(law));
    write_untidily(printed("%s/main file.h", folder), lines, COUNT(lines));
    work_in(root);
    set_variable("TMPDIR", folder);
    q = from_file(printed("%s/main file.h", name), "f");
    work_in("/");
    EXPECT(same_bits(5, call(q, 1, 5, 1, u, 1), wanted));
    SumacQFunctionDestroy(&q);
  }
}

static void any_complaint_of_a_compiler_is_an_error(void) {
  static const char *const words[] = {
      ":", "(", "):", "12", "\n", ": error", "note: in expansion", "%n", "9999999999999"};
  static const char log[] = "main.c:3:1: error: a\nuser.h(7): error: b\nuser.h:9: note: in expansion of c\nld: d\n";
  Bytes *b = host_array(1, sizeof *b);
  work_in(temporary_folder());
  EXPECT(chmod(write_file(".", "cc", "#!/bin/sh\ncat log\nexit 1\n"), 0700) == 0);
  set_variable("SUMAC_CC", "./cc");
  set_variable("SUMAC_CACHE_DIR", "cache");
  set_variable("TMPDIR", ".");
  for (int round = 0; round < 100 * effort; round++) {
    set(b, log, strlen(log));
    mutate(b, words, COUNT(words));
    save("log", b);
    FAILS(run_thrice(), SUMAC_ERROR_COMPILE, "The kernel does not compile");
  }
}

int main(int argc, char **argv) {
  const char *seed = getenv("SUMAC_TEST_SEED"), *factor = getenv("SUMAC_TEST_EFFORT");
  state[1] = seed ? (unsigned short)strtol(seed, NULL, 10) : 0;
  if (factor) effort = (int)strtol(factor, NULL, 10);
  harness_start(argc, argv);
  RUN(a_damaged_record_is_never_taken);
  RUN(any_source_is_read_or_refused);
  RUN(untidy_files_give_the_result_of_clean_ones);
  RUN(any_complaint_of_a_compiler_is_an_error);
  return harness_finish();
}
