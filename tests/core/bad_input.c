/* Each mistake gets its status and a message that names the cause. The sanitizers see that nothing leaks. */
#include "box.h"

#define REFUSED(call, words) FAILS(call, SUMAC_ERROR_ARGUMENT, words)

static void absent_devices(void) {
  const SumacBackend backends[] = {SUMAC_BACKEND_HIP, SUMAC_BACKEND_CUDA, SUMAC_BACKEND_CPU};
  const char *const names[] = {"hip back end", "cuda back end", "cpu back end"};
  for (int i = 0; i < COUNT(backends); i++) {
    SumacDevice absent;
    EXPECT(SumacDeviceCreate(backends[i], 99, &absent) == SUMAC_ERROR_DEVICE);
    EXPECT(strstr(SumacDeviceGetError(absent), names[i]));
    SumacDeviceDestroy(&absent);
  }
  FAILS(SumacDeviceAddTarget(device, "sm_90; ls"), SUMAC_ERROR_UNSUPPORTED, "'sm_90; ls' is not a target");
}

static void offsets_out_of_range(void) {
  SumacRestriction r;
  REFUSED(SumacRestrictionCreate(device, 2, 2, 1, 1, 3, (SumacIndex[]){0, 1, 1, 3}, &r), "element 1");
  REFUSED(SumacRestrictionCreate(device, 1, 2, 1, 1, 3, (SumacIndex[]){0, -2}, &r), "-2");
  REFUSED(SumacRestrictionCreate(device, 1, 2, 2, 2, 3, (SumacIndex[]){0, 1}, &r), "out of range");
  REFUSED(SumacRestrictionCreateStrided(device, 2, 2, 1, 1, 0, 2, 3, &r), "3");
  EXPECT(!r);
}

static void bases_past_their_limits(void) {
  const double twice[] = {0.5, 0.5};
  SumacBasis basis;
  FAILS(SumacBasisCreateLagrange(device, 3, 17, SUMAC_GAUSS, 18, &basis), SUMAC_ERROR_UNSUPPORTED, "17");
  FAILS(SumacBasisCreateLagrange(device, 3, 2, SUMAC_GAUSS, 65, &basis), SUMAC_ERROR_UNSUPPORTED, "64");
  REFUSED(SumacBasisCreateTensor(device, 1, 2, twice, 2, twice, twice, &basis), "node");
  EXPECT(!basis);
}

static void bad_tables(void) {
  const double one[] = {1}, bad[] = {NAN};
  const SumacTable good = {1, one, one, one, one};
  SumacBasis basis;
  REFUSED(SumacBasisCreateTabulated(device, 1, 1, 1, &(SumacTable){1, one, one, one, NULL}, &basis), "NULL");
  REFUSED(SumacBasisCreateTabulated(device, 1, 1, 1, &(SumacTable){1, one, one, bad, one}, &basis), "not finite");
  FAILS(SumacBasisCreateTabulated(device, 1, 8193, 1, &good, &basis), SUMAC_ERROR_UNSUPPORTED, "8192");
  FAILS(SumacBasisCreateTabulated(device, 1, 1, 1, &(SumacTable){1 << 30, one, one, one, one}, &basis),
        SUMAC_ERROR_UNSUPPORTED, "limit");
  OK(SumacBasisCreateTabulated(device, 1, 1, 1, &good, &basis));
  REFUSED(SumacBasisAddFace(basis, (double[]){2}, &good), "length 2");
  for (int face = 0; face < 6; face++) OK(SumacBasisAddFace(basis, one, &good));
  FAILS(SumacBasisAddFace(basis, one, &good), SUMAC_ERROR_UNSUPPORTED, "6 faces");
  SumacBasisDestroy(&basis);
  OK(SumacBasisCreateLagrange(device, 2, 1, SUMAC_GAUSS, 2, &basis));
  REFUSED(SumacBasisAddFace(basis, one, &good), "tensor basis");
  REFUSED(SumacBasisSetMapping(basis, SUMAC_MAPPING_COVARIANT), "Piola");
  SumacBasisDestroy(&basis);
}

