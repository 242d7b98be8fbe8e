/* Terms, matrices and comparisons that many tests need. */
#include "support.h"
#include "physics.h"

#include <string.h>

static const double tolerance = 1e-12;

static PetscOptions pushed;

PetscErrorCode BeginTests(void) {
  PetscBool is_given;

  PetscFunctionBeginUser;
  PetscCall(PetscOptionsHasName(NULL, NULL, "-mat_sumac_assembly", &is_given));
  if (!is_given) PetscCall(PetscOptionsSetValue(NULL, "-mat_sumac_assembly", "none"));
  PetscCall(SumacInitializePackage());
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode RunChosenTests(const Test *const lists[]) {
  char prefix[256] = "";
  int count = 0;

  PetscFunctionBeginUser;
  PetscCall(PetscOptionsGetString(NULL, NULL, "-test", prefix, sizeof prefix, NULL));
  for (; *lists; lists++) {
    for (const Test *test = *lists; test->name; test++) {
      if (strncmp(test->name, prefix, strlen(prefix)) != 0) continue;
      PetscCall(test->run());
      PetscCall(PetscPrintf(PETSC_COMM_WORLD, "ok %s\n", test->name));
      count++;
    }
  }
  PetscCheck(count > 0, PETSC_COMM_WORLD, PETSC_ERR_USER_INPUT, "no test's name starts with \"%s\"", prefix);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode PushOptions(const char options[]) {
  PetscFunctionBeginUser;
  PetscCall(PetscOptionsCreate(&pushed));
  PetscCall(PetscOptionsInsertString(pushed, options));
  PetscCall(PetscOptionsPush(pushed));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode PopOptions(void) {
  PetscFunctionBeginUser;
  PetscCall(PetscOptionsPop());
  PetscCall(PetscOptionsDestroy(&pushed));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode Wave(PetscInt dim, PetscReal time, const PetscReal x[], PetscInt n, PetscScalar u[], void *context) {
  (void)context;
  for (int c = 0; c < n; c++) {
    double phase = c + time;

    for (int d = 0; d < dim; d++) phase += (2 + d + time) * x[d];
    u[c] = 0.5 + sin(phase);
  }
  return PETSC_SUCCESS;
}

PetscErrorCode Interpolate(DM dm, Function *function, PetscReal time, Vec *u) {
  Function *functions[] = {function, function};

  PetscFunctionBeginUser;
  PetscCall(DMCreateGlobalVector(dm, u));
  PetscCall(DMProjectFunction(dm, time, functions, NULL, INSERT_VALUES, *u));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode CreateRandom(Mat A, Vec *x) {
  static double seed;
  PetscInt start, end;
  PetscScalar *values;

  PetscFunctionBeginUser;
  seed++;
  PetscCall(MatCreateVecs(A, x, NULL));
  PetscCall(VecGetOwnershipRange(*x, &start, &end));
  PetscCall(VecGetArrayWrite(*x, &values));
  for (PetscInt i = start; i < end; i++) values[i - start] = sin(seed + 1000 * sin((double)i + seed));
  PetscCall(VecRestoreArrayWrite(*x, &values));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode AddGalleryTerm(DM dm, const char form[], const char name[], PetscInt field, DMSumacTerm *term) {
  const bool is_mass = strcmp(name, "mass") == 0, is_advection = strcmp(name, "advection") == 0;
  DMSumacTerm added;

  PetscFunctionBeginUser;
  PetscCall(DMSumacAddTerm(dm, form, NULL, name, is_advection ? SUMAC_LINEAR : SUMAC_SYMMETRIC, &added));
  PetscCall(DMSumacTermAddInput(added, field, is_mass ? SUMAC_VALUE : SUMAC_GRADIENT));
  PetscCall(DMSumacTermAddOutput(added, field, is_mass || is_advection ? SUMAC_VALUE : SUMAC_GRADIENT));
  if (term) *term = added;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode AddPhysics(DM dm, const char form[], const char name[], SumacLinearity linearity, DMSumacTerm *term) {
  return DMSumacAddTerm(dm, form, SUMAC_QFUNCTION_FILE(transport), name, linearity, term);
}

PetscErrorCode AddTransport(DM dm, const char form[]) {
  DMSumacTerm term;

  PetscFunctionBeginUser;
  PetscCall(AddPhysics(dm, form, "transport", SUMAC_LINEAR, &term));
  PetscCall(DMSumacTermAddBuiltin(term, SUMAC_POSITION));
  PetscCall(DMSumacTermAddInput(term, 0, SUMAC_VALUE));
  PetscCall(DMSumacTermAddInput(term, 0, SUMAC_GRADIENT));
  PetscCall(DMSumacTermAddOutput(term, 0, SUMAC_VALUE));
  PetscCall(DMSumacTermAddOutput(term, 0, SUMAC_GRADIENT));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode CreateMatrix(DM dm, MatType type, const char form[], Mat *A) {
  VecType vec_type;

  PetscFunctionBeginUser;
  PetscCall(DMSetMatType(dm, type));
  PetscCall(DMCreateMatrix(dm, A));
  /* So that an assembled matrix's vectors can be compared with a sumac matrix's. */
  PetscCall(DMGetVecType(dm, &vec_type));
  if (strcmp(type, MATSUMAC) != 0) PetscCall(MatSetVecType(*A, vec_type));
  if (form) PetscCall(DMSumacComputeMatrix(dm, form, 0, *A));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode ExpectSameVectors(const char what[], Vec actual, Vec expected) {
  PetscReal size, error, two_norm;
  Vec difference;

  PetscFunctionBeginUser;
  PetscCall(VecDuplicate(actual, &difference));
  PetscCall(VecWAXPY(difference, -1, expected, actual));
  PetscCall(VecNorm(expected, NORM_INFINITY, &size));
  PetscCall(VecNorm(difference, NORM_INFINITY, &error));
  PetscCall(VecNorm(difference, NORM_2, &two_norm)); /* A maximum can miss a NaN. */
  PetscCall(VecDestroy(&difference));
  PetscCheck(size > 0 && error <= tolerance * size && !PetscIsNanReal(two_norm), PETSC_COMM_SELF, PETSC_ERR_PLIB,
             "the %s is off by %g, in entries of up to %g", what, PetscIsNanReal(two_norm) ? two_norm : error, size);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode ExpectSameNumbers(const char what[], PetscScalar actual, PetscScalar expected) {
  PetscFunctionBeginUser;
  PetscCheck(fabs(actual - expected) <= tolerance * fabs(expected), PETSC_COMM_SELF, PETSC_ERR_PLIB,
             "the %s is %.17g, not %.17g", what, actual, expected);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode ExpectSameMatrices(Mat actual, Mat expected) {
  Vec x, addend, y, reference;
  PetscBool is_cusparse;

  PetscFunctionBeginUser;
  PetscCall(CreateRandom(actual, &x));
  PetscCall(CreateRandom(actual, &addend));
  PetscCall(CreateRandom(actual, &y));
  PetscCall(CreateRandom(actual, &reference));
  PetscCall(MatMult(actual, x, y));
  PetscCall(MatMult(expected, x, reference));
  PetscCall(ExpectSameVectors("product", y, reference));
  PetscCall(MatMultAdd(actual, addend, y, y));
  PetscCall(MatMultAdd(expected, addend, reference, reference));
  PetscCall(ExpectSameVectors("product added in place", y, reference));
  PetscCall(MatMultTranspose(actual, x, y));
  PetscCall(MatMultTranspose(expected, x, reference));
  PetscCall(ExpectSameVectors("transpose", y, reference));
  /* PETSc 3.26's aijcusparse adds to what the result held. */
  PetscCall(PetscObjectTypeCompareAny((PetscObject)actual, &is_cusparse, MATSEQAIJCUSPARSE, MATMPIAIJCUSPARSE, ""));
  if (is_cusparse) PetscCall(VecZeroEntries(y));
  PetscCall(MatMultTransposeAdd(actual, x, addend, y));
  PetscCall(MatMultTransposeAdd(expected, x, addend, reference));
  PetscCall(ExpectSameVectors("transpose with an addend", y, reference));
  PetscCall(MatGetDiagonal(actual, y));
  PetscCall(MatGetDiagonal(expected, reference));
  PetscCall(ExpectSameVectors("diagonal", y, reference));
  PetscCall(VecDestroy(&x));
  PetscCall(VecDestroy(&addend));
  PetscCall(VecDestroy(&y));
  PetscCall(VecDestroy(&reference));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode ExpectTotal(Mat A, PetscScalar expected) {
  PetscScalar total;
  Vec ones, sums;

  PetscFunctionBeginUser;
  PetscCall(MatCreateVecs(A, &ones, &sums));
  PetscCall(VecSet(ones, 1));
  PetscCall(MatMult(A, ones, sums));
  PetscCall(VecSum(sums, &total));
  PetscCall(VecDestroy(&ones));
  PetscCall(VecDestroy(&sums));
  PetscCall(ExpectSameNumbers("sum of the entries", total, expected));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode GetLogged(const char event[], int *count, double *flops) {
  PetscEventPerfInfo info;
  PetscLogEvent id;

  PetscFunctionBeginUser;
  PetscCall(PetscLogEventGetId(event, &id));
  PetscCall(PetscLogEventGetPerfInfo(0, id, &info));
  if (count) *count = info.count;
  if (flops) PetscCallMPI(MPI_Allreduce(&info.flops, flops, 1, MPI_DOUBLE, MPI_SUM, PETSC_COMM_WORLD));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static char message[2048];

static PetscErrorCode Record(MPI_Comm comm, int line, const char *function, const char *file, PetscErrorCode code,
                             PetscErrorType type, const char *text, void *context) {
  (void)comm, (void)line, (void)function, (void)file, (void)context;
  if (type == PETSC_ERROR_INITIAL) (void)snprintf(message, sizeof message, "%s", text);
  return code;
}

PetscErrorCode ExpectSameParts(Mat A, Mat B) {
  const PetscScalar *inverses[2];
  PetscInt start, end, size;
  Mat parts[2];
  IS rows;

  PetscFunctionBeginUser;
  PetscCall(ExpectSameMatrices(A, B));
  PetscCall(MatGetOwnershipRange(A, &start, &end));
  PetscCall(ISCreateStride(PETSC_COMM_WORLD, (end - start) / 3, start + 1, 3, &rows));
  for (int i = 0; i < 2; i++) PetscCall(MatCreateSubMatrix(i ? B : A, rows, rows, MAT_INITIAL_MATRIX, &parts[i]));
  PetscCall(ExpectType(parts[0], MATSUMAC));
  PetscCall(ExpectSameMatrices(parts[0], parts[1]));
  for (int i = 0; i < 2; i++) PetscCall(MatDestroy(&parts[i]));
  PetscCall(MatConvert(A, MATAIJ, MAT_INITIAL_MATRIX, parts));
  PetscCall(ExpectSameMatrices(parts[0], B));
  PetscCall(MatGetBlockSize(A, &size));
  PetscCall(MatDuplicate(A, MAT_COPY_VALUES, &parts[1]));
  for (int i = 0; i < 2; i++) PetscCall(MatShift(parts[i], 10));
  for (int i = 0; i < 2; i++) PetscCall(MatInvertBlockDiagonal(parts[i], &inverses[i]));
  for (PetscInt i = 0; i < (end - start) * size; i++) Expect(fabs(inverses[0][i] - inverses[1][i]) < 1e-10);
  for (int i = 0; i < 2; i++) PetscCall(MatDestroy(&parts[i]));
  PetscCall(ISDestroy(&rows));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode CatchError(void) {
  message[0] = '\0';
  return PetscPushErrorHandler(Record, NULL);
}

PetscErrorCode ExpectMessage(PetscErrorCode code, const char words[]) {
  char first[sizeof message];

  PetscFunctionBeginUser;
  PetscCall(PetscPopErrorHandler());
  PetscCheck(code && strstr(message, words), PETSC_COMM_SELF, PETSC_ERR_PLIB,
             "expected an error with \"%s\", but got code %d and \"%s\"", words, (int)code, message);
  memcpy(first, message, sizeof message);
  PetscCallMPI(MPI_Bcast(first, (int)sizeof first, MPI_CHAR, 0, PETSC_COMM_WORLD));
  Expect(strcmp(first, message) == 0);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode ExpectRefusal(DM dm, const char form[], const char words[]) {
  Mat A;

  PetscFunctionBeginUser;
  PetscCall(CreateMatrix(dm, MATSUMAC, NULL, &A));
  ExpectError(words, DMSumacComputeMatrix(dm, form, 0, A));
  PetscCall(MatDestroy(&A));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode ExpectType(Mat A, MatType type) {
  MatType actual;

  PetscFunctionBeginUser;
  PetscCall(MatGetType(A, &actual));
  PetscCheck(strstr(actual, type), PETSC_COMM_SELF, PETSC_ERR_PLIB, "the matrix is %s, not %s", actual, type);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode ViewToString(PetscObject object, char text[], size_t size) {
  FILE *file = fmemopen(text, size, "w");
  PetscViewer viewer;

  PetscFunctionBeginUser;
  PetscCall(PetscViewerASCIIOpenWithFILE(PETSC_COMM_WORLD, file, &viewer));
  PetscCall(PetscViewerPushFormat(viewer, PETSC_VIEWER_ASCII_INFO));
  PetscCall(PetscObjectView(object, viewer));
  PetscCall(PetscViewerPopFormat(viewer));
  PetscCall(PetscViewerDestroy(&viewer));
  Expect(fclose(file) == 0);
  PetscFunctionReturn(PETSC_SUCCESS);
}
