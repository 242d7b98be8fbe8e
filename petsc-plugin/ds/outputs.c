/* From the results of the traced functions to what a term computes.
 *
 * A matrix's term multiplies the trial jets by the entries of D. Where the residual's derivative is the same function,
 * it is another way to that product, and often one with less work. The cheaper way is taken. */
#include "ds/physics.h"

static SumacNode Combine(const Physics *physics, bool exactly, SumacOperation operation, SumacNode a, SumacNode b) {
  return (exactly ? SumacGraphApply : SumacGraphApplyAlgebra)(physics->graph, operation, a, b, SUMAC_NO_NODE);
}

static SumacNode Dot(const Physics *physics, bool exactly, int count, const SumacNode a[], int stride,
                     const SumacNode b[]) {
  SumacNode sum = Combine(physics, exactly, SUMAC_OP_MULTIPLY, a[0], b[0]);

  for (int i = 1; i < count; i++)
    sum =
        Combine(physics, exactly, SUMAC_OP_ADD, sum, Combine(physics, exactly, SUMAC_OP_MULTIPLY, a[i * stride], b[i]));
  return sum;
}

/* Appends to a substitution that a kernel's `count` entries of gradients become those that PETSc has on a face. */
static int MapGradients(const Physics *physics, const Integral *integral, const SumacNode gradients[], int count,
                        SumacNode from[], SumacNode to[]) {
  const int dim = (int)integral->dim;
  const SumacNode *map = physics->point + FacesGetLayout(integral).trial_map;

  for (int i = 0; i < count; i++) {
    from[i] = gradients[i];
    to[i] = Dot(physics, true, dim, map + i % dim, dim, gradients + i - i % dim);
  }
  return count;
}

