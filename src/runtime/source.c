#include "runtime/source.h"

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <sys/stat.h>
#include <unistd.h>

SumacStatus sumac_user_files_copy(SumacDevice device, const SumacUserFiles *files, SumacUserFiles *copy) {
  SUMAC_NEW(device, files->count, copy->texts);
  for (copy->count = 0; copy->count < files->count; copy->count++) {
    const size_t size = strlen(files->texts[copy->count]) + 1;
    SUMAC_NEW(device, (SumacSize)size, copy->texts[copy->count]);
    memcpy(copy->texts[copy->count], files->texts[copy->count], size);
  }
  return SUMAC_SUCCESS;
}

void sumac_user_files_free(SumacUserFiles *files) {
  for (int i = 0; i < files->count; i++) free(files->texts[i]);
  free(files->texts);
  *files = (SumacUserFiles){0};
}

int sumac_source_count_headers(const SumacSource *source) { return source->num_embedded + source->user.count; }

SumacHeader sumac_source_header(const SumacSource *source, int index) {
  const int user = index - source->num_embedded;
  SumacHeader header = {.text = user < 0 ? source->embedded[index]->text : source->user.texts[user]};
  if (user < 0)
    snprintf(header.name, sizeof header.name, "%s", source->embedded[index]->name);
  else
    snprintf(header.name, sizeof header.name, SUMAC_USER_FILE_FORMAT, user);
  return header;
}

SumacHash sumac_source_hash(SumacHash seed, const SumacSource *source) {
  for (int i = 0; i < sumac_source_count_headers(source); i++)
    seed = sumac_hash_string(seed, sumac_source_header(source, i).text);
  return sumac_hash_string(seed, source->main.bytes);
}

static bool write_header(int folder, SumacHeader header) {
  char *slash = strchr(header.name, '/');
  if (slash) {
    *slash = '\0';
    if (mkdirat(folder, header.name, 0700) != 0 && errno != EEXIST) return false;
    *slash = '/';
  }
  return sumac_write_file(openat(folder, header.name, O_WRONLY | O_CREAT | O_CLOEXEC, 0600), header.text,
                          strlen(header.text));
}

SumacStatus sumac_source_write(SumacDevice device, const SumacSource *source, char folder[SUMAC_PATH_SIZE]) {
  const char *parent = getenv("TMPDIR");
  if (!parent || !*parent) parent = "/tmp";
  snprintf(folder, SUMAC_PATH_SIZE, "%s/sumac-XXXXXX", parent);
  if (!mkdtemp(folder)) {
    *folder = '\0';
    return SUMAC_ERROR(
        device, SUMAC_ERROR_FILE,
        "cannot make a folder for a kernel's source in %s: %s. Set TMPDIR to a place that can be written", parent,
        strerror(errno));
  }
  const int descriptor = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  bool written = descriptor >= 0 && write_header(descriptor, (SumacHeader){SUMAC_MAIN_FILE, source->main.bytes});
  for (int i = 0; written && i < sumac_source_count_headers(source); i++)
    written = write_header(descriptor, sumac_source_header(source, i));
  if (!written) {
    sumac_set_error(device, "cannot write a kernel's source to %s: %s", folder, strerror(errno));
    sumac_source_remove(folder);
    *folder = '\0';
  }
  if (descriptor >= 0) close(descriptor);
  return written ? SUMAC_SUCCESS : SUMAC_ERROR_FILE;
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *walk) {
  (void)status, (void)type, (void)walk;
  return remove(path);
}

void sumac_source_remove(const char *folder) { nftw(folder, remove_entry, 4, FTW_DEPTH | FTW_PHYS); }