static void qfunctions_that_cannot_be_read(void) {
  SumacQFunction q;
  FAILS(SumacQFunctionCreateFromFile(device, "no such.h", "f", &q), SUMAC_ERROR_FILE, "cannot open no such.h");
  REFUSED(SumacQFunctionCreateFromString(device, "int f;", "f(); g", &q), "C identifier");
  REFUSED(SumacQFunctionCreateFromString(device, "int other;", "f", &q), "has no SUMAC_QFUNCTION(f)");
  REFUSED(SumacQFunctionCreateFromGallery(device, "magic", &q), "the gallery has no 'magic'");
  q = from_gallery("mass");
  REFUSED(SumacQFunctionSetParameters(q, 16, zeros(2)), "takes 8 bytes of parameters, not 16");
  FAILS(SumacQFunctionSetParameters(q, 65544, zeros(8193)), SUMAC_ERROR_UNSUPPORTED, "limit of 65536");
  SumacQFunctionDestroy(&q);
}

static void sources_past_their_limits(void) {
  enum { MOST_FILES = 1024, MOST_BYTES = 1 << 24 };
  char *text = memset(host_array(MOST_BYTES + 2, 1), 'f', MOST_BYTES + 1), name[32], include[64];
  SumacQFunction q;
  work_in(temporary_folder());
  FAILS(SumacQFunctionCreateFromString(device, text, "f", &q), SUMAC_ERROR_UNSUPPORTED, "limit of 16777216 bytes");
  FAILS(SumacQFunctionCreateFromFile(device, write_file(".", "long.h", text), "f", &q), SUMAC_ERROR_UNSUPPORTED,
        "limit of 16777216 bytes");
  REFUSED(SumacQFunctionCreateFromString(device, "f", text + MOST_BYTES + 1 - 128, &q), "under 128 characters");
  for (int i = 0; i <= MOST_FILES; i++) {
    snprintf(name, sizeof name, "%d.h", i);
    snprintf(include, sizeof include, "#include \"%d.h\"\nint f;", i + 1);
    write_file(".", name, include);
  }
  FAILS(SumacQFunctionCreateFromFile(device, "0.h", "f", &q), SUMAC_ERROR_UNSUPPORTED, "limit of 1024 files");
  q = from_file("1.h", "f");
  SumacQFunctionDestroy(&q);
}

/* None of these calls may read its arrays or allocate for them. */
static void sizes_past_their_limits(void) {
  const SumacSize too_long = (SumacSize)1 << 31;
  SumacQFunction q = from_gallery("mass");
  SumacArray arrays[33];
  SumacRestriction r;
  for (int i = 0; i < COUNT(arrays); i++) arrays[i] = (SumacArray){SUMAC_ARRAY_OUTPUT, 1, NULL};
  FAILS(SumacQFunctionApply(q, 1, 0, 33, arrays), SUMAC_ERROR_UNSUPPORTED, "limit of 32 fields");
  arrays[1].size = 1024;
  FAILS(SumacQFunctionApply(q, 1, 0, 2, arrays), SUMAC_ERROR_UNSUPPORTED, "limit of 1024 values");
  FAILS(SumacRestrictionCreate(device, 1, 1, 1, 1, too_long, (SumacIndex[]){0}, &r), SUMAC_ERROR_UNSUPPORTED,
        "the limit is 2147483647");
  FAILS(SumacRestrictionCreate(device, 1, INT32_MAX, 2, 1, 2, (SumacIndex[]){0}, &r), SUMAC_ERROR_UNSUPPORTED,
        "past the limit");
  SumacQFunctionDestroy(&q);
}

/* Applies the QFunction f alone, with an input of 2 values and an output of 1, and destroys it. */
static SumacStatus try_alone(SumacQFunction q, size_t parameter_bytes) {
  const SumacArray arrays[] = {{SUMAC_ARRAY_INPUT, 2, NULL}, {SUMAC_ARRAY_OUTPUT, 1, NULL}};
  OK(SumacQFunctionSetParameters(q, parameter_bytes, zeros(8)));
  const SumacStatus status = SumacQFunctionApply(q, 2, 0, 2, arrays);
  SumacQFunctionDestroy(&q);
  return status;
}

static void the_compilers_message_names_the_users_file_and_line(void) {
  const char *folder = temporary_folder();
  set_variable("TMPDIR", folder);
  write_file(folder, "my law.h", "\r\n\r\nstatic inline SumacReal law(void) { return kappa; }\r\n");
  const char *path = write_file(folder, "physics.h",
                                "#include \"my law.h\"\n"
                                "SUMAC_QFUNCTION(f)(const SumacReal u[2], SumacReal v[1]) { v[0] = law() * u[0]; }");
  FAILS(try_alone(from_file(path, "f"), 0), SUMAC_ERROR_COMPILE, printed("%s/my law.h:3: ", folder));
  EXPECT_MESSAGE("kappa");
  EXPECT_MESSAGE(printed("generated source is in %s/sumac-", folder));
  write_file(folder, "my law.h", "\n#include \"absent.h\"\n");
  FAILS(try_alone(from_file(path, "f"), 0), SUMAC_ERROR_COMPILE, "my law.h:2: ");
  EXPECT_MESSAGE("cannot include absent.h");
}

