/* The saved state. It is a row of vectors, so that any viewer and any reader of PETSc's vectors serves:
 *
 *   sumac_lattice             the numbers of the enum below. Later versions keep its length and its first two.
 *   sumac_lattice_velocities  [direction][dim]
 *   sumac_lattice_<i>         for each direction, what the operators wrote, with x fastest over the whole grid */
#define _GNU_SOURCE /* NOLINT(bugprone-reserved-identifier): for fallocate() */
#include "lattice/lattice.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { MARK, VERSION, DIM, DIRECTIONS, BYTES, SIZE_X, SIZE_Y, SIZE_Z, STEPS, CHECKSUM, HEADER_LENGTH };
static const double mark = 0x53756D61634C; /* "SumacL" */
static const double version = 1;

typedef struct {
  DMSumacLattice lattice;
  PetscViewer viewer;
  const char *name; /* Of the file. */
  bool is_binary, is_loading;
  PetscScalar header[HEADER_LENGTH];
  PetscScalar *velocities, *populations;
  DM da;
  Vec small, global, natural;
} State;

static uint64_t MixBits(uint64_t bits) {
  for (int round = 0; round < 2; round++) bits = (bits ^ bits >> 32) * UINT64_C(0x9E3779B97F4A7C15);
  return bits ^ bits >> 32;
}

