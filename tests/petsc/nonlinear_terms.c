#include "nonlinear_terms.h"
#include "nonlinear.h"

PetscErrorCode AddArrays(DMSumacTerm term, const char arrays[]) {
  static const char builtins[] = "xnt...hGH";

  PetscFunctionBeginUser;
  for (const char *c = arrays; *c; c++) {
    if (*c == 'u' || *c == 'g') PetscCall(DMSumacTermAddInput(term, 0, *c == 'u' ? SUMAC_VALUE : SUMAC_GRADIENT));
    if (*c == 'v' || *c == 'f') PetscCall(DMSumacTermAddOutput(term, 0, *c == 'v' ? SUMAC_VALUE : SUMAC_GRADIENT));
    if (*c == 'r') PetscCall(DMSumacTermAddRate(term, 0, SUMAC_VALUE));
    if (strchr(builtins, *c)) PetscCall(DMSumacTermAddBuiltin(term, (SumacBuiltin)(strchr(builtins, *c) - builtins)));
    if (*c >= '1' && *c <= '9') PetscCall(DMSumacTermAddIntegral(term, *c - '0'));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode AddNonlinear(DM dm, const char form[], const char name[], SumacLinearity linearity, const char arrays[],
                            DMSumacTerm *term) {
  DMSumacTerm added;

  PetscFunctionBeginUser;
  PetscCall(DMSumacAddTerm(dm, form, SUMAC_QFUNCTION_FILE(conduction), name, linearity, &added));
  PetscCall(AddArrays(added, arrays));
  if (term) *term = added;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode CreatePassive(DM dm, PetscInt degree, Vec *local) {
  DM clone;

  PetscFunctionBeginUser;
  PetscCall(DMClone(dm, &clone));
  PetscCall(SetVecType(clone));
  PetscCall(AddField(clone, 1, degree, 0));
  PetscCall(DMCreateDS(clone));
  PetscCall(DMCreateLocalVector(clone, local));
  PetscCall(DMProjectFunctionLocal(clone, 0, (Function *[]){Wave}, NULL, INSERT_ALL_VALUES, *local));
  PetscCall(DMDestroy(&clone));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode AddDesigned(DM dm, Vec passive) {
  DMSumacTerm term = NULL;

  PetscFunctionBeginUser;
  PetscCall(AddNonlinear(dm, "a", "designed", SUMAC_NONLINEAR, "", &term));
  PetscCall(DMSumacTermAddPassiveInput(term, passive, 0, SUMAC_VALUE));
  PetscCall(AddArrays(term, "ugvf"));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode ExpectDerivative(DM dm, const char form[], Vec u, Mat A) {
  const PetscReal step = 1e-6;
  PetscReal size, error;
  Vec direction, sides[2];

  PetscFunctionBeginUser;
  PetscCall(CreateRandom(A, &direction));
  for (int side = 0; side < 2; side++) {
    PetscCall(VecDuplicate(u, &sides[side]));
    PetscCall(VecAXPY(u, side == 0 ? step : -2 * step, direction));
    PetscCall(DMSumacComputeResidual(dm, form, 0, u, sides[side]));
  }
  PetscCall(VecAXPY(u, step, direction));
  PetscCall(VecAXPY(sides[0], -1, sides[1]));
  PetscCall(MatMult(A, direction, sides[1]));
  PetscCall(VecNorm(sides[1], NORM_2, &size));
  PetscCall(VecAXPY(sides[1], -0.5 / step, sides[0]));
  PetscCall(VecNorm(sides[1], NORM_2, &error));
  PetscCheck(error < 1e-7 * size, PETSC_COMM_SELF, PETSC_ERR_PLIB, "the Jacobian is off by %g", error / size);
  for (int i = 0; i < 3; i++) PetscCall(VecDestroy((Vec *[]){&direction, &sides[0], &sides[1]}[i]));
  PetscFunctionReturn(PETSC_SUCCESS);
}
