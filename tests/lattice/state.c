/* Saving and loading. */
#include "grid.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define WORLD PETSC_COMM_WORLD

static const SumacLatticeDescription box = {{"D3Q19"}, {7, 6, 5}, {true, false, true}, .type = SUMAC_LATTICE_FLOAT};
static char path[PETSC_MAX_PATH_LEN];

static PetscErrorCode ChoosePath(void) {
  PetscFunctionBeginUser;
  PetscCall(PetscSNPrintf(path, sizeof path, "saved \xc3\xa9tat %d.bin", (int)getpid()));
  PetscCallMPI(MPI_Bcast(path, (int)sizeof path, MPI_CHAR, 0, WORLD));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode RemoveFile(void) {
  PetscFunctionBeginUser;
  PetscCallMPI(MPI_Barrier(WORLD));
  if (PetscGlobalRank == 0) Expect(remove(path) == 0);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* `type` is that of a viewer, or "mpiio". */
static PetscErrorCode Open(const Grid *grid, const char type[], const char name[], PetscFileMode mode,
                           PetscViewer *viewer) {
  const bool uses_mpiio = strcmp(type, "mpiio") == 0;

  PetscFunctionBeginUser;
  PetscCall(PetscViewerCreate(PetscObjectComm((PetscObject)grid->da), viewer));
  PetscCall(PetscViewerSetType(*viewer, uses_mpiio ? PETSCVIEWERBINARY : type));
  if (uses_mpiio) PetscCall(PetscViewerBinarySetUseMPIIO(*viewer, PETSC_TRUE));
  PetscCall(PetscViewerBinarySetSkipInfo(*viewer, PETSC_TRUE));
  PetscCall(PetscViewerFileSetMode(*viewer, mode));
  PetscCall(PetscViewerFileSetName(*viewer, name));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Move(const Grid *grid, const char type[], const char name[], PetscFileMode mode) {
  PetscViewer viewer;

  PetscFunctionBeginUser;
  PetscCall(Open(grid, type, name, mode, &viewer));
  const PetscErrorCode code = (mode == FILE_MODE_READ ? DMSumacLatticeLoad : DMSumacLatticeView)(grid->lattice, viewer);
  PetscCall(PetscViewerDestroy(&viewer));
  PetscCall(code);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* All ranks save after an odd step. All but one load, divided otherwise, and so does that one alone. */
static PetscErrorCode Reload(const char type[]) {
  PetscInt64 steps;
  MPI_Comm part;
  Grid grid;

  PetscFunctionBeginUser;
  PetscCall(GridCreate(WORLD, box, -1, &grid));
  PetscCall(GridStep(&grid, 3));
  PetscCall(Move(&grid, type, path, FILE_MODE_WRITE));
  PetscCall(GridCompare(&grid));
  PetscCall(GridDestroy(&grid));

  PetscCallMPI(MPI_Comm_split(WORLD, PetscGlobalRank == 0, 0, &part));
  PetscCall(GridCreate(part, box, 1, &grid));
  PetscCall(DMSumacLatticeStep(grid.lattice, PetscGlobalRank == 0, 2, grid.operators));
  PetscCall(Move(&grid, type, path, FILE_MODE_READ));
  GridStepPlain(&grid, 3);
  PetscCall(GridCompare(&grid));
  PetscCall(GridStep(&grid, 2));
  PetscCall(GridCompare(&grid));
  PetscCall(DMSumacLatticeGetStepNumber(grid.lattice, &steps));
  Expect(steps == 5);
  PetscCall(GridDestroy(&grid));
  PetscCallMPI(MPI_Comm_free(&part));
  PetscCall(RemoveFile());
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode StateLoadsOnOtherRanks(void) {
  PetscFunctionBeginUser;
  PetscCall(ChoosePath());
  PetscCall(Reload(PETSCVIEWERBINARY));
  if (PetscDefined(HAVE_MPIIO)) PetscCall(Reload("mpiio"));
  if (PetscDefined(HAVE_HDF5)) PetscCall(Reload(PETSCVIEWERHDF5));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode WriteNumbers(PetscViewer viewer, PetscInt length, const PetscScalar numbers[]) {
  Vec vec;

  PetscFunctionBeginUser;
  PetscCall(VecCreateMPIWithArray(WORLD, 1, PetscGlobalRank == 0 ? length : 0, length, numbers, &vec));
  PetscCall(VecView(vec, viewer));
  PetscCall(VecDestroy(&vec));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The file is written as docs/lattice.md describes version 1, which every later release must read. */
static PetscErrorCode FirstFormatLoads(void) {
  enum { CELLS = 5 * 4 };
  const PetscScalar header[] = {91763811377996, 1, 2, 9, 8, 5, 4, 1, 7, 1259408940009796};
  const PetscScalar velocities[] = {-1, -1, 0, -1, 1, -1, -1, 0, 0, 0, 1, 0, -1, 1, 0, 1, 1, 1};
  PetscViewer viewer;
  PetscInt64 steps;
  Grid grid;

  PetscFunctionBeginUser;
  PetscCall(ChoosePath());
  PetscCall(GridCreate(WORLD, (SumacLatticeDescription){{"D2Q9"}, {5, 4}}, -1, &grid));
  for (int k = 0; k < 9 * CELLS; k++) grid.f[k] = k / 64.0;
  PetscCall(Open(&grid, PETSCVIEWERBINARY, path, FILE_MODE_WRITE, &viewer));
  PetscCall(WriteNumbers(viewer, PETSC_STATIC_ARRAY_LENGTH(header), header));
  PetscCall(WriteNumbers(viewer, PETSC_STATIC_ARRAY_LENGTH(velocities), velocities));
  for (int i = 0; i < 9; i++) PetscCall(WriteNumbers(viewer, CELLS, grid.f + i * CELLS));
  PetscCall(PetscViewerDestroy(&viewer));
  PetscCall(Move(&grid, PETSCVIEWERBINARY, path, FILE_MODE_READ));
  PetscCall(GridCompare(&grid));
  PetscCall(DMSumacLatticeGetStepNumber(grid.lattice, &steps));
  Expect(steps == 7);
  PetscCall(GridDestroy(&grid));
  PetscCall(RemoveFile());
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Saves, and then cuts the file at `offset`, or with a `byte` puts that there. A negative offset counts from the end.
 */
static PetscErrorCode Spoil(const Grid *grid, off_t offset, const char byte[]) {
  struct stat status;

  PetscFunctionBeginUser;
  PetscCall(Move(grid, PETSCVIEWERBINARY, path, FILE_MODE_WRITE));
  if (PetscGlobalRank == 0) {
    const int descriptor = open(path, O_WRONLY);

    Expect(descriptor >= 0 && fstat(descriptor, &status) == 0);
    if (offset < 0) offset += status.st_size;
    Expect(byte ? pwrite(descriptor, byte, 1, offset) == 1 : ftruncate(descriptor, offset) == 0);
    Expect(close(descriptor) == 0);
  }
  PetscCallMPI(MPI_Barrier(WORLD));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode SaveOther(SumacLatticeDescription other) {
  Grid grid;

  PetscFunctionBeginUser;
  PetscCall(GridCreate(WORLD, other, -1, &grid));
  PetscCall(Move(&grid, PETSCVIEWERBINARY, path, FILE_MODE_WRITE));
  PetscCall(GridDestroy(&grid));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode SaveVector(const Grid *grid) {
  PetscViewer viewer;
  Vec vec;

  PetscFunctionBeginUser;
  PetscCall(DMSumacLatticeCreateVector(grid->lattice, 1, &vec));
  PetscCall(Open(grid, PETSCVIEWERBINARY, path, FILE_MODE_WRITE, &viewer));
  PetscCall(VecView(vec, viewer));
  ExpectError("is not open for reading", DMSumacLatticeLoad(grid->lattice, viewer));
  PetscCall(PetscViewerDestroy(&viewer));
  PetscCall(VecDestroy(&vec));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode BadStatesAreRefusedAndChangeNothing(void) {
  const off_t numbers = 2 * sizeof(PetscInt); /* They begin there, with their highest byte. */
  int turned[3 * 19];
  Grid grid, old;

  PetscFunctionBeginUser;
  PetscCall(ChoosePath());
  PetscCall(GridCreate(WORLD, box, -1, &grid));
  PetscCall(GridCreate(WORLD, box, -1, &old));
  PetscCall(GridStep(&grid, 1));
#define REFUSED(words) ExpectError(words, Move(&grid, PETSCVIEWERBINARY, path, FILE_MODE_READ))
  REFUSED(path);
  PetscCall(Spoil(&old, -1, NULL));
  REFUSED(".bin is truncated: it ends 1 bytes too soon");
  if (PetscDefined(HAVE_MPIIO)) ExpectError("is truncated", Move(&grid, "mpiio", path, FILE_MODE_READ));
  PetscCall(Spoil(&old, 0, NULL));
  REFUSED(".bin is truncated, or not a saved lattice");
  PetscCall(Spoil(&old, -3, "x"));
  REFUSED(".bin is damaged");
  PetscCall(Spoil(&old, 0, "y"));
  REFUSED(".bin is not a saved lattice");
  PetscCall(Spoil(&old, numbers + 2, "z"));
  REFUSED(".bin is not a saved lattice");
  PetscCall(Spoil(&old, numbers + 8, "\x40"));
  REFUSED(".bin has version 65536 of the format, and this release reads version 1");
  PetscCall(SaveVector(&old));
  REFUSED(".bin is not a saved lattice");
  PetscCall(SaveOther((SumacLatticeDescription){{"D3Q19"}, {6, 7, 5}, .type = SUMAC_LATTICE_FLOAT}));
  REFUSED("holds D3Q19 in float on 6 x 7 x 5 cells, and the lattice is D3Q19 in float on 7 x 6 x 5 cells");
  PetscCall(SaveOther((SumacLatticeDescription){{"D3Q19"}, {7, 6, 5}}));
  REFUSED("holds D3Q19 in double");
  for (int k = 0; k < 3 * 19; k++) turned[k] = -grid.box.set.velocities[k];
  PetscCall(SaveOther((SumacLatticeDescription){{NULL, 3, 19, turned}, {7, 6, 5}, .type = SUMAC_LATTICE_FLOAT}));
  REFUSED("has another velocity");

  ExpectError("/dev/full is not a plain file", Move(&grid, PETSCVIEWERBINARY, "/dev/full", FILE_MODE_WRITE));
  ExpectError("absent/state", Move(&grid, PETSCVIEWERBINARY, "absent/state", FILE_MODE_WRITE));
  ExpectError("not ascii", DMSumacLatticeLoad(grid.lattice, PETSC_VIEWER_STDOUT_WORLD));
  PetscCall(GridCompare(&grid));
  PetscCall(GridDestroy(&grid));
  PetscCall(GridDestroy(&old));
  PetscCall(RemoveFile());
  PetscFunctionReturn(PETSC_SUCCESS);
}

const Test state_tests[] = {{"state_loads_on_other_ranks", StateLoadsOnOtherRanks},
                            {"first_format_loads", FirstFormatLoads},
                            {"bad_states_are_refused_and_change_nothing", BadStatesAreRefusedAndChangeNothing},
                            {NULL, NULL}};
