/* The gradient of an integral J by a passive field m, where u solves F(u, m) = 0. With the adjoint state λ, for which
 * (∂F/∂u)ᵀ λ = -∂J/∂u, it is ∂J/∂m + λ · ∂F/∂m. That is one more form, on the DM of m. */
#include "evaluate/evaluate.h"

typedef struct {
  Vec passive;
  DM dm;              /* Of that, as its terms have it. */
  Vec state, adjoint; /* Local vectors of the solver's DM. */
  WrittenForm written;
} Gradient;

static void GradientDestroy(Gradient *gradient) {
  (void)WrittenFormDestroy(&gradient->written);
  (void)VecDestroy(&gradient->adjoint);
}

static bool HasPassiveInput(const Term *term) { return TermHasArgument(term, ARGUMENT_PASSIVE); }

static const Argument *FindPassive(const Term *term, Vec passive) {
  for (const Argument *a = term->arguments; a < term->arguments + term->num_arguments; a++)
    if (a->kind == ARGUMENT_PASSIVE && a->vec == passive) return a;
  return NULL;
}

/* The integrand is the term's integral, or else its residual times the adjoint. */
static PetscErrorCode AddGradientTerm(Gradient *gradient, const TermGraph *graph, bool is_objective) {
  const Term *term = graph->term;
  const SumacNode one = SUMAC_ONE;
  PLUGIN_SCOPED SumacNode *weights = NULL;
  Draft draft = {.graph = graph->graph};
  SumacNodes roots = {graph->jet_size, graph->residual};

  PetscFunctionBegin;
  PetscCall(TermGraphRequireTrace(graph, "derivative by a passive field"));
  PetscCall(PetscMalloc1(graph->jet_size + graph->num_values, &weights));
  for (int j = 0; j < graph->jet_size; j++) weights[j] = SumacGraphVariable(graph->graph);
  for (int i = 0; is_objective && i < term->num_arguments; i++)
    if (term->arguments[i].kind == ARGUMENT_INTEGRAL) roots = (SumacNodes){1, graph->values + graph->starts[i]};
  for (int i = 0; i < term->num_arguments; i++) {
    const Argument *argument = &term->arguments[i];
    const SumacNodes variables = {graph->arrays[i].size, graph->values + graph->starts[i]};
    SumacNode *derivatives = weights + graph->jet_size + graph->starts[i];

    if (argument->kind != ARGUMENT_PASSIVE || argument->vec != gradient->passive) continue;
    gradient->dm = argument->dm;
    SumacGraphDeriveReverse(graph->graph, variables, roots, is_objective ? &one : weights, derivatives);
    DraftAddPort(&draft,
                 (Argument){.kind = ARGUMENT_OUTPUT, .field = argument->field, .evaluation = argument->evaluation},
                 variables.count, derivatives);
  }
  DraftAddReadArrays(&draft, graph, gradient->state);
  DraftAddJets(&draft, graph, (Argument){.kind = ARGUMENT_PASSIVE, .dm = term->form->dm, .vec = gradient->adjoint},
               weights);
  PetscCall(WrittenFormAddDraft(&gradient->written, gradient->dm, graph, "gradient", SUMAC_NONLINEAR, &draft));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode AddGradientTerms(Gradient *gradient, const Derivatives *derivatives, bool is_objective) {
  PetscFunctionBegin;
  for (const TermGraph *graph = derivatives->graphs; graph < derivatives->graphs + derivatives->count; graph++)
    if (graph->term && FindPassive(graph->term, gradient->passive))
      PetscCall(AddGradientTerm(gradient, graph, is_objective));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode SolveAdjoint(SNES snes, Form *objective, const LocalState *state, Vec U, Vec *adjoint) {
  PLUGIN_SCOPED_OBJECT Vec source = NULL;
  PLUGIN_SCOPED_OBJECT Vec solution = NULL;
  KSPConvergedReason reason;
  Mat A, B;
  KSP ksp;

  PetscFunctionBegin;
  PetscCall(VecDuplicate(U, &source));
  PetscCall(VecDuplicate(U, &solution));
  PetscCall(VecZeroEntries(solution));
  PetscCall(EvaluateResidual(objective, FORM_RESIDUAL, state, SUMAC_OVERWRITE, source));
  PetscCall(VecScale(source, -1));
  PetscCall(SNESSetUp(snes));
  PetscCall(SNESSetUpMatrices(snes));
  PetscCall(SNESGetJacobian(snes, &A, &B, NULL, NULL));
  PetscCall(SNESComputeJacobian(snes, U, A, B));
  PetscCall(SNESGetKSP(snes, &ksp));
  PetscCall(KSPSetOperators(ksp, A, B));
  PetscCall(KSPSolveTranspose(ksp, source, solution));
  PetscCall(KSPGetConvergedReason(ksp, &reason));
  PetscCheck(reason > 0, PetscObjectComm((PetscObject)snes), PETSC_ERR_NOT_CONVERGED,
             "sumac: the adjoint solve failed, with %s.", KSPConvergedReasons[reason]);
  PetscCall(DMCreateLocalVector(state->dm, adjoint));
  PetscCall(VecZeroEntries(*adjoint));
  PetscCall(DMGlobalToLocal(state->dm, solution, INSERT_VALUES, *adjoint));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CheckForms(const Form *residual, const Form *objective, Vec passive) {
  bool has_passive = false;

  PetscFunctionBegin;
  PluginCheck(residual, PETSC_ERR_ARG_WRONGSTATE, "the solver's DM has no residual. Call DMSumacSetSNESForm().");
  PluginCheckObject(passive, VEC_CLASSID, "the passive vector");
  for (const Term *term = objective->terms; term; term = term->next) {
    PluginCheck(TermHasArgument(term, ARGUMENT_INTEGRAL), PETSC_ERR_ARG_WRONG,
                "QFunction %s has no integral, so its form has no gradient. Call DMSumacTermAddIntegral().",
                term->name);
    has_passive |= FindPassive(term, passive) != NULL;
  }
  for (const Term *term = residual->terms; term; term = term->next) has_passive |= FindPassive(term, passive) != NULL;
  PluginCheck(has_passive, PETSC_ERR_ARG_WRONG,
              "no term of the forms \"%s\" and \"%s\" has that vector as a passive input.", residual->name,
              objective->name);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode SNESSumacComputeGradient(SNES snes, const char objective[], Vec U, Vec passive, Vec result) {
  PLUGIN_SCOPED_BY(GradientDestroy) Gradient gradient = {.passive = passive};
  PLUGIN_SCOPED_BY(OperatorDestroy) Operator *op = NULL;
  const PluginOptions *options;
  Derivatives *derivatives;
  LOCAL_STATE(state);
  Form *forms[2]; /* The residual, and the objective. */
  DM dm;

  PetscFunctionBegin;
  PluginCheckObject(snes, SNES_CLASSID, "the solver");
  MPI_Comm comm = PetscObjectComm((PetscObject)snes);
  PetscCall(SNESGetDM(snes, &dm));
  PetscCall(FormGetByRole(dm, ROLE_RESIDUAL, &forms[0]));
  PetscCall(FormGet(dm, objective, &forms[1]));
  PluginCallAgreed(comm, CheckForms(forms[0], forms[1], passive));
  for (int i = 0; i < 2; i++) PetscCall(FormCheckSteady(forms[i]));
  PetscCall(FormCheckVector(forms[0], U, "the state"));
  PetscCall(LocalStateCreate(dm, 0, U, &state));
  gradient.state = state.u;
  PetscCall(SolveAdjoint(snes, forms[1], &state, U, &gradient.adjoint));
  for (int i = 0; i < 2; i++) {
    PetscCall(DerivativesGet(forms[i], HasPassiveInput, 0, 0, &derivatives));
    PluginCallAgreed(comm, AddGradientTerms(&gradient, derivatives, i == 1));
  }
  PetscCall(WrittenFormBind(&gradient.written));
  PetscCall(FormCheckVector(gradient.written.form, result, "the gradient"));
  PetscCall(FormGetOptions(forms[0], &options));
  PetscCall(OperatorUpdate(gradient.written.form, FORM_RESIDUAL, options, 0, SUMAC_PRODUCT, &op));
  PetscCall(OperatorApply(op, SUMAC_PRODUCT, SUMAC_OVERWRITE, NULL, result));
  PetscFunctionReturn(PETSC_SUCCESS);
}
