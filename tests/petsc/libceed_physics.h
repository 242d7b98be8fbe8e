/* QFunctions as a user of libCEED writes them: over arrays of points, in reference space, with their own geometry. */
#include <ceed/types.h>
#include <sumac.h> /* For SUMAC_DIM, which spares a copy for each dimension. */
#ifndef CEED_RUNNING_JIT_PASS
#include <math.h>
#include <stdlib.h>
#endif

/* Gives the inverse of dx, which is [reference coordinate][coordinate][point], as [coordinate][reference coordinate].
 * Returns the determinant. */
CEED_QFUNCTION_HELPER CeedScalar Invert(CeedInt dim, CeedInt Q, const CeedScalar *dx, CeedScalar inverse[3][3]) {
  CeedScalar J[3][3], det = 0;

  for (CeedInt k = 0; k < 9; k++)
    J[k / 3][k % 3] = k / 3 < dim && k % 3 < dim ? dx[(k / 3 * dim + k % 3) * Q] : k % 4 == 0;
  for (CeedInt k = 0; k < 9; k++) {
    const CeedInt a = (k / 3 + 1) % 3, b = (k / 3 + 2) % 3, i = (k + 1) % 3, j = (k + 2) % 3;
    inverse[k % 3][k / 3] = J[a][i] * J[b][j] - J[a][j] * J[b][i];
  }
  for (CeedInt i = 0; i < 3; i++) det += J[0][i] * inverse[i][0];
  for (CeedInt k = 0; k < 9; k++) inverse[k / 3][k % 3] /= det;
  return det;
}

enum { COMPONENTS = 2 };

/* From dx and the weight to the weighted determinant and the inverse. */
CEED_QFUNCTION(SetUp)(void *ctx, const CeedInt Q, const CeedScalar *const *in, CeedScalar *const *out) {
  const CeedInt dim = SUMAC_DIM;
  (void)ctx;
  CeedScalar(*qdata)[CEED_Q_VLA] = (CeedScalar(*)[CEED_Q_VLA])out[0];

  CeedPragmaSIMD for (CeedInt q = 0; q < Q; q++) {
    CeedScalar inverse[3][3];

    qdata[0][q] = in[1][q] * Invert(dim, Q, in[0] + q, inverse);
    for (CeedInt k = 0; k < 9; k++) qdata[1 + k][q] = inverse[k / 3][k % 3];
  }
  return CEED_ERROR_SUCCESS;
}

/* The physics of Transport() in physics.h, from qdata, x, u and its gradient. */
CEED_QFUNCTION(Apply)(void *ctx, const CeedInt Q, const CeedScalar *const *in, CeedScalar *const *out) {
  const CeedInt dim = SUMAC_DIM, n = COMPONENTS;
  (void)ctx;
  const CeedScalar *qdata = in[0], *x = in[1], *u = in[2], *du = in[3];
  CeedScalar *v = out[0], *dv = out[1];

  CeedPragmaSIMD for (CeedInt q = 0; q < Q; q++) {
    CeedScalar grad[3][3] = {{0}};

    for (CeedInt c = 0; c < n; c++)
      for (CeedInt i = 0; i < dim; i++)
        for (CeedInt d = 0; d < dim; d++) grad[c][i] += qdata[(1 + 3 * i + d) * Q + q] * du[(d * n + c) * Q + q];
    for (CeedInt c = 0; c < n; c++) {
      const CeedInt next = (c + 1) % n;

      v[c * Q + q] = qdata[q] * (1 + x[q]) * u[next * Q + q];
      for (CeedInt d = 0; d < dim; d++) dv[(d * n + c) * Q + q] = 0;
      for (CeedInt i = 0; i < dim; i++) {
        const CeedScalar flux =
            (2 + x[(dim - 1) * Q + q]) * grad[c][i] + 0.3 * grad[next][(i + 1) % dim] + 0.2 * (i + 1) * u[c * Q + q];

        v[c * Q + q] += qdata[q] * (0.5 + i) * grad[c][i];
        for (CeedInt d = 0; d < dim; d++) dv[(d * n + c) * Q + q] += qdata[q] * qdata[(1 + 3 * i + d) * Q + q] * flux;
      }
    }
  }
  return CEED_ERROR_SUCCESS;
}

/* Laplace's operator in 2D, or on a surface in 3D, from dx, the weight and the gradient. The context is the dimension.
 */
CEED_QFUNCTION(Beltrami)(void *ctx, const CeedInt Q, const CeedScalar *const *in, CeedScalar *const *out) {
  const CeedInt dim = *(const CeedInt *)ctx;

  for (CeedInt q = 0; q < Q; q++) {
    CeedScalar e = 0, f = 0, g = 0;

    for (CeedInt i = 0; i < dim; i++) {
      const CeedScalar a = in[0][i * Q + q], b = in[0][(dim + i) * Q + q];

      e += a * a, f += a * b, g += b * b;
    }
    const CeedScalar scale = in[1][q] / sqrt(e * g - f * f);
    out[0][q] = scale * (g * in[2][q] - f * in[2][Q + q]);
    out[0][Q + q] = scale * (e * in[2][Q + q] - f * in[2][q]);
  }
  return 0;
}

/* The physics of `robin` in physics.h, from a face's dx, the weight and u. The context is the dimension. */
CEED_QFUNCTION(Robin)(void *ctx, const CeedInt Q, const CeedScalar *const *in, CeedScalar *const *out) {
  const CeedInt dim = *(const CeedInt *)ctx;
  const CeedScalar(*dx)[CEED_Q_VLA] = (const CeedScalar(*)[CEED_Q_VLA])in[0];

  for (CeedInt q = 0; q < Q; q++) {
    CeedScalar normal[3] = {dx[1][q], -dx[0][q], 0};

    for (CeedInt i = 0; i < 3 && dim == 3; i++)
      normal[i] = dx[(i + 1) % 3][q] * dx[3 + (i + 2) % 3][q] - dx[(i + 2) % 3][q] * dx[3 + (i + 1) % 3][q];
    const CeedScalar area = sqrt(normal[0] * normal[0] + normal[1] * normal[1] + normal[2] * normal[2]);
    for (CeedInt c = 0; c < dim; c++)
      out[0][c * Q + q] = in[1][q] * (2 * area + normal[c]) * in[2][(c + 1) % dim * Q + q];
  }
  return 0;
}
