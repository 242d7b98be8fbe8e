static const char help[] = "Runs the test that -test names, of how ranks share GPUs and compilers.\n";

#include "../petsc/support.h"
#include "mock_driver.h"

#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>

enum { NUM_GPUS = 3 };

/* Expects a matrix on `comm` to open that one of the mock's GPUs. A process opens only one, so each test has its own
 * run. */
static PetscErrorCode ExpectGpu(MPI_Comm comm, int expected) {
  void *library = dlopen(MOCKS "/driver/libcuda.so.1", RTLD_NOW);
  PetscFE fe;
  Mat A;
  DM dm;

  PetscFunctionBeginUser;
  Expect(library && setenv("CUDA_HOME", MOCKS "/cuda-12.2", 1) == 0 && setenv("SUMAC_CACHE_DIR", "/dev/null", 1) == 0);
  MockDriver *driver = dlsym(library, "mock_driver");
  *driver = (MockDriver){12040, 90, NUM_GPUS, .opened = -1};
  PetscCall(PetscOptionsInsertString(NULL, "-mat_sumac_backend cuda -dm_plex_simplex 0 -dm_plex_box_faces 3,3"));
  PetscCall(DMPlexCreate(comm, &dm));
  PetscCall(DMSetFromOptions(dm));
  PetscCall(PetscFECreateLagrange(PETSC_COMM_SELF, 2, 1, PETSC_FALSE, 1, PETSC_DETERMINE, &fe));
  PetscCall(DMAddField(dm, NULL, (PetscObject)fe));
  PetscCall(DMCreateDS(dm));
  PetscCall(AddGalleryTerm(dm, "a", "mass", 0, NULL));
  PetscCall(CreateMatrix(dm, MATSUMAC, "a", &A));
  Expect(driver->opened == expected);
  PetscCall(MatDestroy(&A));
  PetscCall(PetscFEDestroy(&fe));
  PetscCall(DMDestroy(&dm));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Leaves the launcher's variables as Slurm would for a rank with that place on its node, or with -1 as no launcher. */
static PetscErrorCode PlayLauncher(int place) {
  static const char *const names[] = {"OMPI_COMM_WORLD_LOCAL_RANK", "MV2_COMM_WORLD_LOCAL_RANK", "MPI_LOCALRANKID",
                                      "PALS_LOCAL_RANKID",          "FLUX_TASK_LOCAL_ID",        "SLURM_LOCALID"};

  PetscFunctionBeginUser;
  for (size_t i = 0; i < PETSC_STATIC_ARRAY_LENGTH(names); i++) Expect(unsetenv(names[i]) == 0);
  Expect(place < 0 || setenv("SLURM_LOCALID", (char[]){(char)('0' + place), '\0'}, 1) == 0);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A communicator of all ranks can be asked, in whatever order it has them. */
static PetscErrorCode WholeJob(void) {
  MPI_Comm reversed;

  PetscFunctionBeginUser;
  PetscCall(PlayLauncher(0));
  PetscCallMPI(MPI_Comm_split(PETSC_COMM_WORLD, 0, NUM_GPUS - PetscGlobalRank, &reversed));
  PetscCall(ExpectGpu(reversed, PetscGlobalRank));
  PetscCallMPI(MPI_Comm_free(&reversed));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The last rank takes no part, so asking all would hang. */
static PetscErrorCode Launcher(void) {
  PetscFunctionBeginUser;
  PetscCall(PlayLauncher(PetscGlobalRank + 2));
  if (PetscGlobalRank < 2) PetscCall(ExpectGpu(PETSC_COMM_SELF, (PetscGlobalRank + 2) % NUM_GPUS));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode NoLauncher(void) {
  PetscFunctionBeginUser;
  PetscCall(PlayLauncher(-1));
  PetscCall(ExpectGpu(PETSC_COMM_SELF, PetscGlobalRank));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The product and the diagonal are two kernels, and from the second run on every rank finds both in the cache. */
static PetscErrorCode Warnings(void) {
  const char source[] = "static SumacReal law(SumacReal x) { if (x > 0) return 2; }\n"
                        "SUMAC_QFUNCTION(f)(const SumacReal u[1], SumacReal v[1]) { v[0] = law(1) * u[0]; }";
  FILE *const usual = PETSC_STDERR;
  char text[1024] = "";
  DMSumacTerm term;
  Vec diagonal;
  Mat A;
  DM dm;

  PetscFunctionBeginUser;
  PetscCall(CreateScalarSpace((MeshSpec){.dim = 2, .flat_walls = true}, 1, false, &dm));
  PetscCall(DMSumacAddTermFromString(dm, "a", source, "f", SUMAC_SYMMETRIC, &term));
  PetscCall(DMSumacTermAddInput(term, 0, SUMAC_VALUE));
  PetscCall(DMSumacTermAddOutput(term, 0, SUMAC_VALUE));
  PetscCall(DMCreateGlobalVector(dm, &diagonal));
  PETSC_STDERR = fmemopen(text, sizeof text, "w");
  PetscErrorCode code = CreateMatrix(dm, MATSUMAC, "a", &A);
  if (!code) code = MatGetDiagonal(A, diagonal);
  (void)fclose(PETSC_STDERR);
  PETSC_STDERR = usual;
  PetscCall(code);
  Expect(PetscGlobalRank > 0 ? !*text
                             : strstr(text, "sumac: <string>:1: warning") == text && strchr(text, '\n')[1] == '\0');
  PetscCall(ExpectTotal(A, 2));
  PetscCall(VecDestroy(&diagonal));
  PetscCall(MatDestroy(&A));
  PetscCall(DMDestroy(&dm));
  PetscFunctionReturn(PETSC_SUCCESS);
}

int main(int argc, char **argv) {
  static const Test tests[] = {{"gpus_go_by_place_in_the_job", WholeJob},
                               {"gpus_go_by_the_launcher", Launcher},
                               {"gpus_go_by_rank_with_no_launcher", NoLauncher},
                               {"warnings_are_printed_once", Warnings},
                               {NULL, NULL}};

  PetscCall(PetscInitialize(&argc, &argv, NULL, help));
  PetscCall(SumacInitializePackage());
  PetscCall(RunChosenTests((const Test *const[]){tests, NULL}));
  PetscCall(PetscFinalize());
  return 0;
}
