/* The mass matrix of an explicit stage. It is filled again only when it may have changed. */
#include "evaluate/evaluate.h"

#include <petsc/private/petscimpl.h>

static const char mass_key[] = "SumacMass";

/* A TS keeps this. */
typedef struct {
  bool is_lumped; /* As the user asks. */
  uint64_t key;   /* Of all that the matrix was computed from, or 0. */
  Mat matrix;
  InverseMass inverse;
  KSP ksp;
  Vec diagonal, solution;
} Mass;

static PetscErrorCode ResetMass(Mass *mass) {
  PetscFunctionBegin;
  mass->key = 0;
  PetscCall(KSPDestroy(&mass->ksp));
  PetscCall(InverseMassReset(&mass->inverse));
  PetscCall(MatDestroy(&mass->matrix));
  PetscCall(VecDestroy(&mass->diagonal));
  PetscCall(VecDestroy(&mass->solution));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode DestroyMass(CompatContents contents) {
  PetscFunctionBegin;
  PetscCall(ResetMass(CompatContentsPointer(contents)));
  PetscCall(PluginFreeContents(contents));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode GetMass(TS ts, Mass **mass) {
  static const char *const kinds[] = {"consistent", "lumped"};
  PetscInt kind = 0;

  PetscFunctionBegin;
  PetscCall(PluginGetAttached((PetscObject)ts, mass_key, (void **)mass));
  if (*mass) PetscFunctionReturn(PETSC_SUCCESS);
  PetscObjectOptionsBegin((PetscObject)ts);
  PetscCall(PetscOptionsEList("-ts_sumac_mass", "The mass matrix of an explicit stepper", "TSSumacSetMass", kinds, 2,
                              kinds[kind], &kind, NULL));
  PetscOptionsEnd();
  PetscCall(PluginCallocSmall(1, mass));
  (*mass)->is_lumped = kind == 1;
  PetscCall(PluginAttach((PetscObject)ts, mass_key, *mass, DestroyMass));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode ExplicitWantsLumping(TS ts, bool *wants) {
  Mass *mass;

  PetscFunctionBegin;
  PetscCall(GetMass(ts, &mass));
  *wants = mass->is_lumped;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* It gives 0 for a matrix that depends on the state or on passive values. The time is among the parameters. */
static PetscErrorCode HashMass(const Form *form, const Linearization *linearization, uint64_t *key) {
  const PluginOptions *options;

  PetscFunctionBegin;
  *key = 0;
  if (linearization->storing.form) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(FormGetOptions(form, &options));
  PetscCall(FormHash(linearization->product.form, options, key));
  for (const Term *term = linearization->product.form->terms; term; term = term->next)
    for (size_t i = 0; i < term->parameter_size / sizeof(int64_t); i++)
      PluginMix(key, ((const int64_t *)term->parameters)[i]);
  *key |= 1;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The rows' sums, with the columns of essential values too, are the residual's response to a rate of ones. That rate is
 * so large that all else in the residual is below its rounding. */
static PetscErrorCode SumRows(Form *form, const LocalState *state, Vec sums) {
  const PetscReal huge = 0x1p200;

  PetscFunctionBegin;
  PetscCall(VecSet(state->rate, huge));
  PetscCall(EvaluateResidual(form, FORM_RESIDUAL, state, SUMAC_OVERWRITE, sums));
  PetscCall(VecScale(sums, 1 / huge));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ApplyInverseMass(PC pc, Vec b, Vec x) {
  InverseMass *inverse;

  PetscFunctionBegin;
  PetscCall(PCShellGetContext(pc, &inverse));
  PetscCall(InverseMassApply(inverse, b, x));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode RenewMassSolver(TS ts, Mass *mass) {
  PC pc;

  PetscFunctionBegin;
  PetscCall(InverseMassUpdate(mass->matrix, &mass->inverse));
  if (mass->inverse.is_exact) PetscFunctionReturn(PETSC_SUCCESS);
  if (mass->ksp) PetscFunctionReturn(KSPSetOperators(mass->ksp, mass->matrix, mass->matrix));
  PetscCall(MassSolverCreate((PetscObject)ts, mass->matrix, &mass->ksp));
  if (!mass->inverse.mass) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PluginAnnounce(PetscObjectComm((PetscObject)ts), false,
                           "a discontinuous mass matrix is solved by iteration",
                           "its cells are curved, or its coefficient varies within them"));
  PetscCall(KSPGetPC(mass->ksp, &pc));
  PetscCall(PCSetType(pc, PCSHELL));
  PetscCall(PCShellSetContext(pc, &mass->inverse));
  PetscCall(PCShellSetApply(pc, ApplyInverseMass));
  PetscCall(PCSetFromOptions(pc));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A row of quadratic triangles sums to zero but for rounding, which only its diagonal entry can show. */
static PetscErrorCode RenewMass(TS ts, Form *form, Linearization *linearization, const LocalState *state,
                                bool is_lumped, Mass *mass) {
  MPI_Comm comm = PetscObjectComm((PetscObject)ts);
  PetscReal least;

  PetscFunctionBegin;
  if (!mass->matrix) PetscCall(MassMatrixCreate(form, &mass->matrix));
  PetscCall(EvaluateLinearization(form, linearization, state, mass->matrix));
  if (!mass->diagonal) PetscCall(MatCreateVecs(mass->matrix, &mass->solution, &mass->diagonal));
  PetscCall(MatGetDiagonal(mass->matrix, mass->solution));
  PetscCall(VecCopy(mass->solution, mass->diagonal));
  PetscCall(VecAbs(mass->diagonal));
  PetscCall(VecMin(mass->diagonal, NULL, &least));
  PetscCheck(least != 0, comm, PETSC_ERR_ARG_WRONG,
             "sumac: some equations of the form \"%s\" have no rate, so it has no explicit stage. Use an implicit time "
             "stepper.",
             form->name);
  if (!is_lumped) PetscFunctionReturn(RenewMassSolver(ts, mass));
  PetscCall(SumRows(form, state, mass->diagonal));
  PetscCall(VecPointwiseDivide(mass->solution, mass->diagonal, mass->solution));
  PetscCall(VecMin(mass->solution, NULL, &least));
  PetscCheck(!(least < 1e-8), comm, PETSC_ERR_ARG_WRONG,
             "sumac: the lumped mass of the form \"%s\" is not positive, as on simplices of degree 2. Use "
             "-ts_sumac_mass consistent.",
             form->name);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode TSSumacSetMass(TS ts, TSSumacMass kind) {
  Mass *mass;

  PetscFunctionBegin;
  PluginCheckObject(ts, TS_CLASSID, "the stepper");
  PluginCheckEnum(kind, TS_SUMAC_MASS_LUMPED, "TSSumacMass");
  PetscCall(GetMass(ts, &mass));
  mass->is_lumped = kind == TS_SUMAC_MASS_LUMPED;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode ExplicitSolveMass(TS ts, Form *form, const LocalState *state, bool is_lumped, Vec r) {
  MPI_Comm comm = PetscObjectComm((PetscObject)ts);
  PetscInt length, old_length = 0;
  Linearization *linearization;
  KSPConvergedReason reason;
  PetscMPIInt resized, stale;
  uint64_t key;
  Mass *mass;

  PetscFunctionBegin;
  PetscCall(GetMass(ts, &mass));
  PetscCall(DerivativesGetLinearization(form, true, state->time, 0, &linearization));
  PetscCheck(linearization->product.form, comm, PETSC_ERR_ARG_WRONG,
             "sumac: no term of the form \"%s\" depends on a rate. Call DMSumacTermAddRate().", form->name);
  PetscCall(VecGetLocalSize(r, &length));
  if (mass->diagonal) PetscCall(VecGetLocalSize(mass->diagonal, &old_length));
  PetscCall(PluginFindRank(comm, length != old_length, &resized));
  if (resized >= 0) PetscCall(ResetMass(mass));
  PetscCall(HashMass(form, linearization, &key));
  PetscCall(PluginFindRank(comm, key == 0 || key + is_lumped != mass->key, &stale));
  if (stale >= 0) {
    mass->key = 0;
    PetscCall(RenewMass(ts, form, linearization, state, is_lumped, mass));
    mass->key = key + is_lumped;
  }
  if (is_lumped) PetscFunctionReturn(VecPointwiseDivide(r, r, mass->diagonal));
  if (mass->inverse.is_exact) PetscFunctionReturn(InverseMassApply(&mass->inverse, r, r));
  PetscCall(KSPSolve(mass->ksp, r, mass->solution));
  PetscCall(KSPGetConvergedReason(mass->ksp, &reason));
  /* A stepper takes NaN for a reason to shorten its step. */
  PetscCall(reason < 0 ? VecSet(r, NAN) : VecCopy(mass->solution, r));
  PetscFunctionReturn(PETSC_SUCCESS);
}
