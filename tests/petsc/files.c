/* Meshes from files: every one that the installed PETSc ships and can read, and one of curved tetrahedra. */
#include "../../examples/gmsh.h"
#include "support.h"

#include <dirent.h>
#include <string.h>

static bool HasEnding(const char name[], const char ending[]) {
  return strlen(name) > strlen(ending) && strcmp(name + strlen(name) - strlen(ending), ending) == 0;
}

static int IsMesh(const struct dirent *entry) {
  const char *name = entry->d_name;
  PetscMPIInt ranks;

  MPI_Comm_size(PETSC_COMM_WORLD, &ranks);
  if (HasEnding(name, ".stl")) return ranks == 1; /* PETSc's reader hangs on more. */
  if (strcmp(name, "texas.msh") == 0 || strcmp(name, "blockcylinder-50.h5") == 0) return 0; /* PETSc fails on them. */
  if (strcmp(name, "cube_5tets.cas") == 0) return PETSC_VERSION_LT(3, 19, 0);
  return HasEnding(name, ".msh") || HasEnding(name, ".msh2") || HasEnding(name, ".msh4") || HasEnding(name, ".cas") ||
         (PetscDefined(HAVE_HDF5) && HasEnding(name, ".h5")) ||
         (PetscDefined(HAVE_EXODUSII) && (HasEnding(name, ".exo") || HasEnding(name, ".e"))) ||
         (PetscDefined(HAVE_CGNS) && HasEnding(name, ".cgns"));
}

typedef struct {
  unsigned types;    /* A bit for each. */
  PetscReal sums[2]; /* Of the straight simplices: their volume by PETSc, and how many are mirrored. */
  PetscInt dim, space_dim;
} Survey;

