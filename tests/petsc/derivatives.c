/* Jacobians that are derived from attached terms, and residuals from energies. */
#include "nonlinear.h"
#include "nonlinear_terms.h"
#include "pointwise.h"
#include "solving.h"

static PetscErrorCode CreateJacobian(DM dm, MatType type, const char form[], PetscReal time, Vec u, Mat *A) {
  PetscFunctionBeginUser;
  PetscCall(CreateMatrix(dm, type, NULL, A));
  PetscCall(DMSumacComputeJacobian(dm, form, time, u, *A));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static void RadiationTangent(FACE_JACOBIAN) { g[0] = 4 * (1 + x[1]) * u[0] * u[0] * u[0]; }

static PetscErrorCode ExpectPetscsJacobian(MeshSpec spec) {
  PetscWeakForm form;
  DMSumacTerm term;
  DMLabel label;
  Mat A, B, old, reference;
  Vec u;
  DM dm;

  PetscFunctionBeginUser;
  PetscCall(CreateScalarSpace(spec, 2, true, &dm));
  PetscCall(SetReferenceHeat(dm));
  PetscCall(AddNonlinear(dm, "a", "conduction_in_time", SUMAC_NONLINEAR, "tugf", NULL));
  if (spec.dim == 2) {
    PetscCall(DMGetLabel(dm, "wall", &label));
    PetscCall(AddNaturalBoundary(dm, label, 2, &form));
    PetscCall(PetscWeakFormSetIndexBdJacobian(form, label, 2, 0, 0, 0, 0, RadiationTangent, 0, NULL, 0, NULL, 0, NULL));
    PetscCall(AddNonlinear(dm, "a", "radiation", SUMAC_NONLINEAR, "xuv", &term));
    PetscCall(DMSumacTermSetFaces(term, "wall", 1, (PetscInt[]){2}));
  }
  PetscCall(Interpolate(dm, Wave, 1, &u));
  PetscCall(CreateJacobian(dm, MATSUMAC, "a", 0.5, u, &A));
  PetscCall(CreateJacobian(dm, MATAIJ, "a", 0.5, u, &B));
  PetscCall(ComputeReference(dm, 0.5, u, &reference, NULL));
  PetscCall(ExpectSameMatrices(A, reference));
  PetscCall(ExpectSameMatrices(B, reference));
  PetscCall(MatDestroy(&reference));

  PetscCall(MatDuplicate(A, MAT_COPY_VALUES, &old));
  PetscCall(VecScale(u, 2));
  PetscCall(DMSumacComputeJacobian(dm, "a", 3, u, A));
  PetscCall(ComputeReference(dm, 3, u, &reference, NULL));
  PetscCall(ExpectSameMatrices(A, reference));
  PetscCall(ExpectSameMatrices(old, B));
  for (int i = 0; i < 4; i++) PetscCall(MatDestroy((Mat *[]){&A, &B, &old, &reference}[i]));
  PetscCall(VecDestroy(&u));
  PetscCall(DMDestroy(&dm));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode MatchesPetsc(void) {
  PetscFunctionBeginUser;
  PetscCall(ExpectPetscsJacobian((MeshSpec){.dim = 2}));
  PetscCall(ExpectPetscsJacobian((MeshSpec){.dim = 3, .cells = SIMPLICES}));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode FollowsParameters(void) {
  const Law laws[] = {{1, 2}, {4, 2}, {4, 3}};
  int set_ups[3];
  DMSumacTerm term;
  Vec u;
  Mat A;
  DM dm;

  PetscFunctionBeginUser;
  PetscCall(PetscLogDefaultBegin());
  PetscCall(CreateScalarSpace((MeshSpec){.dim = 2}, 2, true, &dm));
  PetscCall(AddNonlinear(dm, "a", "conduction", SUMAC_NONLINEAR, "ugf", &term));
  PetscCall(Interpolate(dm, Wave, 1, &u));
  PetscCall(CreateMatrix(dm, MATSUMAC, NULL, &A));
  for (int i = 0; i < 3; i++) {
    PetscCall(DMSumacTermSetParameters(term, sizeof *laws, &laws[i]));
    PetscCall(DMSumacComputeJacobian(dm, "a", 0, u, A));
    PetscCall(ExpectDerivative(dm, "a", u, A));
    PetscCall(GetLogged("SumacSetUp", &set_ups[i], NULL));
  }
  Expect(set_ups[1] == set_ups[0] && set_ups[2] > set_ups[1]);
  PetscCall(MatDestroy(&A));
  PetscCall(VecDestroy(&u));
  PetscCall(DMDestroy(&dm));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode TakesDifferences(void) {
  const Law law = {0.5, 2};
  DMSumacTerm term;
  PetscReal size, error;
  Mat A, B;
  Vec u;
  DM dm;

  PetscFunctionBeginUser;
  PetscCall(CreateScalarSpace((MeshSpec){.dim = 2}, 2, true, &dm));
  PetscCall(SetReferenceHeat(dm));
  PetscCall(AddNonlinear(dm, "a", "conduction_by_iteration", SUMAC_NONLINEAR, "ufg", &term));
  PetscCall(DMSumacTermSetParameters(term, sizeof law, &law));
  PetscCall(Interpolate(dm, Wave, 1, &u));
  for (int is_zero = 0; is_zero < 2; is_zero++) {
    PetscCall(CreateJacobian(dm, MATAIJ, "a", law.offset, is_zero ? NULL : u, &A));
    PetscCall(ComputeReference(dm, law.offset, is_zero ? NULL : u, &B, NULL));
    PetscCall(MatNorm(B, NORM_FROBENIUS, &size));
    PetscCall(MatAXPY(B, -1, A, SUBSET_NONZERO_PATTERN));
    PetscCall(MatNorm(B, NORM_FROBENIUS, &error));
    PetscCheck(error < 1e-7 * size, PETSC_COMM_SELF, PETSC_ERR_PLIB, "the Jacobian is off by %g", error / size);
    PetscCall(MatDestroy(&A));
    PetscCall(MatDestroy(&B));
  }
  PetscCall(VecDestroy(&u));
  PetscCall(DMDestroy(&dm));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ExpectEnergy(DM dm, const char name[], size_t size, const PetscReal constants[3], Vec u) {
  PetscBool is_known, is_symmetric;
  DMSumacTerm term;
  Vec forces[2];
  Mat A, B;
  char by_hand[64];

  PetscFunctionBeginUser;
  PetscCall(PetscSNPrintf(by_hand, sizeof by_hand, "%s by hand", name));
  PetscCall(DMSumacAddTerm(dm, name, NULL, name, SUMAC_NONLINEAR, &term));
  PetscCall(DMSumacTermSetParameters(term, size, constants));
  PetscCall(AddArrays(term, "g1"));
  PetscCall(AddNonlinear(dm, by_hand, "rubber_stress", SUMAC_NONLINEAR, "gf", &term));
  PetscCall(DMSumacTermSetParameters(term, 3 * sizeof *constants, constants));
  for (int i = 0; i < 2; i++) {
    PetscCall(VecDuplicate(u, &forces[i]));
    PetscCall(DMSumacComputeResidual(dm, i == 0 ? name : by_hand, 0, u, forces[i]));
  }
  PetscCall(ExpectSameVectors("the derivative of the energy", forces[0], forces[1]));
  PetscCall(CreateJacobian(dm, MATSUMAC, name, 0, u, &A));
  PetscCall(ExpectDerivative(dm, by_hand, u, A));
  PetscCall(MatIsSymmetricKnown(A, &is_known, &is_symmetric));
  Expect(is_known && is_symmetric);
  PetscCall(CreateJacobian(dm, MATSUMAC, by_hand, 0, u, &B));
  PetscCall(MatIsSymmetricKnown(B, &is_known, &is_symmetric));
  Expect(is_known && is_symmetric);
  PetscCall(ExpectSameMatrices(A, B));
  PetscCall(MatDestroy(&A));
  PetscCall(MatDestroy(&B));
  for (int i = 0; i < 2; i++) PetscCall(VecDestroy(&forces[i]));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Energies(void) {
  Vec u;
  DM dm;

  PetscFunctionBeginUser;
  PetscCall(CreateMesh((MeshSpec){.dim = 3}, &dm));
  PetscCall(AddField(dm, 3, 1, 0));
  PetscCall(DMCreateDS(dm));
  PetscCall(Interpolate(dm, Wave, 0, &u));
  PetscCall(VecScale(u, 0.03));
  PetscCall(ExpectEnergy(dm, "neo_hookean", 2 * sizeof(PetscReal), (PetscReal[]){1.5, 0.7, 0}, u));
  PetscCall(ExpectEnergy(dm, "mooney_rivlin", 3 * sizeof(PetscReal), (PetscReal[]){1.5, 0.7, 0.2}, u));
  PetscCall(VecDestroy(&u));
  PetscCall(DMDestroy(&dm));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Each block of a saddle point comes from one term, and passive values and linear terms join in. */
static PetscErrorCode SeveralFields(void) {
  const PetscReal viscosity = 2;
  DMSumacTerm term;
  Mat A, B;
  Vec u, passive;
  DM dm;

  PetscFunctionBeginUser;
  PetscCall(CreateMesh((MeshSpec){.dim = 2}, &dm));
  PetscCall(AddField(dm, 2, 2, 3));
  PetscCall(AddField(dm, 1, 1, 3));
  PetscCall(DMCreateDS(dm));
  PetscCall(Prescribe(dm, 0, 1));
  PetscCall(AddPhysics(dm, "a", "stokes", SUMAC_SYMMETRIC, &term));
  PetscCall(DMSumacTermSetParameters(term, sizeof viscosity, &viscosity));
  PetscCall(DMSumacTermAddInput(term, 0, SUMAC_GRADIENT));
  PetscCall(DMSumacTermAddInput(term, 1, SUMAC_VALUE));
  PetscCall(DMSumacTermAddOutput(term, 0, SUMAC_GRADIENT));
  PetscCall(DMSumacTermAddOutput(term, 1, SUMAC_VALUE));
  PetscCall(CreatePassive(dm, 1, &passive));
  PetscCall(AddPhysics(dm, "a", "weighted_mass", SUMAC_LINEAR, &term));
  PetscCall(DMSumacTermAddPassiveInput(term, passive, 0, SUMAC_VALUE));
  PetscCall(DMSumacTermAddInput(term, 0, SUMAC_DIVERGENCE));
  PetscCall(DMSumacTermAddOutput(term, 1, SUMAC_VALUE));
  PetscCall(AddGalleryTerm(dm, "a", "mass", 0, NULL));
  PetscCall(Interpolate(dm, Wave, 0, &u));
  PetscCall(CreateJacobian(dm, MATSUMAC, "a", 0, u, &A));
  PetscCall(CreateMatrix(dm, MATAIJ, "a", &B));
  PetscCall(ExpectSameMatrices(A, B));
  PetscCall(MatDestroy(&A));
  PetscCall(MatDestroy(&B));
  PetscCall(VecDestroy(&passive));
  PetscCall(VecDestroy(&u));
  PetscCall(DMDestroy(&dm));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode BadInput(void) {
  DMSumacTerm term;
  Vec u, F;
  Mat A;
  DM dm;

  PetscFunctionBeginUser;
  PetscCall(CreateScalarSpace((MeshSpec){.dim = 2}, 1, true, &dm));
  PetscCall(AddNonlinear(dm, "two", "two_squares", SUMAC_NONLINEAR, "u1v", &term));
  ExpectError("two_squares has an integral already", DMSumacTermAddIntegral(term, 1));
  PetscCall(AddNonlinear(dm, "wide", "moments", SUMAC_NONLINEAR, "xu3", NULL));
  PetscCall(AddNonlinear(dm, "rate", "square", SUMAC_NONLINEAR, "rv", NULL));
  PetscCall(AddNonlinear(dm, "linear", "square", SUMAC_LINEAR, "uv", NULL));
  PetscCall(AddNonlinear(dm, "symmetric", "shear", SUMAC_SYMMETRIC, "gf", NULL));
  PetscCall(AddNonlinear(dm, "loop", "energy_by_iteration", SUMAC_NONLINEAR, "u1", NULL));
  PetscCall(AddNonlinear(dm, "size", "square", SUMAC_NONLINEAR, "gv", NULL));
  PetscCall(AddNonlinear(dm, "good", "square", SUMAC_NONLINEAR, "uv", NULL));
  PetscCall(CreateMatrix(dm, MATSUMAC, NULL, &A));
  PetscCall(Interpolate(dm, Wave, 0, &u));
  PetscCall(VecDuplicate(u, &F));
  for (int again = 0; again < 2; again++) {
    ExpectError("two_squares is taken as an energy, which is one value, but it has 2",
                DMSumacComputeResidual(dm, "two", 0, u, F));
    ExpectError("moments is taken as an energy", DMSumacComputeJacobian(dm, "wide", 0, u, A));
    ExpectError("square takes a rate", DMSumacComputeResidual(dm, "rate", 0, u, F));
    ExpectError("square takes a rate", DMSumacComputeJacobian(dm, "rate", 0, u, A));
    ExpectError("square is declared linear, but its formulas are not", DMSumacComputeJacobian(dm, "linear", 0, u, A));
    ExpectError("shear is declared symmetric", DMSumacComputeJacobian(dm, "symmetric", 0, u, A));
    ExpectError("energy_by_iteration has no residual as an energy", DMSumacComputeResidual(dm, "loop", 0, u, F));
  }
  ExpectError("must be an array of 2", DMSumacComputeJacobian(dm, "size", 0, u, A));
  PetscCall(DMSumacComputeJacobian(dm, "good", 0, u, A));
  PetscCall(ExpectDerivative(dm, "good", u, A));
  PetscCall(MatDestroy(&A));
  PetscCall(VecDestroy(&u));
  PetscCall(VecDestroy(&F));
  PetscCall(DMDestroy(&dm));
  PetscFunctionReturn(PETSC_SUCCESS);
}

const Test derivative_tests[] = {{"derived_jacobian_matches_petsc", MatchesPetsc},
                                 {"derived_jacobian_follows_parameters", FollowsParameters},
                                 {"derived_jacobian_takes_differences_of_a_loop", TakesDifferences},
                                 {"derived_jacobian_has_several_fields", SeveralFields},
                                 {"derived_stress_and_tangent_of_an_energy", Energies},
                                 {"derived_terms_refuse_bad_input", BadInput},
                                 {0}};
