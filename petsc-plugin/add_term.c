/* A term is the first that most programs ask of Sumac. So adding one registers the types and watches the DM too. */
#include "form/form.h"
#include "intercept/intercept.h"

/* With neither a file nor a source, it is the gallery's. */
typedef struct {
  const char *name, *file, *source;
} Text;

static PetscErrorCode ReadQFunction(DM dm, PluginDevice *device, Text text, SumacQFunction *qfunction) {
  SumacQFunctionSource source = {.path = text.file, .text = text.source};

  PetscFunctionBegin;
  PetscCall(PreprocessorLend(dm, &source));
  PluginCallCore(device, text.source || text.file
                             ? SumacQFunctionCreate(device->core, &source, text.name, qfunction)
                             : SumacQFunctionCreateFromGallery(device->core, text.name, qfunction));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Options choose the term's devices later, so its own QFunction is the host's. */
static PetscErrorCode AddTermFromText(DM dm, const char form_name[], Text text, SumacLinearity linearity, Term **term) {
  PLUGIN_SCOPED_BY(SumacQFunctionDestroy) SumacQFunction qfunction = NULL;
  PluginDevice *device;
  PetscBool is_plex;
  Form *form;

  PetscFunctionBegin;
  PluginCheckObject(dm, DM_CLASSID, "the DM");
  PluginCheckPointer(form_name, "the form's name");
  PluginCheckPointer(text.name, "the QFunction's name");
  PluginCheckPointer(term, "the result");
  PluginCheckEnum(linearity, SUMAC_SYMMETRIC, "SumacLinearity");
  PetscCall(PetscObjectTypeCompare((PetscObject)dm, DMPLEX, &is_plex));
  PluginCheck(is_plex, PETSC_ERR_SUP, "terms need a DM of the type plex. DMConvert() gives that of a DMForest.");
  PetscCall(SumacInitializePackage());
  MPI_Comm comm = PetscObjectComm((PetscObject)dm);
  PetscCall(PluginDeviceGet(comm, &(PluginOptions){.backend = MAT_SUMAC_BACKEND_CPU}, VECSTANDARD, &device));
  PluginCallAgreed(comm, ReadQFunction(dm, device, text, &qfunction));
  PetscCall(InterceptDM(dm));
  PetscCall(FormGetOrCreate(dm, form_name, &form));
  PetscCall(FormAddTerm(form, text.name, linearity, term));
  (*term)->qfunction = qfunction;
  qfunction = NULL;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode DMSumacAddTerm(DM dm, const char form[], const char file[], const char name[], SumacLinearity linearity,
                              DMSumacTerm *term) {
  return AddTermFromText(dm, form, (Text){.name = name, .file = file}, linearity, term);
}

PetscErrorCode DMSumacAddTermFromString(DM dm, const char form[], const char source[], const char name[],
                                        SumacLinearity linearity, DMSumacTerm *term) {
  PetscFunctionBegin;
  PluginCheckPointer(source, "the QFunction's source");
  PetscCall(AddTermFromText(dm, form, (Text){.name = name, .source = source}, linearity, term));
  PetscFunctionReturn(PETSC_SUCCESS);
}
