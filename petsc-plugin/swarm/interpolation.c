/* The matrix from a field to its values at the particles. */
#include "swarm/swarm.h"

static const char source[] =
    TEXT(SUMAC_QFUNCTION(interpolation)(const SumacReal in[SUMAC_SIZE(0)], SumacReal out[SUMAC_SIZE(1)]) {
      for (int k = 0; k < SUMAC_SIZE(1); k++) out[k] = in[k];
    });

static PetscErrorCode DeclareInterpolation(const SwarmOrigin *origin, Form *form) {
  Term *term;

  PetscFunctionBegin;
  PetscCall(FormAddTerm(form, "interpolation", SUMAC_LINEAR, &term));
  PetscCall(PetscStrallocpy(source, &term->source));
  PetscCall(DMSumacTermSetSwarm(term, origin->swarm, NULL));
  PetscCall(DMSumacTermAddInput(term, origin->field, origin->evaluation));
  PetscCall(DMSumacTermAddOutput(term, origin->field, origin->evaluation));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The matrix may get another number of rows. */
static PetscErrorCode SetLayouts(const Operator *op, Mat B) {
  PLUGIN_SCOPED_BY(PetscLayoutDestroy) PetscLayout rows = NULL;
  PLUGIN_SCOPED_BY(PetscLayoutDestroy) PetscLayout columns = NULL;
  Mat_Sumac *sumac = MatSumacGetData(B);

  PetscFunctionBegin;
  PetscCall(MatDestroy(&sumac->assembled));
  for (int i = 0; i < 4; i++) PetscCall(VecDestroy(&sumac->work[i / 2][i % 2]));
  MPI_Comm comm = PetscObjectComm((PetscObject)B);
  PetscCall(
      PetscLayoutCreateFromSizes(comm, op->y.space->length, PETSC_DECIDE, op->form->terms->arguments->size, &rows));
  PetscCall(PetscLayoutCreateFromSizes(comm, op->x.space->length, PETSC_DECIDE, 1, &columns));
  PetscCall(MatSetLayouts(B, rows, columns));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode SwarmFillInterpolation(const SwarmOrigin *origin, Mat B) {
  PLUGIN_SCOPED_BY(FormDestroy) Form *form = NULL;
  PLUGIN_SCOPED_BY(OperatorDestroy) Operator *op = NULL;
  VecType type;

  PetscFunctionBegin;
  PetscCheck(MatIsSumac(B), PetscObjectComm((PetscObject)B), PETSC_ERR_ARG_WRONGSTATE,
             "sumac: an interpolation has changed its type, so it cannot follow its swarm. Convert a copy instead.");
  PetscCall(MatSumacBeginFill(B));
  PetscCall(FormCreate(origin->dm, "interpolation", false, &form));
  PetscCall(DeclareInterpolation(origin, form));
  PetscCall(OperatorUpdate(form, FORM_INTERPOLATION, &MatSumacGetData(B)->options, 0, SUMAC_PRODUCT, &op));
  PetscCall(SetLayouts(op, B));
  PetscCall(DMGetVecType(origin->dm, &type));
  if (!PluginIsPlainVecType(type)) PetscCall(MatSetVecType(B, type));
  PetscCall(MatSumacEndFill(B, op, NULL));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode SetUpInterpolation(const SwarmOrigin *origin, Mat B) {
  const char *prefix;

  PetscFunctionBegin;
  PetscCall(MatSetSizes(B, 0, 0, 0, 0));
  PetscCall(MatSetType(B, MATSUMAC));
  PetscCall(DMGetOptionsPrefix(origin->dm, &prefix));
  PetscOptionsBegin(PetscObjectComm((PetscObject)B), prefix, "Sumac options for interpolation to particles", "DM");
  PetscCall(PluginOptionsRead(PetscOptionsObject, &MatSumacGetData(B)->options));
  PetscOptionsEnd();
  PluginCallLogged(SUMAC_Fill, SwarmFillInterpolation(origin, B));
  PetscCall(MatSumacFollowSwarm(B, origin));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode DMSumacCreateSwarmInterpolation(DM dm, PetscInt field, SumacEvaluation evaluation, DM swarm, Mat *B) {
  PetscBool is_plex;

  PetscFunctionBegin;
  PluginCheckObject(dm, DM_CLASSID, "the DM");
  PluginCheckPointer(B, "the result");
  PetscCall(PetscObjectTypeCompare((PetscObject)dm, DMPLEX, &is_plex));
  PluginCheck(is_plex, PETSC_ERR_SUP, "an interpolation needs its field on a DM of the type plex.");
  PetscCall(SumacInitializePackage());
  PetscCall(MatCreate(PetscObjectComm((PetscObject)dm), B));
  const PetscErrorCode code =
      SetUpInterpolation(&(SwarmOrigin){.dm = dm, .swarm = swarm, .field = field, .evaluation = evaluation}, *B);
  if (code) PetscCall(MatDestroy(B));
  PetscCall(code);
  PetscFunctionReturn(PETSC_SUCCESS);
}
