#include "qfunction/qfunction.h"

#include "qfunction/files.h"

#include <unistd.h>

static const char letters[] = SUMAC_IDENTIFIER_LETTERS;

static bool is_identifier(const char *name) {
  return *name && !name[sumac_identifier_length(name)] && strlen(name) < SUMAC_NAME_SIZE;
}

static bool starts_with_word(const char *text, const char *word) {
  return strspn(text, letters) == strlen(word) && strncmp(text, word, strlen(word)) == 0;
}

/* Whether some file has the QFunction's name, or with a macro "macro(name". */
static bool has_name(SumacQFunction q, const char *macro) {
  for (int i = 0; i < q->files.count; i++) {
    const char *text = sumac_user_file_get_body(q->files.texts[i]);
    for (; *(text += strcspn(text, letters)); text += strspn(text, letters)) {
      if (!starts_with_word(text, macro ? macro : q->name)) continue;
      if (!macro || starts_with_word(text + strlen(macro) + strspn(text + strlen(macro), " \t\n("), q->name))
        return true;
    }
  }
  return false;
}

static SumacStatus read_source(SumacQFunction q, const SumacQFunctionSource *source) {
  SUMAC_TRY(sumac_user_files_read(q->device, source, &q->files));
  SUMAC_CHECK_ARGUMENT(has_name(q, NULL), q->device, "%s has no SUMAC_QFUNCTION(%s)", source->path, q->name);
  q->is_libceeds = has_name(q, "CEED_QFUNCTION") && !has_name(q, "SUMAC_QFUNCTION");
  return SUMAC_SUCCESS;
}

static SumacStatus create(SumacDevice device, const SumacQFunctionSource *source, const char *name,
                          SumacQFunction *qfunction) {
  SUMAC_CHECK_ARGUMENT(name && is_identifier(name), device,
                       "a QFunction's name is a C identifier of under %d characters, which '%s' is not",
                       SUMAC_NAME_SIZE, name ? name : "");
  SumacQFunction q;
  SUMAC_NEW(device, 1, q);
  q->references = 1;
  q->device = sumac_device_retain(device);
  q->parameters = q->passed;
  memcpy(q->name, name, strlen(name));
  const SumacStatus status = read_source(q, source);
  if (status != SUMAC_SUCCESS) SumacQFunctionDestroy(&q);
  *qfunction = q;
  return status;
}

SumacStatus SumacQFunctionCreate(SumacDevice device, const SumacQFunctionSource *source, const char *name,
                                 SumacQFunction *qfunction) {
  *qfunction = NULL;
  SUMAC_CHECK_ARGUMENT(source && !source->path != !source->text, device, "a QFunction has either a path or a text");
  SUMAC_CHECK_ARGUMENT((source->folders || source->num_folders <= 0) &&
                           (source->definitions || source->num_definitions <= 0),
                       device, "a QFunction's list of include folders or of definitions is NULL");
  SumacQFunctionSource named = *source;
  SUMAC_SCOPED char *file = NULL;
  const char *colon = source->path ? strrchr(source->path, ':') : NULL;
  if (colon && name && strcmp(colon + 1, name) == 0 && access(source->path, F_OK) != 0) { /* libCEED's name_loc */
    SUMAC_NEW(device, colon - source->path + 1, file);
    named.path = memcpy(file, source->path, (size_t)(colon - source->path));
  }
  if (!named.path) named.path = "<string>";
  return create(device, &named, name, qfunction);
}

SumacStatus SumacQFunctionCreateFromFile(SumacDevice device, const char *path, const char *name,
                                         SumacQFunction *qfunction) {
  *qfunction = NULL;
  SUMAC_CHECK_ARGUMENT(path, device, "a QFunction's path is NULL");
  return SumacQFunctionCreate(device, &(SumacQFunctionSource){.path = path}, name, qfunction);
}

SumacStatus SumacQFunctionCreateFromString(SumacDevice device, const char *source, const char *name,
                                           SumacQFunction *qfunction) {
  *qfunction = NULL;
  SUMAC_CHECK_ARGUMENT(source, device, "a QFunction's source is NULL");
  return SumacQFunctionCreate(device, &(SumacQFunctionSource){.text = source}, name, qfunction);
}

