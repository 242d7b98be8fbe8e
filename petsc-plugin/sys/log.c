#include "sys/log.h"

PetscLogEvent SUMAC_SetUp, SUMAC_Compile, SUMAC_Apply, SUMAC_Residual, SUMAC_Fill, SUMAC_Project, SUMAC_Difference,
    SUMAC_Essential, SUMAC_Assemble, SUMAC_Aggregate, SUMAC_Galerkin;

PetscErrorCode PluginRegisterEvents(void) {
  PetscClassId class_id;

  PetscFunctionBegin;
  PetscCall(PetscClassIdRegister("Sumac", &class_id));
  PetscCall(PetscLogEventRegister("SumacSetUp", class_id, &SUMAC_SetUp));
  PetscCall(PetscLogEventRegister("SumacCompile", class_id, &SUMAC_Compile));
  PetscCall(PetscLogEventRegister("SumacApply", class_id, &SUMAC_Apply));
  PetscCall(PetscLogEventRegister("SumacResidual", class_id, &SUMAC_Residual));
  PetscCall(PetscLogEventRegister("SumacFill", class_id, &SUMAC_Fill));
  PetscCall(PetscLogEventRegister("SumacProject", class_id, &SUMAC_Project));
  PetscCall(PetscLogEventRegister("SumacL2Diff", class_id, &SUMAC_Difference));
  PetscCall(PetscLogEventRegister("SumacEssential", class_id, &SUMAC_Essential));
  PetscCall(PetscLogEventRegister("SumacAssemble", class_id, &SUMAC_Assemble));
  PetscCall(PetscLogEventRegister("SumacAggregate", class_id, &SUMAC_Aggregate));
  PetscCall(PetscLogEventRegister("SumacGalerkin", class_id, &SUMAC_Galerkin));
  PetscFunctionReturn(PETSC_SUCCESS);
}