static PetscErrorCode TakeSurvey(DM dm, Survey *survey) {
  PetscInt num_cells, size;
  Vec coordinates;
  DM layout;

  PetscFunctionBeginUser;
  *survey = (Survey){0};
  PetscCall(DMGetDimension(dm, &survey->dim));
  PetscCall(DMGetCoordinateDim(dm, &survey->space_dim));
  PetscCall(DMGetCoordinateDM(dm, &layout));
  PetscCall(DMGetCoordinatesLocal(dm, &coordinates));
  PetscCall(DMPlexGetHeightStratum(dm, 0, NULL, &num_cells));
  for (PetscInt cell = 0; cell < num_cells; cell++) {
    PetscReal origin[3], jacobian[9], det = 1;
    DMPolytopeType type;

    PetscCall(DMPlexGetCellType(dm, cell, &type));
    survey->types |= 1U << type;
    if (type != DM_POLYTOPE_TRIANGLE && type != DM_POLYTOPE_TETRAHEDRON) continue;
    PetscCall(DMPlexVecGetClosure(layout, NULL, coordinates, cell, &size, NULL));
    if (size != (survey->dim + 1) * survey->space_dim) continue;
    PetscCall(DMPlexComputeCellGeometryAffineFEM(dm, cell, origin, jacobian, NULL, &det));
    survey->sums[0] += fabs(det) * (survey->dim == 2 ? 2 : 4.0 / 3);
    survey->sums[1] += det < 0;
  }
  PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, &survey->types, 1, MPI_UNSIGNED, MPI_BOR, PETSC_COMM_WORLD));
  PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, survey->sums, 2, MPIU_REAL, MPI_SUM, PETSC_COMM_WORLD));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode AddMass(DM dm) {
  PetscFunctionBeginUser;
  PetscCall(AddField(dm, 1, 2, 0));
  PetscCall(DMCreateDS(dm));
  PetscCall(AddGalleryTerm(dm, "mass", "mass", 0, NULL));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ExpectArea(DM dm, PetscReal area) {
  Mat M;

  PetscFunctionBeginUser;
  PetscCall(AddMass(dm));
  PetscCall(CreateMatrix(dm, MATSUMAC, "mass", &M));
  PetscCall(ExpectTotal(M, area));
  PetscCall(MatDestroy(&M));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The projection of x + 2y + 3z has that function's energy only if the cells of all types fit together. */
static PetscErrorCode ExpectLinearEnergy(DM dm, PetscInt dim) {
  PetscScalar energy;
  Vec u, product;
  Mat K, M;

  PetscFunctionBeginUser;
  PetscCall(AddMass(dm));
  PetscCall(DMSumacSetUpSection(dm));
  PetscCall(AddGalleryTerm(dm, "stiffness", "diffusion", 0, NULL));
  PetscCall(InterpolateLinear(dm, &u));
  PetscCall(CreateMatrix(dm, MATSUMAC, "stiffness", &K));
  PetscCall(CreateMatrix(dm, MATSUMAC, "mass", &M));
  PetscCall(VecDuplicate(u, &product));
  PetscCall(MatMult(K, u, product));
  PetscCall(VecDot(u, product, &energy));
  PetscCall(ExpectTotal(M, energy / (dim == 2 ? 5 : 14)));
  PetscCall(VecDestroy(&u));
  PetscCall(VecDestroy(&product));
  PetscCall(MatDestroy(&K));
  PetscCall(MatDestroy(&M));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* PETSc gives mirrored cells a negative volume, so it is a reference only once they are turned over. */
static PetscErrorCode ExpectVolumeAndTurnOver(DM dm, PetscReal volume) {
  PetscInt num_cells;
  DM copy;

  PetscFunctionBeginUser;
  PetscCall(DMClone(dm, &copy));
  PetscCall(ExpectArea(copy, volume));
  PetscCall(DMDestroy(&copy));
  PetscCall(DMPlexGetHeightStratum(dm, 0, NULL, &num_cells));
  for (PetscInt cell = 0; cell < num_cells; cell++) {
    PetscReal origin[3], jacobian[9], det;

    PetscCall(DMPlexComputeCellGeometryAffineFEM(dm, cell, origin, jacobian, NULL, &det));
    if (det < 0) PetscCall(DMPlexOrientPoint(dm, cell, -1));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Some versions of PETSc give curved tetrahedra coordinates of their own, and in the wrong order. */
static PetscErrorCode ExpectTurnedAndMend(DM dm) {
  PetscSection section;
  PetscInt own_values;
  DM copy;

  PetscFunctionBeginUser;
  PetscCall(DMGetCoordinateSection(dm, &section));
  PetscCall(PetscSectionGetDof(section, 0, &own_values));
  PetscCall(DMClone(dm, &copy));
  PetscCall(AddMass(copy));
  if (own_values > 0) PetscCall(ExpectRefusal(copy, "mass", "curved tetrahedra turned"));
  PetscCall(DMDestroy(&copy));
  PetscCall(MendCurvedTetrahedra(dm));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode GmshTetrahedra(void) {
  char options[PETSC_MAX_PATH_LEN + 128];
  DM dm;

  PetscFunctionBeginUser;
  PetscCall(PetscSNPrintf(options, sizeof options, "-dm_plex_filename \"%s\"", CURVED_MESH));
  PetscCall(CreateMeshFromOptions(options, &dm));
  PetscCall(ExpectTurnedAndMend(dm));
  PetscCall(ExpectLinearEnergy(dm, 3));
  PetscCall(DMDestroy(&dm));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CompareFile(const char folder[], const char name[]) {
  const bool is_surface = strcmp(name, "cow.msh") == 0 || strcmp(name, "surfacesphere_bin.msh") == 0;
  const bool is_mixed = strstr(name, "hybrid") || strstr(name, "pyr") || strstr(name, "wedge");
  char options[PETSC_MAX_PATH_LEN + 128];
  Survey survey;
  DM dm;

  PetscFunctionBeginUser;
  PetscCall(PetscPrintf(PETSC_COMM_WORLD, "%s\n", name));
  PetscCall(PetscSNPrintf(options, sizeof options, "%s %s -dm_plex_filename \"%s/%s\"",
                          is_surface ? "-dm_plex_gmsh_spacedim 3" : "",
                          is_mixed ? "-dm_plex_gmsh_hybrid 0 -dm_coord_space 0" : "", folder, name));
  PetscCall(CreateMeshFromOptions(options, &dm));
  if (strstr(name, "cube_q")) PetscCall(MendCurvedTetrahedra(dm));
  PetscCall(TakeSurvey(dm, &survey));
  if (survey.types >> DM_POLYTOPE_PYRAMID & 1) {
    PetscCall(AddMass(dm));
    PetscCall(ExpectRefusal(dm, "mass", "is a pyramid"));
  } else if (survey.dim < survey.space_dim) {
    PetscCall(ExpectArea(dm, survey.sums[0]));
  } else if (survey.types & (survey.types - 1) || survey.types >> DM_POLYTOPE_TRI_PRISM & 1) {
    PetscCall(ExpectLinearEnergy(dm, survey.dim));
  } else {
    if (survey.sums[1] > 0) PetscCall(ExpectVolumeAndTurnOver(dm, survey.sums[0]));
    PetscCall(AddField(dm, 1, 2, 0));
    PetscCall(DMCreateDS(dm));
    PetscCall(SetReferenceTransport(dm));
    PetscCall(AddTransport(dm, "a"));
    PetscCall(ExpectPetscsMatrix(&dm));
  }
  PetscCall(DMDestroy(&dm));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ShippedMeshes(void) {
  char folder[PETSC_MAX_PATH_LEN] = "";
  struct dirent **entries;

  PetscFunctionBeginUser;
  PetscCall(PetscOptionsGetString(NULL, NULL, "-folder", folder, sizeof folder, NULL));
  const int count = scandir(folder, &entries, IsMesh, alphasort);
  PetscCheck(count > 0, PETSC_COMM_WORLD, PETSC_ERR_FILE_OPEN, "This PETSc came without its meshes.");
  for (int i = 0; i < count; i++) {
    PetscCall(CompareFile(folder, entries[i]->d_name));
    free(entries[i]);
  }
  free(entries);
  PetscFunctionReturn(PETSC_SUCCESS);
}

const Test file_tests[] = {
    {"shipped_meshes_match_petsc", ShippedMeshes}, {"curved_tetrahedra_from_gmsh_meet", GmshTetrahedra}, {NULL, NULL}};