/* A sum over the populations, so the same on any number of ranks, cut to the bits that a double holds. */
static PetscErrorCode ComputeChecksum(const State *state, PetscScalar *checksum) {
  DMSumacLattice lattice = state->lattice;
  const int num_directions = lattice->box->set.num_directions;
  unsigned long long sum = 0;
  uint64_t bits;

  PetscFunctionBegin;
  for (SumacIndex cell = 0; cell < lattice->num_cells; cell++) {
    PetscInt at[3];

    LatticeLocate(lattice, cell, at);
    for (int i = 0; i < num_directions; i++) {
      memcpy(&bits, &state->populations[(size_t)i * (size_t)lattice->num_cells + (size_t)cell], sizeof bits);
      sum += MixBits(bits + MixBits((uint64_t)(LatticeNaturalIndex(lattice, at) * num_directions + i)));
    }
  }
  PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, &sum, 1, MPI_UNSIGNED_LONG_LONG, MPI_SUM, lattice->comm));
  memcpy(&bits, &state->header[STEPS], sizeof bits);
  *checksum = (PetscScalar)((sum + MixBits(bits)) >> 11);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CheckViewer(State *state) {
  PetscBool is_binary, is_hdf5, skips_header = PETSC_FALSE;
  PetscViewerType type = NULL;
  PetscFileMode mode;
  int comparison;

  PetscFunctionBegin;
  if (state->viewer) PetscCall(PetscViewerGetType(state->viewer, &type));
  PetscCall(PetscStrcmp(type, PETSCVIEWERBINARY, &is_binary));
  PetscCall(PetscStrcmp(type, PETSCVIEWERHDF5, &is_hdf5));
  PluginCheck(is_binary || is_hdf5, PETSC_ERR_SUP, "a lattice's state needs a binary or an HDF5 viewer, not %s",
              type ? type : "none");
  state->is_binary = is_binary;
  PetscCallMPI(MPI_Comm_compare(state->lattice->comm, PetscObjectComm((PetscObject)state->viewer), &comparison));
  PluginCheck(comparison == MPI_IDENT || comparison == MPI_CONGRUENT, PETSC_ERR_ARG_NOTSAMECOMM,
              "the viewer is not on the lattice's communicator");
  PetscCall(PetscViewerFileGetName(state->viewer, &state->name));
  PetscCall(PetscViewerFileGetMode(state->viewer, &mode));
  PluginCheck(state->name, PETSC_ERR_ARG_WRONGSTATE, "the viewer has no file");
  PluginCheck(state->is_loading == (mode == FILE_MODE_READ) || (is_hdf5 && state->is_loading), PETSC_ERR_ARG_WRONGSTATE,
              "%s is not open for %s", state->name, state->is_loading ? "reading" : "writing");
  if (is_binary) PetscCall(PetscViewerBinaryGetSkipHeader(state->viewer, &skips_header));
  PluginCheck(!skips_header, PETSC_ERR_SUP, "a lattice's state needs the headers that the viewer of %s skips",
              state->name);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode AllocateState(State *state) {
  const SumacVelocitySet *set = &state->lattice->box->set;

  PetscFunctionBegin;
  PetscCall(CheckViewer(state));
  PetscCall(PetscCalloc2(set->num_directions * set->dim, &state->velocities,
                         (size_t)set->num_directions * (size_t)state->lattice->num_cells, &state->populations));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode BeginState(State *state) {
  DMSumacLattice lattice = state->lattice;

  PetscFunctionBegin;
  PetscCall(PluginDeviceFollowStream(lattice->device));
  PluginCallAgreed(lattice->comm, AllocateState(state));
  PluginCallAgreed(lattice->comm, PetscViewerSetUp(state->viewer));
  PetscCall(PetscViewerFileGetName(state->viewer, &state->name));
  PetscCall(DMDACreateCompatibleDMDA(lattice->da, 1, &state->da));
  PetscCall(DMSetVecType(state->da, VECSTANDARD));
  PetscCall(DMCreateGlobalVector(state->da, &state->global));
  PetscCall(DMDACreateNaturalVector(state->da, &state->natural));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode EndState(State *state, PetscErrorCode code) {
  PetscFunctionBegin;
  PetscCall(VecDestroy(&state->small));
  PetscCall(VecDestroy(&state->global));
  PetscCall(VecDestroy(&state->natural));
  PetscCall(DMDestroy(&state->da));
  PetscCall(PetscFree2(state->velocities, state->populations));
  PetscCall(code);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static off_t VectorBytes(PetscInt64 length) {
  return (off_t)(2 * sizeof(PetscInt) + (size_t)length * sizeof(PetscScalar));
}

static off_t BytesBehindHeader(DMSumacLattice lattice) {
  const SumacVelocitySet *set = &lattice->box->set;

  return VectorBytes(set->num_directions * set->dim) +
         set->num_directions * VectorBytes((PetscInt64)lattice->size[0] * lattice->size[1] * lattice->size[2]);
}

/* Where PETSc's first rank fails to read or write a vector, the others wait for ever. So it makes sure beforehand that
 * a binary file has the next `bytes`, or room for them. `what` says what the file is if it ends too soon. */
static PetscErrorCode CheckRoom(const State *state, off_t bytes, const char what[]) {
  PetscBool uses_mpiio;
  struct stat status;
  PetscMPIInt rank;
  int descriptor = -1;
  off_t offset = 0;

  PetscFunctionBegin;
  PetscCallMPI(MPI_Comm_rank(state->lattice->comm, &rank));
  if (!state->is_binary || rank > 0) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PetscViewerBinaryGetUseMPIIO(state->viewer, &uses_mpiio));
  if (!uses_mpiio) PetscCall(PetscViewerBinaryGetDescriptor(state->viewer, &descriptor));
  if (!uses_mpiio) offset = lseek(descriptor, 0, SEEK_CUR);
#if defined(PETSC_HAVE_MPIIO)
  MPI_Offset position;

  if (uses_mpiio) PetscCall(PetscViewerBinaryGetMPIIOOffset(state->viewer, &position));
  if (uses_mpiio) offset = (off_t)position;
#endif
  PluginCheck((uses_mpiio ? stat(state->name, &status) : fstat(descriptor, &status)) == 0 && S_ISREG(status.st_mode),
              PETSC_ERR_FILE_OPEN, "%s is not a plain file", state->name);
  if (state->is_loading)
    PluginCheck(status.st_size - offset >= bytes, PETSC_ERR_FILE_UNEXPECTED, "%s is %s: it ends %lld bytes too soon",
                state->name, what, (long long)(offset + bytes - status.st_size));
  else if (!uses_mpiio && fallocate(descriptor, FALLOC_FL_KEEP_SIZE, status.st_size, bytes) != 0)
    PluginCheck(errno != ENOSPC && errno != EDQUOT && errno != EFBIG, PETSC_ERR_FILE_WRITE,
                "cannot write %lld bytes to %s: %s", (long long)bytes, state->name, strerror(errno));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The prefix keeps the block size that PETSc notes for other vectors in the same file away from these. */
static PetscErrorCode TransferVector(State *state, Vec vec, const char name[], const char what[]) {
  PluginFailure failure;

  PetscFunctionBegin;
  PetscCall(PetscObjectSetName((PetscObject)vec, name));
  PetscCall(VecSetOptionsPrefix(vec, "sumac_lattice_"));
  if (!state->is_loading) PetscFunctionReturn(VecView(vec, state->viewer));
  PluginTry(&failure, VecLoad(vec, state->viewer));
  PetscCheck(!failure.code, state->lattice->comm, PETSC_ERR_FILE_UNEXPECTED, "sumac: %s is %s. PETSc says: %s",
             state->name, what, failure.message);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* For numbers that all ranks have. */
static PetscErrorCode TransferSmall(State *state, int length, PetscScalar values[], const char name[],
                                    const char what[]) {
  MPI_Comm comm = state->lattice->comm;
  PetscScalar *array;
  PetscMPIInt rank;

  PetscFunctionBegin;
  PetscCallMPI(MPI_Comm_rank(comm, &rank));
  const int own = rank == 0 ? length : 0;
  PetscCall(VecCreateMPI(comm, own, length, &state->small));
  PetscCall(VecGetArray(state->small, &array));
  PetscCall(PetscArraycpy(array, values, own));
  PetscCall(VecRestoreArray(state->small, &array));
  PetscCall(TransferVector(state, state->small, name, what));
  PetscCall(VecGetArray(state->small, &array));
  PetscCall(PetscArraycpy(values, array, own));
  PetscCall(VecRestoreArray(state->small, &array));
  PetscCall(VecDestroy(&state->small));
  PetscCallMPI(MPI_Bcast(values, length, MPI_DOUBLE, 0, comm));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode TransferPopulations(State *state) {
  const size_t count = (size_t)state->lattice->num_cells;

  PetscFunctionBegin;
  for (int i = 0; i < state->lattice->box->set.num_directions; i++) {
    PetscScalar *own = state->populations + (size_t)i * count;
    char name[32];

    PetscCall(PetscSNPrintf(name, sizeof name, "sumac_lattice_%d", i));
    if (state->is_loading) PetscCall(TransferVector(state, state->natural, name, "damaged"));
    PetscCall(VecPlaceArray(state->global, own));
    if (state->is_loading) {
      PetscCall(DMDANaturalToGlobalBegin(state->da, state->natural, INSERT_VALUES, state->global));
      PetscCall(DMDANaturalToGlobalEnd(state->da, state->natural, INSERT_VALUES, state->global));
    } else {
      PetscCall(DMDAGlobalToNaturalBegin(state->da, state->global, INSERT_VALUES, state->natural));
      PetscCall(DMDAGlobalToNaturalEnd(state->da, state->global, INSERT_VALUES, state->natural));
    }
    PetscCall(VecResetArray(state->global));
    if (!state->is_loading) PetscCall(TransferVector(state, state->natural, name, NULL));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static void FillHeader(DMSumacLattice lattice, PetscScalar header[]) {
  header[MARK] = mark;
  header[VERSION] = version;
  header[DIM] = lattice->box->set.dim;
  header[DIRECTIONS] = lattice->box->set.num_directions;
  header[BYTES] = LatticePopulationBytes(lattice);
  for (int d = 0; d < 3; d++) header[SIZE_X + d] = (PetscScalar)lattice->size[d];
  header[STEPS] = (PetscScalar)lattice->steps;
}

static PetscErrorCode SaveState(State *state) {
  DMSumacLattice lattice = state->lattice;
  const SumacVelocitySet *set = &lattice->box->set;
  const int length = set->num_directions * set->dim;

  PetscFunctionBegin;
  PetscCall(BeginState(state));
  PluginCallAgreed(lattice->comm, CheckRoom(state, VectorBytes(HEADER_LENGTH) + BytesBehindHeader(lattice), NULL));
  PluginCallAgreed(lattice->comm, PluginRaiseStatus(lattice->device->core,
                                                    SumacLatticeGetPopulations(lattice->core, state->populations)));
  FillHeader(lattice, state->header);
  PetscCall(ComputeChecksum(state, &state->header[CHECKSUM]));
  for (int k = 0; k < length; k++) state->velocities[k] = set->velocities[k];
  PetscCall(TransferSmall(state, HEADER_LENGTH, state->header, "sumac_lattice", NULL));
  PetscCall(TransferSmall(state, length, state->velocities, "sumac_lattice_velocities", NULL));
  PetscCall(TransferPopulations(state));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode LatticeSave(DMSumacLattice lattice, PetscViewer viewer) {
  State state = {.lattice = lattice, .viewer = viewer};

  return EndState(&state, SaveState(&state));
}

static const char *SummarizeHeader(const PetscScalar header[], char text[], size_t size) {
  (void)snprintf(text, size, "D%.0fQ%.0f in %s on %.0f x %.0f x %.0f cells", header[DIM], header[DIRECTIONS],
                 header[BYTES] == sizeof(float) ? "float" : "double", header[SIZE_X], header[SIZE_Y], header[SIZE_Z]);
  return text;
}

static PetscErrorCode CheckHeader(const State *state) {
  const PetscScalar *header = state->header;
  PetscScalar own[HEADER_LENGTH];
  char texts[2][160];

  PetscFunctionBegin;
  FillHeader(state->lattice, own);
  PluginCheck(header[MARK] == mark, PETSC_ERR_FILE_UNEXPECTED, "%s is not a saved lattice", state->name);
  PluginCheck(header[VERSION] == version, PETSC_ERR_FILE_UNEXPECTED,
              "%s has version %.0f of the format, and this release reads version %.0f", state->name, header[VERSION],
              version);
  for (int k = DIM; k <= SIZE_Z; k++)
    PluginCheck(header[k] == own[k], PETSC_ERR_FILE_UNEXPECTED, "%s holds %s, and the lattice is %s", state->name,
                SummarizeHeader(header, texts[0], sizeof texts[0]), SummarizeHeader(own, texts[1], sizeof texts[1]));
  PetscCall(CheckRoom(state, BytesBehindHeader(state->lattice), "truncated"));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode LoadState(State *state) {
  DMSumacLattice lattice = state->lattice;
  const SumacVelocitySet *set = &lattice->box->set;
  const int length = set->num_directions * set->dim;
  PetscScalar checksum;

  PetscFunctionBegin;
  PetscCall(BeginState(state));
  PluginCallAgreed(lattice->comm, CheckRoom(state, VectorBytes(HEADER_LENGTH), "truncated, or not a saved lattice"));
  PetscCall(TransferSmall(state, HEADER_LENGTH, state->header, "sumac_lattice", "not a saved lattice"));
  PluginCallAgreed(lattice->comm, CheckHeader(state));
  PetscCall(TransferSmall(state, length, state->velocities, "sumac_lattice_velocities", "damaged"));
  for (int k = 0; k < length; k++)
    PetscCheck(state->velocities[k] == set->velocities[k], lattice->comm, PETSC_ERR_FILE_UNEXPECTED,
               "sumac: direction %d in %s has another velocity than in the set %s", k / set->dim, state->name,
               set->name);
  PetscCall(TransferPopulations(state));
  PetscCall(ComputeChecksum(state, &checksum));
  PetscCheck(checksum == state->header[CHECKSUM], lattice->comm, PETSC_ERR_FILE_UNEXPECTED,
             "sumac: %s is damaged: its populations do not match their checksum", state->name);
  PluginCallAgreed(lattice->comm, PluginRaiseStatus(lattice->device->core,
                                                    SumacLatticeSetPopulations(lattice->core, state->populations)));
  lattice->steps = (PetscInt64)state->header[STEPS];
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode DMSumacLatticeLoad(DMSumacLattice lattice, PetscViewer viewer) {
  State state = {.lattice = lattice, .viewer = viewer, .is_loading = true};

  PetscFunctionBegin;
  PluginCheckPointer(lattice, "the lattice");
  PluginCheckObject(viewer, PETSC_VIEWER_CLASSID, "the viewer");
  PetscCall(EndState(&state, LoadState(&state)));
  PetscFunctionReturn(PETSC_SUCCESS);
}