static const char *embedded_text(const char *path) {
  const SumacEmbeddedFile *file = sumac_embedded_files;
  while (file->name && strcmp(file->name, path) != 0) file++;
  return file->text;
}

SumacStatus SumacQFunctionCreateFromGallery(SumacDevice device, const char *name, SumacQFunction *qfunction) {
  static const struct {
    const char *name, *path;
    SumacLinearity linearity;
    size_t count;
    SumacReal defaults[3];
  } gallery[] = {{"mass", "gallery/mass.h", SUMAC_SYMMETRIC, 1, {1}},
                 {"diffusion", "gallery/diffusion.h", SUMAC_SYMMETRIC, 1, {1}},
                 {"elasticity", "gallery/elasticity.h", SUMAC_SYMMETRIC, 2, {1, 1}},
                 {"advection", "gallery/advection.h", SUMAC_LINEAR, 3, {1, 0, 0}},
                 {"neo_hookean", "gallery/hyperelasticity.h", SUMAC_NONLINEAR, 2, {1, 1}},
                 {"mooney_rivlin", "gallery/hyperelasticity.h", SUMAC_NONLINEAR, 3, {1, 0.5, 0.5}}};
  *qfunction = NULL;
  for (size_t i = 0; name && i < sizeof gallery / sizeof *gallery; i++) {
    if (strcmp(name, gallery[i].name) != 0) continue;
    const SumacQFunctionSource source = {.path = gallery[i].path, .text = embedded_text(gallery[i].path)};
    SUMAC_TRY(create(device, &source, name, qfunction));
    SUMAC_TRY(SumacQFunctionSetParameters(*qfunction, gallery[i].count * sizeof(SumacReal), gallery[i].defaults));
    (*qfunction)->size_is_fixed = true;
    (*qfunction)->known_linearity = gallery[i].linearity;
    return SUMAC_SUCCESS;
  }
  return SUMAC_ERROR(
      device, SUMAC_ERROR_ARGUMENT,
      "the gallery has no '%s'. It has mass, diffusion, elasticity, advection, neo_hookean and mooney_rivlin",
      name ? name : "");
}

SumacStatus SumacQFunctionCreateCopy(SumacDevice device, SumacQFunction model, SumacQFunction *qfunction) {
  *qfunction = NULL;
  SUMAC_CHECK_ARGUMENT(model, device, "the QFunction to copy is NULL");
  SumacQFunction q;
  SUMAC_NEW(device, 1, q);
  q->references = 1;
  q->device = sumac_device_retain(device);
  q->parameters = q->passed;
  memcpy(q->name, model->name, sizeof q->name);
  q->file = model->file;
  q->is_libceeds = model->is_libceeds;
  q->is_trusted = model->is_trusted;
  q->known_linearity = model->known_linearity;
  SumacStatus status = SumacQFunctionSetParameters(q, model->parameter_bytes, model->parameters);
  q->size_is_fixed = model->size_is_fixed;
  if (status == SUMAC_SUCCESS) status = sumac_user_files_copy(device, &model->files, &q->files);
  if (status != SUMAC_SUCCESS) SumacQFunctionDestroy(&q);
  *qfunction = q;
  return status;
}

static SumacStatus append_file(SumacQFunction q, const char *source) {
  char **texts = realloc(q->files.texts, (size_t)(q->files.count + 1) * sizeof *texts);
  if (texts) q->files.texts = texts;
  SUMAC_CHECK(texts && (texts[q->files.count] = strdup(source)), q->device, SUMAC_ERROR_MEMORY,
              "the host has no memory left for the source of %s", q->name);
  q->file = q->files.count++;
  return SUMAC_SUCCESS;
}

SumacStatus SumacQFunctionCreateWrapper(SumacQFunction wrapped, const char *source, const char *name,
                                        SumacQFunction *wrapper) {
  SUMAC_TRY(SumacQFunctionCreateCopy(wrapped->device, wrapped, wrapper));
  snprintf((*wrapper)->name, sizeof(*wrapper)->name, "%s", name);
  (*wrapper)->is_trusted = true;
  const SumacStatus status = append_file(*wrapper, source);
  if (status != SUMAC_SUCCESS) SumacQFunctionDestroy(wrapper);
  return status;
}

