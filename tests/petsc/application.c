#include "application.h"

PetscErrorCode StartLeniently(DM dm, bool in_time, bool two_matrices, Application *app) {
  PetscFunctionBeginUser;
  *app = (Application){.dm = dm};
  for (int i = 0; i < 2; i++) {
    if (i == 0 || two_matrices) {
      PetscCall(CreateMatrix(dm, MATSUMAC, NULL, &app->ours[i]));
      PetscCall(CreateMatrix(dm, MATAIJ, NULL, &app->petscs[i]));
    } else {
      PetscCall(PetscObjectReference((PetscObject)(app->ours[1] = app->ours[0])));
      PetscCall(PetscObjectReference((PetscObject)(app->petscs[1] = app->petscs[0])));
    }
  }
  PetscCall(CreateRandom(app->ours[0], &app->u));
  PetscCall(CreateRandom(app->ours[0], &app->rate));
  if (in_time) {
    PetscCall(TSCreate(PETSC_COMM_WORLD, &app->ts));
    PetscCall(TSSetDM(app->ts, dm));
    PetscCall(DMTSSetIFunctionLocal(dm, DMPlexTSComputeIFunctionFEM, NULL));
    PetscCall(DMTSSetIJacobianLocal(dm, DMPlexTSComputeIJacobianFEM, NULL));
  } else {
    PetscCall(SNESCreate(PETSC_COMM_WORLD, &app->snes));
    PetscCall(SNESSetDM(app->snes, dm));
    PetscCall(DMSNESSetFunctionLocal(dm, DMPlexSNESComputeResidualFEM, NULL));
    PetscCall(DMSNESSetJacobianLocal(dm, DMPlexSNESComputeJacobianFEM, NULL));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode Start(DM dm, bool in_time, bool two_matrices, Application *app) {
  PetscFunctionBeginUser;
  PetscCall(PetscOptionsSetValue(NULL, "-mat_sumac_strict", NULL));
  PetscCall(StartLeniently(dm, in_time, two_matrices, app));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode EvaluateJacobian(const Application *app, Mat *mats) {
  return app->ts ? TSComputeIJacobian(app->ts, app->time, app->u, app->rate, app->shift, mats[0], mats[1], PETSC_FALSE)
                 : SNESComputeJacobian(app->snes, app->u, mats[0], mats[1]);
}

PetscErrorCode EvaluateResidual(const Application *app, Vec F) {
  return app->ts ? TSComputeIFunction(app->ts, app->time, app->u, app->rate, F, PETSC_FALSE)
                 : SNESComputeFunction(app->snes, app->u, F);
}

PetscErrorCode PetscsResidual(const Application *app, Vec F) {
  Vec locals[3];

  PetscFunctionBeginUser;
  for (int i = 0; i < 3; i++) PetscCall(DMCreateLocalVector(app->dm, &locals[i]));
  PetscCall(DMGlobalToLocal(app->dm, app->u, INSERT_VALUES, locals[0]));
  PetscCall(DMGlobalToLocal(app->dm, app->rate, INSERT_VALUES, locals[1]));
  PetscCall(app->ts ? DMPlexTSComputeIFunctionFEM(app->dm, app->time, locals[0], locals[1], locals[2], NULL)
                    : DMPlexSNESComputeResidualFEM(app->dm, locals[0], locals[2], NULL));
  PetscCall(VecZeroEntries(F));
  PetscCall(DMLocalToGlobal(app->dm, locals[2], ADD_VALUES, F));
  for (int i = 0; i < 3; i++) PetscCall(VecDestroy(&locals[i]));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode ExpectPetscsResidual(const Application *app) {
  Vec ours, petscs;

  PetscFunctionBeginUser;
  PetscCall(VecDuplicate(app->u, &ours));
  PetscCall(VecDuplicate(app->u, &petscs));
  PetscCall(EvaluateResidual(app, ours));
  PetscCall(PetscsResidual(app, petscs));
  PetscCall(ExpectSameVectors("residual", ours, petscs));
  PetscCall(VecDestroy(&ours));
  PetscCall(VecDestroy(&petscs));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode ExpectAsPetsc(Application *app, bool with_residual) {
  PetscFunctionBeginUser;
  PetscCall(EvaluateJacobian(app, app->ours));
  PetscCall(EvaluateJacobian(app, app->petscs));
  for (int i = 0; i < 2; i++) {
    PetscCall(ExpectType(app->ours[i], MATSUMAC));
    PetscCall(ExpectSameMatrices(app->ours[i], app->petscs[i]));
  }
  if (with_residual) PetscCall(ExpectPetscsResidual(app));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode End(Application *app) {
  PetscFunctionBeginUser;
  for (int i = 0; i < 2; i++) {
    PetscCall(MatDestroy(&app->ours[i]));
    PetscCall(MatDestroy(&app->petscs[i]));
  }
  PetscCall(VecDestroy(&app->u));
  PetscCall(VecDestroy(&app->rate));
  PetscCall(SNESDestroy(&app->snes));
  PetscCall(TSDestroy(&app->ts));
  PetscCall(DMDestroy(&app->dm));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode ExpectSteadyAsPetsc(DM dm) {
  Application app;

  PetscFunctionBeginUser;
  PetscCall(Start(dm, false, false, &app));
  PetscCall(ExpectAsPetsc(&app, true));
  PetscCall(End(&app));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode SetAux(DM dm, PetscReal time) {
  Function *functions[] = {Wave, Wave};
  Vec values;
  DM aux;

  PetscFunctionBeginUser;
  PetscCall(DMClone(dm, &aux));
  PetscCall(AddField(aux, 2, 0, 3));
  PetscCall(AddField(aux, 1, 2, 3));
  PetscCall(DMCreateDS(aux));
  PetscCall(DMCreateLocalVector(aux, &values));
  PetscCall(DMProjectFunctionLocal(aux, time, functions, NULL, INSERT_ALL_VALUES, values));
  PetscCall(DMSetAuxiliaryVec(dm, NULL, 0, 0, values));
  PetscCall(VecDestroy(&values));
  PetscCall(DMDestroy(&aux));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode CreateHeat(MeshSpec spec, PetscScalar conductivity, DM *dm) {
  PetscDS ds;

  PetscFunctionBeginUser;
  PetscCall(CreateScalarSpace(spec, 2, true, dm));
  PetscCall(SetReferenceHeat(*dm));
  PetscCall(DMGetDS(*dm, &ds));
  PetscCall(PetscDSSetConstants(ds, 1, &conductivity));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode ExpectFallback(DM dm, bool two_matrices) {
  Application app;

  PetscFunctionBeginUser;
  PetscCall(PetscOptionsClearValue(NULL, "-mat_sumac_strict"));
  PetscCall(StartLeniently(dm, false, two_matrices, &app));
  PetscCall(ExpectPetscsResidual(&app));
  PetscCall(EvaluateJacobian(&app, app.ours));
  PetscCall(EvaluateJacobian(&app, app.petscs));
  PetscCall(ExpectType(app.ours[1], MATAIJ));
  PetscCall(ExpectSameMatrices(app.ours[1], app.petscs[1]));
  PetscCall(End(&app));
  PetscFunctionReturn(PETSC_SUCCESS);
}
