/* Incompressible flow of unit density at one point. Sumac derives the Jacobian. */
#include <sumac.h>

SUMAC_QFUNCTION(inertia)(const SumacReal u_t[2], SumacReal force[2]) {
  for (int i = 0; i < 2; i++) force[i] = u_t[i];
}

/* With the viscous stress as ν ∇u, a boundary that has no condition lets the flow leave. */
SUMAC_QFUNCTION(navier_stokes)
(const SumacReal *viscosity, const SumacReal u[2], const SumacReal grad_u[2][2], const SumacReal p[1],
 SumacReal force[2], SumacReal stress[2][2], SumacReal q[1]) {
  for (int i = 0; i < 2; i++) {
    for (int j = 0; j < 2; j++) {
      force[i] += grad_u[i][j] * u[j];
      stress[i][j] = *viscosity * grad_u[i][j] - (i == j) * p[0];
    }
    q[0] -= grad_u[i][i];
  }
}

/* The normal points out of the fluid. */
SUMAC_QFUNCTION(traction)
(const SumacReal *viscosity, const SumacReal n[2], const SumacReal grad_u[2][2], const SumacReal p[1],
 SumacReal force[2]) {
  for (int i = 0; i < 2; i++) force[i] = p[0] * n[i] - *viscosity * (grad_u[i][0] * n[0] + grad_u[i][1] * n[1]);
}
