/* What -ksp_view says of how the application's functions run. */
#include "ds/ds.h"

static bool IsRepeated(const Integrals *integrals, const Integral *integral, const Call *call) {
  for (const Integral *i = integrals->at; i < integral; i++)
    for (int c = 0; c < i->num_calls && i->boundary == integral->boundary; c++)
      if (i->calls[c].function == call->function) return true;
  return false;
}

static void WriteCall(const Physics *physics, const Refusal *refusal, const Call *call, FILE *notes) {
  if (refusal) {
    fprintf(notes, "called on the host, since %s\n", refusal->reason);
  } else {
    fputs(physics->is_left ? "integrated by PETSc\n" : call->on_host ? "called on the host\n" : "traced\n", notes);
  }
}

static void WriteMatrix(const Physics *physics, const Integral *integral, int number, FILE *notes) {
  const char *product = integral->derives        ? "derived from the residual"
                        : physics->is_derivative ? "the application's, applied as the residual's derivative"
                                                 : "the application's";

  fprintf(notes, "Jacobian of %s %d: %s, with %d stored value%s a point\n",
          IntegralIsOnFaces(integral) ? "boundary" : "region",
          IntegralIsOnFaces(integral) ? (int)integral->boundary : number, product, physics->stored.count,
          physics->stored.count == 1 ? "" : "s");
}

static PetscErrorCode WriteNotes(const Plan *plan, const Refusals *refusals, const Integrals *integrals, FILE *notes) {
  char name[256];

  PetscFunctionBegin;
  for (int i = 0; i < integrals->count; i++) {
    const Integral *integral = &integrals->at[i];
    const bool is_matrix = integral->part != DS_RESIDUAL;

    for (const Call *call = integral->calls; call < integral->calls + integral->num_calls; call++) {
      if (!CallIsNeeded(integral, call) || integral->derives || IsRepeated(integrals, integral, call)) continue;
      PetscCall(IntegralNameCall(integral, call, sizeof name, name));
      fprintf(notes, "%s: ", name);
      WriteCall(&plan->physics[i], RefusalsFind(refusals, call), call, notes);
    }
    if (is_matrix && plan->physics[i].main.exists) WriteMatrix(&plan->physics[i], integral, i, notes);
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode PlanWriteNotes(Plan *plan, const Refusals *refusals, const Integrals *integrals) {
  size_t size;

  PetscFunctionBegin;
  free(plan->notes);
  plan->notes = NULL;
  FILE *notes = open_memstream(&plan->notes, &size);
  const PetscErrorCode code = notes ? WriteNotes(plan, refusals, integrals, notes) : PETSC_SUCCESS;
  PluginCheck(notes && fclose(notes) == 0, PETSC_ERR_MEM, "there is no memory left to describe the functions.");
  PetscCall(code);
  PetscFunctionReturn(PETSC_SUCCESS);
}
