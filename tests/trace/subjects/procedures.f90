! Procedures in the styles of Fortran applications. compare.c says what their names mean.
module physics
  implicit none
  integer :: n = 3, exponent = 5
  real(8) :: mu = 1.5d0, lambda = 0.75d0
  logical :: is_linear = .false.
contains
  subroutine stress(dim, strain, sigma)
    integer, intent(in) :: dim
    real(8), intent(in) :: strain(:, :)
    real(8), intent(out) :: sigma(dim, dim)
    integer :: i
    sigma = 2 * mu * strain
    do i = 1, dim
      sigma(i, i) = sigma(i, i) + lambda * sum(strain(i, :))
    end do
  end subroutine

  subroutine exact_arrays(x, y) bind(c)
    real(8), intent(in) :: x(3, 3)
    real(8), intent(inout) :: y(32)
    real(8) :: strain(3, 3)
    strain = (x + transpose(x)) / 2
    call stress(n, strain, y)
    y(10) = dot_product(x(:, 1), x(:, 2))
    y(11:13) = x(1, :) * x(:, 3)
  end subroutine

  subroutine exact_intrinsics(x, y) bind(c)
    real(8), intent(in) :: x(32)
    real(8), intent(inout) :: y(32)
    y(1) = sign(x(1), x(2)) + abs(x(3))
    y(2) = x(1)**exponent + x(2)**3 + abs(x(3))**mu
    y(3) = merge(exp(x(4)), atan2(x(5), x(6)), x(7) > 0)
    y(4) = maxval(x(1:4)) + dim(x(5), x(6))
    y(5) = count(x(1:8) > 0)
    where (x(9:16) > 0) y(9:16) = sqrt(x(9:16))
    if (.not. is_linear) y(6) = tanh(x(1))
  end subroutine

  subroutine escapes_by_stopping(x, y) bind(c)
    real(8), intent(in) :: x(32)
    real(8), intent(inout) :: y(32)
    if (x(1) > 1) error stop 'too hot'
    if (x(2) > 1) print *, x(2)
    y(1) = x(1) * x(2)
  end subroutine
end module