/* Turns the test jets, and one more node behind them, from what the functions see into what a kernel has. */
static PetscErrorCode MoveToFaces(const Physics *physics, const Integral *integral, SumacNode outputs[]) {
  const PointLayout *at = &integral->layout;
  const FaceLayout more = FacesGetLayout(integral);
  const int num_jets = IntegralCountJets(integral), dim = (int)integral->dim, size = at->rate - at->gradient;
  const bool exactly = integral->part == DS_RESIDUAL;
  const SumacNode *point = physics->point,
                  *map = point + (exactly || integral->derives ? more.test_map : more.trial_map);
  PLUGIN_SCOPED SumacNode *from = NULL;
  int count = 0;

  PetscFunctionBegin;
  if (!IntegralIsOnFaces(integral)) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PetscMalloc1(4 * at->end, &from));
  SumacNode *to = from + 2 * at->end;
  count += MapGradients(physics, integral, point + at->gradient, size, from, to);
  count += MapGradients(physics, integral, point + at->aux_gradient, at->position - at->aux_gradient, from + count,
                        to + count);
  if (physics->directions)
    count += MapGradients(physics, integral, physics->directions + at->gradient, size, from + count, to + count);
  SumacGraphSubstitute(physics->graph, exactly, (SumacNodes){count, from}, to, (SumacNodes){num_jets, outputs},
                       outputs);
  SumacGraphSubstitute(physics->graph, true, (SumacNodes){count, from}, to, (SumacNodes){1, outputs + num_jets},
                       outputs + num_jets);
  /* By the algebra, a jet that no function sets stays zero. */
  for (int j = 0; j < num_jets; j++)
    from[j] = Combine(physics, false, SUMAC_OP_MULTIPLY, point[more.scale], outputs[j]);
  for (int j = 0; j < num_jets; j++) {
    const int axis = (j - at->gradient) % dim;

    outputs[j] = j < at->gradient ? from[j] : Dot(physics, false, dim, map + axis * dim, 1, from + j - axis);
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* D at a point, and the ways to its product. */
typedef struct {
  Physics *physics;
  const Integral *integral;
  int size;           /* Of the jets. */
  SumacNode *entries; /* [row][column], and behind them the residual. */
  SumacNode *residual;
  SumacNode *ways; /* Two lists of test jets, each with the escape behind it. */
} Linearization;

static void LinearizationDestroy(Linearization *l) {
  (void)PetscFree(l->entries);
  (void)PetscFree(l->ways);
}

/* The rate changes by the shift times the change of the values. */
static PetscErrorCode DeriveResidual(const Linearization *l, const SumacNode directions[], SumacNode derivatives[]) {
  const Physics *physics = l->physics;
  const int count = l->integral->layout.aux;
  PLUGIN_SCOPED SumacNode *changes = NULL;

  PetscFunctionBegin;
  PetscCall(PetscMalloc1(count, &changes));
  for (int i = 0; i < count; i++)
    changes[i] = i < l->size ? directions[i]
                             : Combine(physics, false, SUMAC_OP_MULTIPLY, physics->shift, directions[i - l->size]);
  SumacGraphDeriveForward(physics->graph, (SumacNodes){count, physics->point}, changes,
                          (SumacNodes){l->size, l->residual}, derivatives);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode DeriveEntries(Linearization *l) {
  PLUGIN_SCOPED SumacNode *unit = NULL;

  PetscFunctionBegin;
  PetscCall(PetscCalloc1(2 * l->size, &unit));
  for (int column = 0; column < l->size; column++) {
    for (int j = 0; j < l->size; j++) unit[j] = j == column ? SUMAC_ONE : SUMAC_ZERO;
    PetscCall(DeriveResidual(l, unit, unit + l->size));
    for (int row = 0; row < l->size; row++) l->entries[row * l->size + column] = unit[l->size + row];
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode TakeEntries(Linearization *l) {
  const Physics *physics = l->physics;
  const int count = l->integral->num_entries;
  PLUGIN_SCOPED EntryPlace *places = NULL;

  PetscFunctionBegin;
  PetscCall(PetscMalloc1(count, &places));
  PetscCall(IntegralListEntries(l->integral, places));
  for (int k = 0; k < count; k++)
    l->entries[places[k].row * l->size + places[k].column] = SumacGraphApplyAlgebra(
        physics->graph, SUMAC_OP_FMA, physics->shift, physics->results[count + k], physics->results[k]);
  SumacGraphSubstitute(physics->graph, false, (SumacNodes){0}, NULL, (SumacNodes){l->size * l->size, l->entries},
                       l->entries);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The derivative serves for each row in which it is the product, unless it can fail where that does not. */
static PetscErrorCode FindWays(Linearization *l, bool *is_derivative) {
  const Physics *physics = l->physics;
  const int n = l->size;
  SumacNode *product = l->ways, *derivative = l->ways + n + 1;
  PLUGIN_SCOPED int64_t *fingerprints = NULL;
  PLUGIN_SCOPED SumacNode *directions = NULL;

  PetscFunctionBegin;
  PetscCall(PetscMalloc1(2 * (n + 1), &fingerprints));
  PetscCall(PetscCalloc1(n, &directions));
  for (int row = 0; row < n; row++) product[row] = Dot(physics, false, n, l->entries + row * n, 1, physics->directions);
  /* A jet that the matrix does not take is not read, even if the residual does take it. */
  for (int k = 0; k < n * n; k++)
    if (l->entries[k] != SUMAC_ZERO) directions[k % n] = physics->directions[k % n];
  PetscCall(DeriveResidual(l, directions, derivative));
  SumacGraphFingerprint(physics->graph, (SumacNodes){2 * (n + 1), l->ways}, fingerprints);
  for (int row = 0; row < n; row++)
    if (fingerprints[row] != fingerprints[n + 1 + row] || product[row] == SUMAC_ZERO) derivative[row] = product[row];
  *is_derivative =
      memcmp(product, derivative, (size_t)n * sizeof *product) != 0 &&
      SumacGraphSharesDivisors(physics->graph, (SumacNodes){n, derivative}, (SumacNodes){n * n + n, l->entries});
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ChooseWay(Linearization *l, int num_ways) {
  Physics *physics = l->physics;
  const Integral *integral = l->integral;
  const SumacNodes position = {IntegralIsOnFaces(integral) ? 0 : (int)integral->dim,
                               physics->point + integral->layout.position};
  int64_t least = INT64_MAX, cost;

  PetscFunctionBegin;
  for (int way = 0; way < num_ways; way++) {
    SumacNode *outputs = l->ways + way * (l->size + 1);
    NodeList stored;

    outputs[l->size] = physics->escape;
    PetscCall(MoveToFaces(physics, integral, outputs));
    stored.at = SumacGraphChooseStored(physics->graph, (SumacNodes){l->size, outputs},
                                       (SumacNodes){l->size, physics->directions}, position, &stored.count, &cost);
    free(cost < least ? physics->stored.at : stored.at);
    if (cost >= least) continue;
    least = cost;
    physics->stored = stored;
    physics->is_derivative = way == 1;
    PetscCall(PetscArraycpy(physics->outputs, outputs, l->size + 1));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Linearize(Physics *physics, const Integral *integral) {
  const int n = IntegralCountJets(integral);
  PLUGIN_SCOPED_BY(LinearizationDestroy) Linearization l = {physics, integral, n, NULL, NULL, NULL};
  bool has_derivative = false;

  PetscFunctionBegin;
  PetscCall(PetscCalloc1((size_t)n * (size_t)(n + 1), &l.entries));
  PetscCall(PetscCalloc1(2 * (n + 1), &l.ways));
  PetscCall(PetscMalloc1(n, &physics->directions));
  for (int j = 0; j < n; j++) physics->directions[j] = SumacGraphVariable(physics->graph);
  l.residual = l.entries + n * n;
  if (integral->num_results > 2 * integral->num_entries)
    SumacGraphSubstitute(physics->graph, false, (SumacNodes){0}, NULL,
                         (SumacNodes){n, physics->results + 2 * integral->num_entries}, l.residual);
  PetscCall(integral->derives ? DeriveEntries(&l) : TakeEntries(&l));
  PetscCall(GraphMergeEqual(physics->graph, n * n, l.entries));
  physics->is_symmetric = !IntegralIsOnFaces(integral) || !integral->derives;
  for (int k = 0; k < n * n; k++) physics->is_symmetric &= l.entries[k] == l.entries[k % n * n + k / n];
  PetscCall(FindWays(&l, &has_derivative));
  PetscCall(ChooseWay(&l, has_derivative ? 2 : 1));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode PhysicsFindOutputs(Physics *physics, const Integral *integral) {
  const int n = IntegralCountJets(integral);

  PetscFunctionBegin;
  PetscCall(PetscCalloc1(n + 1, &physics->outputs));
  for (int c = integral->num_calls - 1; c >= 0; c--)
    if (CallIsNeeded(integral, &integral->calls[c]))
      physics->escape = SumacGraphApply(physics->graph, SUMAC_OP_SELECT, physics->traces[c].escape,
                                        SumacGraphConstant(physics->graph, c + 1), physics->escape);
  if (integral->part == DS_RESIDUAL) {
    PetscCall(PetscArraycpy(physics->outputs, physics->results, n));
    physics->outputs[n] = physics->escape;
    PetscCall(MoveToFaces(physics, integral, physics->outputs));
  } else {
    PetscCall(Linearize(physics, integral));
  }
  physics->escape = physics->outputs[n];
  PetscFunctionReturn(PETSC_SUCCESS);
}