static void declared_sizes_are_checked(void) {
  static const struct {
    const char *arguments;
    size_t parameter_bytes;
    const char *words;
  } cases[] = {
      {"const SumacReal u[3], SumacReal v[1]", 0, "u[3] must be an array of 2 const SumacReal"},
      {"const SumacReal *u, SumacReal v[1]", 0, "*u must be an array of 2 const SumacReal"},
      {"SumacReal u[2], SumacReal v[1]", 0, "u[2] must be an array of 2 const SumacReal"},
      {"const SumacReal u[2]", 0, "f must take 2 arrays"},
      {"const Pair *p, const SumacReal u[2], SumacReal v[1]", 0, "no parameters, since the caller set none"},
      {"const Pair *p, const SumacReal u[2], SumacReal v[1]", 8, "the caller set 8 bytes of parameters"},
  };
  set_variable("TMPDIR", temporary_folder());
  for (int i = 0; i < COUNT(cases); i++) {
    const char *source =
        printed("typedef struct { double a, b; } Pair;\nSUMAC_QFUNCTION(f)(%s) {}", cases[i].arguments);
    FAILS(try_alone(from_string(source, "f"), cases[i].parameter_bytes), SUMAC_ERROR_COMPILE, cases[i].words);
    EXPECT_MESSAGE("<string>:2: ");
  }
}

static void sizes_that_disagree(void) {
  Space space = space_create(box_create(2, 2, STRAIGHT, 1), 2, 3, 1);
  Space other = space_create(box_create(2, 3, STRAIGHT, 1), 1, 2, 1);
  SumacQFunction q = from_gallery("mass");
  SumacOperator op;
  SumacTerm term;
  OK(SumacTermCreate(space.geometry, q, SUMAC_SYMMETRIC, &term));
  REFUSED(SumacTermAddInput(term, SUMAC_VALUE, space.restriction, other.basis), "9 nodes in an element, but its basis");
  REFUSED(SumacTermAddInput(term, SUMAC_VALUE, other.restriction, other.basis), "9 elements, but the geometry has 4");
  REFUSED(SumacTermAddInput(term, SUMAC_DIVERGENCE, space.restriction, space.basis), "has no divergence");
  REFUSED(SumacTermSetCells(term, 1, (SumacIndex[]){4}), "cell 4");
  REFUSED(SumacTermSetFaces(term, 1, (SumacIndex[]){0}, (int[]){4}), "face 4");
  OK(SumacTermAddInput(term, SUMAC_VALUE, space.restriction, space.basis));
  OK(SumacOperatorCreate(device, space.length, 7, &op));
  REFUSED(SumacOperatorAddTerm(op, term), "has no output");
  OK(SumacTermAddOutput(term, SUMAC_VALUE, space.restriction, space.basis));
  REFUSED(SumacOperatorAddTerm(op, term), "indexes 25 entries, but the operator's y has 7");
  REFUSED(SumacOperatorGetDiagonal(op, SUMAC_OVERWRITE, poisoned(7)), "has no diagonal");
  SumacOperatorDestroy(&op);
  OK(SumacTermAddBuiltin(term, SUMAC_NORMAL));
  OK(SumacOperatorCreate(device, space.length, space.length, &op));
  REFUSED(SumacOperatorAddTerm(op, term), "takes the normal");
  SumacOperatorDestroy(&op);
  FAILS(SumacOperatorCreate(device, 1, (SumacSize)1 << 31, &op), SUMAC_ERROR_UNSUPPORTED, "past the limit");
  SumacTermDestroy(&term);
  SumacQFunctionDestroy(&q);
  space_destroy(&space);
  space_destroy(&other);
}

/* A term on two components, which computes `body`. */
static SumacOperator operator_on(Box box, const char *body, SumacLinearity linearity) {
  Space space = space_create(box, 1, 2, 2);
  SumacQFunction q = from_string(printed("SUMAC_QFUNCTION(f)(const SumacReal u[2], SumacReal v[2]) {%s}", body), "f");
  SumacOperator op =
      operator_of(space_term(&space, q, linearity, SUMAC_VALUE, SUMAC_VALUE), space.length, space.length);
  SumacQFunctionDestroy(&q);
  space_destroy(&space);
  return op;
}

