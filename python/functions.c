/* What the Python package cannot do by calling the plugin: it makes PETSc's functions of position and time from
 * generated source. They are machine code, so Sumac traces them as it does an application's. */
#include <petscds.h>
#include <sumac/petsc.h>
#include <sumac/private/qfunctions.h>

enum { MOST_COMPONENTS = 64 };

/* PETSc copies a condition's context to other DMs, so a function lasts until PETSc ends. */
typedef struct Function {
  SumacQFunction qfunction;
  SumacScalarFn *scalar; /* Its values are the position, the time and the results. */
  struct Function *next;
} Function;

static Function *functions;

static PetscErrorCode DestroyFunctions(void) {
  PetscFunctionBegin;
  while (functions) {
    Function *function = functions;

    functions = function->next;
    SumacQFunctionDestroy(&function->qfunction);
    PetscCall(PetscFree(function));
  }
  PetscFunctionReturn(0);
}

static PetscErrorCode Evaluate(PetscInt dim, PetscReal time, const PetscReal x[], PetscInt count, PetscScalar u[],
                               void *context) {
  SumacReal values[4 + MOST_COMPONENTS];

  for (PetscInt d = 0; d < dim; d++) values[d] = x[d];
  values[dim] = time;
  ((const Function *)context)->scalar(NULL, values);
  for (PetscInt c = 0; c < count; c++) u[c] = values[dim + 1 + c];
  return 0;
}

static SumacStatus Compile(SumacDevice *device, const char source[], const char name[], int dim, int count,
                           Function *function) {
  const SumacArray arrays[] = {
      {SUMAC_ARRAY_INPUT, dim, NULL}, {SUMAC_ARRAY_INPUT, 1, NULL}, {SUMAC_ARRAY_OUTPUT, count, NULL}};
  SumacStatus status = SumacDeviceCreatePortable(device);

  if (!status) status = SumacQFunctionCreateFromString(*device, source, name, &function->qfunction);
  if (!status) status = SumacQFunctionLoadScalar(function->qfunction, dim, 3, arrays, &function->scalar);
  return status;
}

/* A PETSc that is not running is a second one, beside petsc4py's. */
SUMAC_API PetscErrorCode SumacPythonInitialize(int *is_same_petsc) {
  *is_same_petsc = PetscInitializeCalled;
  return *is_same_petsc ? SumacInitializePackage() : 0;
}

/* The source has a QFunction of the position, the time and `count` results. */
SUMAC_API PetscErrorCode SumacPythonCreateFunction(const char source[], const char name[], int dim, int count,
                                                   Function **function) {
  SumacDevice device = NULL;
  char message[1024];

  PetscFunctionBeginUser;
  PetscCheck(count <= MOST_COMPONENTS, PETSC_COMM_SELF, PETSC_ERR_SUP,
             "sumac: a field of %d components is past the limit of %d.", count, MOST_COMPONENTS);
  if (!functions) PetscCall(PetscRegisterFinalize(DestroyFunctions));
  PetscCall(PetscNew(function));
  (*function)->next = functions;
  functions = *function;
  const SumacStatus status = Compile(&device, source, name, dim, count, *function);
  (void)snprintf(message, sizeof message, "%s", SumacDeviceGetError(device));
  SumacDeviceDestroy(&device);
  PetscCheck(!status, PETSC_COMM_SELF, PETSC_ERR_LIB, "sumac: %s", message);
  PetscFunctionReturn(0);
}

SUMAC_API PetscErrorCode SumacPythonCountComponents(DM dm, PetscInt field, PetscInt *count) {
  PetscObject element;
  PetscClassId kind;
  PetscInt num_fields;

  PetscFunctionBeginUser;
  PetscCall(DMGetNumFields(dm, &num_fields));
  PetscCheck(field >= 0 && field < num_fields, PETSC_COMM_SELF, PETSC_ERR_ARG_OUTOFRANGE,
             "sumac: the DM has no field %" PetscInt_FMT ". Call setField() and createDS() first.", field);
  PetscCall(DMGetField(dm, field, NULL, &element));
  PetscCall(PetscObjectGetClassId(element, &kind));
  PetscCheck(kind == PETSCFE_CLASSID, PETSC_COMM_SELF, PETSC_ERR_SUP, "sumac: field %" PetscInt_FMT " has no PetscFE.",
             field);
  PetscCall(PetscFEGetNumComponents((PetscFE)element, count));
  PetscFunctionReturn(0);
}

SUMAC_API PetscErrorCode SumacPythonAddEssential(DM dm, const char name[], const char label_name[], PetscInt num_values,
                                                 const PetscInt values[], PetscInt field, PetscInt num_components,
                                                 const PetscInt components[], Function *function) {
  MPI_Comm comm = PetscObjectComm((PetscObject)dm);
  DMLabel label;

  PetscFunctionBeginUser;
  PetscCall(DMGetLabel(dm, label_name, &label));
  int is_found = label != NULL;
  PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, &is_found, 1, MPI_INT, MPI_LOR, comm));
  PetscCheck(is_found, comm, PETSC_ERR_ARG_WRONG, "sumac: the DM has no label \"%s\".", label_name);
  PetscCall(DMCreateLabel(dm, label_name));
  PetscCall(DMGetLabel(dm, label_name, &label));
  PetscCall(DMAddBoundary(dm, DM_BC_ESSENTIAL, name, label, num_values, values, field, num_components, components,
                          (void (*)(void))Evaluate, NULL, function, NULL));
  PetscFunctionReturn(0);
}

/* `contexts` has a Function for each field. */
SUMAC_API PetscErrorCode SumacPythonProject(DM dm, PetscReal time, void *contexts[], Vec u) {
  PetscErrorCode (**evaluate)(PetscInt, PetscReal, const PetscReal[], PetscInt, PetscScalar[], void *);
  PetscInt num_fields;

  PetscFunctionBeginUser;
  PetscCall(DMGetNumFields(dm, &num_fields));
  PetscCall(PetscMalloc1(num_fields, &evaluate));
  for (PetscInt f = 0; f < num_fields; f++) evaluate[f] = Evaluate;
  const PetscErrorCode code = DMProjectFunction(dm, time, evaluate, contexts, INSERT_VALUES, u);
  PetscCall(PetscFree(evaluate));
  PetscCall(code);
  PetscFunctionReturn(0);
}
