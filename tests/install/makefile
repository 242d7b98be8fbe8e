# The same project in PETSc's style: make PETSC_DIR=... SUMAC_DIR=... poisson
CPPFLAGS = -I${SUMAC_DIR}/include
LDLIBS = -L${SUMAC_DIR}/lib -Wl,-rpath,${SUMAC_DIR}/lib -lsumac -lsumac-core

include ${PETSC_DIR}/lib/petsc/conf/variables
include ${PETSC_DIR}/lib/petsc/conf/rules
include ${PETSC_DIR}/lib/petsc/conf/test