static void inverted_and_flat_cells(void) {
  for (int flat = 0; flat < 2; flat++) {
    const Box box = box_create(2, 3, DISTORTED, 1);
    double *x = box.coordinates + (ptrdiff_t)7 * 8;
    for (int n = 0; n < 4; n++) x[n] = flat ? 1 : -x[n];
    SumacOperator op = operator_on(box, "v[0] = u[0];", SUMAC_LINEAR);
    REFUSED(SumacOperatorSetUp(op, SUMAC_PRODUCT), flat ? "cell 7 is flat" : "cell 7 is inverted");
    SumacOperatorDestroy(&op);
  }
}

static void false_claims_of_linearity(void) {
  static const struct {
    const char *body, *words;
  } cases[] = {{"v[0] = u[0] + 1e-3;", "is not linear"},
               {"v[0] = fabs(u[0]);", "is not linear"},
               {"v[0] = u[1];", "is not symmetric"},
               {"v[0] = u[0] * NAN;", "not finite"}};
  for (int i = 0; i < COUNT(cases); i++) {
    SumacOperator op = operator_on(box_create(1, 3, STRAIGHT, 1), cases[i].body, SUMAC_SYMMETRIC);
    REFUSED(SumacOperatorSetUp(op, SUMAC_PRODUCT), cases[i].words);
    SumacOperatorDestroy(&op);
  }
}

static void what_an_operator_cannot_do(void) {
  SumacOperator op = operator_on(box_create(1, 3, STRAIGHT, 1), "v[0] = u[0] * u[1];", SUMAC_NONLINEAR);
  double *x = to_device(9, randoms(9)), *y = poisoned(8);
  REFUSED(SumacOperatorApplyTranspose(op, SUMAC_OVERWRITE, x, y), "is nonlinear, so its operator has no transpose");
  REFUSED(SumacOperatorGetDiagonal(op, SUMAC_OVERWRITE, y), "is nonlinear, so its operator has no diagonal");
  REFUSED(SumacOperatorApply(op, SUMAC_OVERWRITE, x, x + 1), "overlap");
  REFUSED(SumacOperatorApply(op, SUMAC_OVERWRITE, NULL, y), "NULL");
  REFUSED(SumacOperatorSetGhosts(op, 1, 1), "cannot change");
  REFUSED(SumacOperatorSetArray(op, 0, 0, x), "no field 0 that is a passive input");
  OK(SumacOperatorApply(op, SUMAC_OVERWRITE, x, y));
  SumacOperatorDestroy(&op);
}

/* On a GPU the memory is really taken, and an operator that failed for the lack of it works once it is back. */
static void no_memory_left(void) {
  SumacReal *arrays[256];
  int count = 0;
  FAILS(SumacDeviceAllocate(device, INT64_MAX, arrays), SUMAC_ERROR_MEMORY, "no device has memory");
  if (backend == SUMAC_BACKEND_CPU) return;
  SumacOperator op = operator_on(box_create(3, 40, DISTORTED, 1), "v[0] = u[0];", SUMAC_LINEAR);
  for (SumacSize length = (SumacSize)1 << 36; length >= 1 << 18; length /= 2)
    while (count < COUNT(arrays) && SumacDeviceAllocate(device, length, &arrays[count]) == SUMAC_SUCCESS) count++;
  const SumacStatus status = SumacOperatorSetUp(op, SUMAC_PRODUCT);
  while (count > 0) SumacDeviceFree(device, &arrays[--count]);
  EXPECT(status == SUMAC_ERROR_MEMORY);
  EXPECT_MESSAGE("has no memory left");
  OK(SumacOperatorSetUp(op, SUMAC_PRODUCT));
  SumacOperatorDestroy(&op);
}

int main(int argc, char **argv) {
  harness_start(argc, argv);
  RUN(absent_devices);
  RUN(offsets_out_of_range);
  RUN(bases_past_their_limits);
  RUN(bad_tables);
  RUN(qfunctions_that_cannot_be_read);
  RUN(sources_past_their_limits);
  RUN(sizes_past_their_limits);
  RUN(the_compilers_message_names_the_users_file_and_line);
  RUN(declared_sizes_are_checked);
  RUN(sizes_that_disagree);
  RUN(inverted_and_flat_cells);
  RUN(false_claims_of_linearity);
  RUN(what_an_operator_cannot_do);
  RUN(no_memory_left);
  return harness_finish();
}
