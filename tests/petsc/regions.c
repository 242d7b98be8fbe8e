/* Applications with several regions or several DMs, against PETSc's own results. */
#include "application.h"

#include <malloc.h>

static void Product(RESIDUAL) { f[0] = u[0] * u[Nf - 1] + (PetscScalar)Nf; }
static void Last(JACOBIAN) { g[0] = u[Nf - 1] + (PetscScalar)Nf; }

/* The second field lives only in the region. */
static PetscErrorCode Regions(void) {
  DMLabel region, label;
  PetscObject field;
  PetscInt count;
  PetscDS ds;
  DM dm;

  PetscFunctionBeginUser;
  PetscCall(CreateMesh((MeshSpec){.dim = 2}, &dm));
  PetscCall(AddField(dm, 1, 2, 3));
  PetscCall(AddField(dm, 1, 0, 3));
  PetscCall(DMCreateLabel(dm, "region"));
  PetscCall(DMGetLabel(dm, "region", &region));
  PetscCall(DMGetField(dm, 1, NULL, &field));
  PetscCall(PetscObjectReference(field));
  PetscCall(DMSetField(dm, 1, region, field));
  PetscCall(PetscObjectDereference(field));
  PetscCall(DMCreateDS(dm));
  PetscCall(DMGetNumDS(dm, &count));
  Expect(count == 2);
  for (PetscInt r = 0; r < count; r++) {
    PetscWeakForm form;
    PetscInt num_fields;

#if PETSC_VERSION_LT(3, 19, 0)
    PetscCall(DMGetRegionNumDS(dm, r, &label, NULL, &ds));
#else
    PetscCall(DMGetRegionNumDS(dm, r, &label, NULL, &ds, NULL));
#endif
    PetscCall(PetscDSGetNumFields(ds, &num_fields));
    PetscCall(PetscDSGetWeakForm(ds, &form));
    for (PetscInt f = 0; f < num_fields; f++) {
      PetscCall(PetscWeakFormSetIndexResidual(form, label, 1, f, 0, 0, Product, 0, NULL));
      for (PetscInt g = 0; g <= f; g++)
        PetscCall(PetscWeakFormSetIndexJacobian(form, label, 1, f, g, 0, 0, Last, 0, NULL, 0, NULL, 0, NULL));
    }
  }
  PetscCall(ExpectSteadyAsPetsc(dm));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static void Reaction(RESIDUAL) { f[0] = (NfAux > 0 ? a[0] : 1) * u[0] + (u_t ? u_t[0] : 0); }
static void Reaction0(JACOBIAN) { g[0] = (NfAux > 0 ? a[0] : 1) + shift; }
static void Mass(JACOBIAN) { g[0] = 3 + x[0]; }

/* Deals the cells of a scalar space out to `count` regions. Bit r of `preconditioned` gives region r such a form. */
static PetscErrorCode MakeRegions(DM dm, int count, unsigned preconditioned, DMLabel *first) {
  PetscSection section;
  PetscInt num_cells;
  PetscObject fe;
  IS fields;

  PetscFunctionBeginUser;
  PetscCall(DMGetLocalSection(dm, &section));
  PetscCall(DMGetField(dm, 0, NULL, &fe));
  PetscCall(DMPlexGetHeightStratum(dm, 0, NULL, &num_cells));
  PetscCall(ISCreateStride(PETSC_COMM_SELF, 1, 0, 1, &fields));
  PetscCall(DMClearDS(dm));
  for (int r = 0; r < count; r++) {
    PetscWeakForm form;
    DMLabel label;
    PetscDS ds;

    PetscCall(DMLabelCreate(PETSC_COMM_SELF, "material", &label));
    for (PetscInt cell = r; cell < num_cells; cell += count) PetscCall(DMLabelSetValue(label, cell, 1));
    PetscCall(PetscDSCreate(PETSC_COMM_SELF, &ds));
    PetscCall(PetscDSSetCoordinateDimension(ds, 2));
    PetscCall(PetscDSSetDiscretization(ds, 0, fe));
    PetscCall(PetscDSGetWeakForm(ds, &form));
    PetscCall(PetscWeakFormSetIndexResidual(form, label, 1, 0, 0, 0, Reaction, 0, NULL));
    PetscCall(PetscWeakFormSetIndexJacobian(form, label, 1, 0, 0, 0, 0, Reaction0, 0, NULL, 0, NULL, 0, NULL));
    if (r < 2 && preconditioned >> r & 1)
      PetscCall(
          PetscWeakFormSetIndexJacobianPreconditioner(form, label, 1, 0, 0, 0, 0, Mass, 0, NULL, 0, NULL, 0, NULL));
#if PETSC_VERSION_LT(3, 19, 0)
    PetscCall(DMSetRegionDS(dm, label, fields, ds));
#else
    PetscCall(DMSetRegionDS(dm, label, fields, ds, NULL));
#endif
    if (r == 0 && first) *first = label;
    PetscCall(PetscDSDestroy(&ds));
    PetscCall(DMLabelDestroy(&label));
  }
  PetscCall(ISDestroy(&fields));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* With one matrix PETSc ignores the forms, so only two matrices are left to it. */
static PetscErrorCode SomePreconditioners(void) {
  Application app;
  DM dm;

  PetscFunctionBeginUser;
  for (unsigned preconditioned = 1; preconditioned <= 3; preconditioned++) {
    for (int two_matrices = 0; two_matrices < 2; two_matrices++) {
      PetscCall(CreateScalarSpace((MeshSpec){.dim = 2}, 2, false, &dm));
      PetscCall(MakeRegions(dm, 2, preconditioned, NULL));
      if (two_matrices && preconditioned != 3) {
        PetscCall(ExpectFallback(dm, true));
        continue;
      }
      PetscCall(Start(dm, false, two_matrices, &app));
      PetscCall(ExpectAsPetsc(&app, true));
      PetscCall(End(&app));
    }
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode OtherCellsAndElements(void) {
  DMLabel label;
  PetscFE fe;
  PetscDS ds;
  DM dm;

  PetscFunctionBeginUser;
  PetscCall(CreateScalarSpace((MeshSpec){.dim = 2}, 2, false, &dm));
  PetscCall(MakeRegions(dm, 2, 0, &label));
  PetscCall(DMLabelSetValue(label, 1, 2));
  PetscCall(ExpectFallback(dm, false));

  PetscCall(CreateHeat((MeshSpec){.dim = 2}, 1, &dm));
  PetscCall(DMCreateLabel(dm, "dim"));
  PetscCall(DMSetLabelValue(dm, "dim", 1, 2));
  PetscCall(ExpectFallback(dm, false));

  PetscCall(CreateScalarSpace((MeshSpec){.dim = 2}, 2, false, &dm));
  PetscCall(MakeRegions(dm, 1, 0, NULL));
  PetscCall(DMGetDS(dm, &ds));
  PetscCall(PetscFECreateLagrange(PETSC_COMM_SELF, 2, 1, PETSC_FALSE, 2, 4, &fe));
  PetscCall(PetscDSSetDiscretization(ds, 0, (PetscObject)fe));
  PetscCall(PetscFEDestroy(&fe));
  PetscCall(ExpectFallback(dm, false));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Each DM has a vector of the other as its auxiliary field, and is freed when it has let go of `witness`. */
static PetscErrorCode Staggered(void) {
  Application apps[2];
  PetscInt references;
  Vec aux, witness;
  PetscDS ds;
  DM dm;

  PetscFunctionBeginUser;
  PetscCall(VecCreate(PETSC_COMM_SELF, &witness));
  for (int i = 0; i < 2; i++) {
    PetscCall(CreateScalarSpace((MeshSpec){.dim = 2}, 2, false, &dm));
    PetscCall(PetscObjectCompose((PetscObject)dm, "witness", (PetscObject)witness));
    PetscCall(DMGetDS(dm, &ds));
    PetscCall(PetscDSSetResidual(ds, 0, Reaction, NULL));
    PetscCall(PetscDSSetJacobian(ds, 0, 0, Reaction0, NULL, NULL, NULL));
    PetscCall(Start(dm, false, false, &apps[i]));
  }
  for (int step = 0; step < 4; step++) {
    Application *app = &apps[step % 2];

    PetscCall(DMCreateLocalVector(apps[1 - step % 2].dm, &aux));
    PetscCall(VecSet(aux, 2 + step));
    PetscCall(DMSetAuxiliaryVec(app->dm, NULL, 0, 0, aux));
    PetscCall(VecDestroy(&aux));
    PetscCall(ExpectAsPetsc(app, true));
    PetscCall(DMSetAuxiliaryVec(app->dm, NULL, 0, 0, NULL));
  }
  for (int i = 0; i < 2; i++) PetscCall(End(&apps[i]));
  PetscCall(PetscObjectGetReference((PetscObject)witness, &references));
  Expect(references == 1);
  PetscCall(VecDestroy(&witness));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Gives the bytes that a residual and a Jacobian keep, over those of a vector. A sanitizer's heap is not seen. */
static PetscErrorCode MeasureRegions(int count, double *vectors) {
  Application app;
  PetscInt length;
  DMLabel first = NULL;
  Vec aux[2];
  DM dm, aux_dm;

  PetscFunctionBeginUser;
  PetscCall(CreateMeshFromOptions("-dm_plex_simplex 0 -dm_plex_box_faces 100,100", &dm));
  PetscCall(DMClone(dm, &aux_dm));
  for (int i = 0; i < 2; i++) {
    PetscCall(AddField(i ? aux_dm : dm, 1, 2, 0));
    PetscCall(DMCreateDS(i ? aux_dm : dm));
  }
  PetscCall(MakeRegions(dm, count, 0, &first));
  for (int i = 0; i < 2; i++) {
    PetscCall(DMCreateLocalVector(aux_dm, &aux[i]));
    PetscCall(VecSet(aux[i], 2 + i));
  }
  PetscCall(DMSetAuxiliaryVec(dm, NULL, 0, 0, aux[0]));
  PetscCall(Start(dm, true, false, &app));
  const struct mallinfo2 before = mallinfo2();
  PetscCall(EvaluateJacobian(&app, app.ours));
  const struct mallinfo2 after = mallinfo2();
  PetscCall(VecGetLocalSize(app.u, &length));
  *vectors =
      ((double)(after.uordblks + after.hblkhd) - (double)(before.uordblks + before.hblkhd)) / (8.0 * (double)length);
  PetscCall(ExpectTotal(app.ours[0], 2));

  /* One region stops sharing the others' vector. */
  PetscCall(DMSetAuxiliaryVec(dm, first, 1, 0, aux[1]));
  PetscCall(EvaluateJacobian(&app, app.ours));
  PetscCall(ExpectTotal(app.ours[0], 2 + 1.0 / count));
  for (int i = 0; i < 2; i++) PetscCall(VecDestroy(&aux[i]));
  PetscCall(DMDestroy(&aux_dm));
  PetscCall(End(&app));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A region's own description takes a fraction of a vector of this size, and a larger one in a debugging PETSc. */
static PetscErrorCode ManyRegions(void) {
  double few, many;

  PetscFunctionBeginUser;
  PetscCall(MeasureRegions(2, &few));
  PetscCall(MeasureRegions(40, &many));
  PetscCall(PetscPrintf(PETSC_COMM_WORLD, "2 regions take %.1f vectors, and 40 take %.1f\n", few, many));
  Expect(many <= few + (PetscDefined(USE_DEBUG) ? 0.75 : 0.5) * 38);
  PetscFunctionReturn(PETSC_SUCCESS);
}

const Test region_tests[] = {{"takeover_has_regions", Regions},
                             {"takeover_leaves_partial_preconditioners_to_petsc", SomePreconditioners},
                             {"takeover_leaves_other_cells_and_elements_to_petsc", OtherCellsAndElements},
                             {"takeover_frees_dms_with_each_others_vectors", Staggered},
                             {"takeover_regions_share_their_vectors", ManyRegions},
                             {NULL, NULL}};
