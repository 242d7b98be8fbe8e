/* Memory does not grow with the number of solves or of matrices on a DM, and grows no faster than the mesh. */
#include "injection.h"
#include "scenes.h"

#include <dirent.h>
#include <malloc.h>

static PetscErrorCode Cycle(const Scene *scene, DM model) {
  Stage stage;

  PetscFunctionBeginUser;
  PetscCall(SetStage(scene, model, &stage));
  PetscCall(scene->play(&stage));
  PetscCall(ClearStage(&stage));
  PetscFunctionReturn(PETSC_SUCCESS);
}

typedef struct {
  int blocks, files;
  double heap; /* Of the whole process. It is 0 under a sanitizer. */
} Usage;

static PetscErrorCode Measure(Usage *usage) {
  const struct mallinfo2 heap = mallinfo2();
  DIR *files = opendir("/proc/self/fd");

  PetscFunctionBeginUser;
  Expect(files);
  *usage = (Usage){.blocks = InjectionCountHeld(), .heap = (double)(heap.uordblks + heap.hblkhd)};
  while (readdir(files)) usage->files++;
  closedir(files);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Sumac's blocks are counted exactly. The heap has MPI's pools too, so a few bytes a cycle may be noise. */
PetscErrorCode RunCycles(const Scene *scene) {
  enum { WARM_UP = 10, NOISE_BYTES = 1 << 17 };
  PetscInt cycles = 1000;
  Usage before, after;
  DM model;

  PetscFunctionBeginUser;
  PetscCall(PetscOptionsGetInt(NULL, NULL, "-cycles", &cycles, NULL));
  PetscCall(CreateMesh((MeshSpec){.dim = 2, .cells = scene->cells}, &model));
  PetscCall(AddSpace(scene, model));
  for (int i = 0; i < WARM_UP; i++) PetscCall(Cycle(scene, model));
  PetscCall(Measure(&before));
  for (PetscInt i = 0; i < cycles; i++) PetscCall(Cycle(scene, model));
  PetscCall(Measure(&after));
  PetscCall(PetscPrintf(PETSC_COMM_WORLD, "%d cycles added %d blocks, %d open files and %.0f bytes of heap\n",
                        (int)cycles, after.blocks - before.blocks, after.files - before.files,
                        after.heap - before.heap));
  Expect(after.blocks == before.blocks && after.files == before.files && after.heap < before.heap + NOISE_BYTES);
  PetscCall(DMDestroy(&model));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CreateModel(const Scene *scene, const char faces[], DM *model) {
  char options[128];
  DMLabel wall;

  PetscFunctionBeginUser;
  PetscCall(PetscSNPrintf(options, sizeof options, "-dm_plex_simplex 0 -dm_plex_box_faces %s", faces));
  PetscCall(CreateMeshFromOptions(options, model));
  PetscCall(DMCreateLabel(*model, "wall"));
  PetscCall(DMGetLabel(*model, "wall", &wall));
  PetscCall(DMPlexMarkBoundaryFaces(*model, 2, wall));
  PetscCall(AddSpace(scene, *model));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode GrowMesh(const Scene *scene) {
  static const char *const sizes[] = {"50,40", "200,100"};
  double peaks[2];

  PetscFunctionBeginUser;
  for (int i = 0; i < 2; i++) {
    DM model;

    PetscCall(CreateModel(scene, sizes[i], &model));
    (void)InjectionTakePeak();
    PetscCall(Cycle(scene, model));
    peaks[i] = (double)InjectionTakePeak();
    PetscCall(DMDestroy(&model));
  }
  PetscCall(PetscPrintf(PETSC_COMM_WORLD, "Ten times the cells took %.2f times the memory\n", peaks[1] / peaks[0]));
  Expect(peaks[1] > 5 * peaks[0] && peaks[1] < 10.5 * peaks[0]);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static double GetHeldBytes(void) {
  (void)InjectionTakePeak();
  return (double)InjectionTakePeak();
}

/* The DM keeps the offsets and the geometry, so a matrix of another form finds them there. */
PetscErrorCode AddMatrix(const Scene *scene) {
  Stage stage;
  DM model;
  Mat B;

  PetscFunctionBeginUser;
  PetscCall(CreateModel(scene, "200,100", &model));
  PetscCall(SetStage(scene, model, &stage));
  PetscCall(scene->play(&stage));
  const double one = GetHeldBytes();
  PetscCall(AddGalleryTerm(stage.dm, "b", "diffusion", 0, NULL));
  PetscCall(CreateMatrix(stage.dm, MATSUMAC, "b", &B));
  PetscCall(MatMult(B, stage.x, stage.y));
  const double two = GetHeldBytes();
  PetscCall(PetscPrintf(PETSC_COMM_WORLD, "One matrix holds %.0f bytes, and two hold %.0f\n", one, two));
  Expect(two > one && two < 1.1 * one);
  PetscCall(MatDestroy(&B));
  PetscCall(ClearStage(&stage));
  PetscCall(DMDestroy(&model));
  PetscFunctionReturn(PETSC_SUCCESS);
}