SumacQFunction SumacQFunctionRetain(SumacQFunction qfunction) {
  qfunction->references++;
  return qfunction;
}

void SumacQFunctionDestroy(SumacQFunction *qfunction) {
  SumacQFunction q = *qfunction;
  *qfunction = NULL;
  if (!q || --q->references > 0) return;
  sumac_module_release(q->device, &q->alone);
  sumac_buffer_free(q->device, &q->alone_work);
  sumac_buffer_free(q->device, &q->large);
  if (q->parameters != q->passed) free(q->parameters);
  sumac_user_files_free(&q->files);
  SumacDeviceDestroy(&q->device);
  free(q);
}

/* The plugin sets a matrix's parameters before each of its products, so equal ones are not sent again. */
static SumacStatus set_large_parameters(SumacQFunction q, size_t size, const void *parameters) {
  if (size == q->parameter_bytes && q->is_uploaded && memcmp(q->parameters, parameters, size) == 0)
    return SUMAC_SUCCESS;
  SumacReal *copy = q->parameters;
  SUMAC_TRY(sumac_buffer_reserve(q->device, SUMAC_MAX_PARAMETER_BYTES, &q->large));
  if (copy == q->passed) SUMAC_NEW(q->device, SUMAC_MAX_PARAMETER_BYTES / sizeof *copy, copy);
  q->parameters = memmove(copy, parameters, size);
  q->parameter_bytes = size;
  q->is_uploaded = false;
  q->device->epoch++;
  memcpy(q->passed, &q->large.data, sizeof q->large.data);
  SUMAC_TRY(SumacDeviceCopy(q->device, SUMAC_HOST_TO_DEVICE, sumac_divide_up((SumacSize)size, sizeof *copy), copy,
                            q->large.data));
  q->is_uploaded = true;
  return SUMAC_SUCCESS;
}

SumacStatus SumacQFunctionSetParameters(SumacQFunction qfunction, size_t size, const void *parameters) {
  SumacDevice device = qfunction->device;
  SUMAC_CHECK(size <= SUMAC_MAX_PARAMETER_BYTES, device, SUMAC_ERROR_UNSUPPORTED,
              "%zu bytes of parameters for %s are past the limit of %d. Pass large tables as fields", size,
              qfunction->name, SUMAC_MAX_PARAMETER_BYTES);
  SUMAC_CHECK_ARGUMENT(parameters || size == 0, device, "the parameters for %s are NULL", qfunction->name);
  SUMAC_CHECK_ARGUMENT(!qfunction->size_is_fixed || size == qfunction->parameter_bytes, device,
                       "the QFunction %s takes %zu bytes of parameters, not %zu", qfunction->name,
                       qfunction->parameter_bytes, size);
  if (size > SUMAC_MAX_PASSED_BYTES) return set_large_parameters(qfunction, size, parameters);
  if (size > 0) memmove(qfunction->passed, parameters, size);
  if (qfunction->parameters != qfunction->passed) free(qfunction->parameters);
  qfunction->parameters = qfunction->passed;
  qfunction->parameter_bytes = size;
  return SUMAC_SUCCESS;
}

size_t SumacQFunctionGetParameters(SumacQFunction qfunction, const void **parameters) {
  *parameters = qfunction->parameters;
  return qfunction->parameter_bytes;
}

void SumacQFunctionTrustLinearity(SumacQFunction qfunction) { qfunction->is_trusted = true; }

bool SumacQFunctionUsesReferenceSpace(SumacQFunction qfunction) { return qfunction->is_libceeds; }

SumacCall sumac_qfunction_begin_call(SumacQFunction qfunction, int dim) {
  return (SumacCall){.name = qfunction->name,
                     .is_libceeds = qfunction->is_libceeds,
                     .is_trusted = qfunction->is_trusted || qfunction->known_linearity != SUMAC_NONLINEAR,
                     .file = qfunction->file,
                     .parameter_bytes = (int)qfunction->parameter_bytes,
                     .dim = dim};
}
