! Scales a matrix tile by tile, and sums its squares with a reduction.
module bodies
    use heddle
    implicit none
contains
    recursive integer(c_int) function scale_cpu(call) bind(c)
        type(c_ptr), value :: call
        real(c_double), pointer :: tile(:, :)
        call heddle_array_of(call, 0, tile)
        tile = heddle_double_of(call, 1) * tile
        scale_cpu = 0
    end function

    recursive integer(c_int) function squares_cpu(call) bind(c)
        type(c_ptr), value :: call
        real(c_double), pointer :: total(:), tile(:, :)
        call heddle_array_of(call, 0, total)
        call heddle_array_of(call, 1, tile)
        total = total + sum(tile**2)
        squares_cpu = 0
    end function

    recursive integer(c_int) function zero_cpu(call) bind(c)
        type(c_ptr), value :: call
        real(c_double), pointer :: total(:)
        call heddle_array_of(call, 0, total)
        total = 0
        zero_cpu = 0
    end function

    recursive integer(c_int) function add_cpu(call) bind(c)
        type(c_ptr), value :: call
        real(c_double), pointer :: total(:), part(:)
        call heddle_array_of(call, 0, total)
        call heddle_array_of(call, 1, part)
        total = total + part
        add_cpu = 0
    end function
end module

program norm
    use bodies
    implicit none
    integer, parameter :: n = 100, b = 25
    real(c_double), target, save :: a(n, n), squared(1)
    type(heddle_codelet), target :: scale, squares, zero, add
    type(heddle_data) :: matrix, total, tile
    type(c_ptr) :: rt
    integer :: i, j

    call heddle_define(scale, 'scale', cpu=scale_cpu)
    call heddle_define(squares, 'squares', cpu=squares_cpu)
    call heddle_define(zero, 'zero', cpu=zero_cpu)
    call heddle_define(add, 'add', cpu=add_cpu)
    a = 1

    call check(heddle_start(rt))
    matrix = heddle_array(rt, a)
    total = heddle_array(rt, squared)
    call check(heddle_partition(rt, matrix, b, b))
    call check(heddle_begin_reduction(rt, total, heddle_restart, zero, add))
    do j = 0, n / b - 1
        do i = 0, n / b - 1
            tile = heddle_tile(rt, matrix, i, j)
            call check(heddle_submit(rt, scale, [heddle_update(tile), heddle_double(3.0_c_double)]))
            call check(heddle_submit(rt, squares, [heddle_reduce(total), heddle_read(tile)]))
        end do
    end do
    call check(heddle_stop(rt))

    print '(a, f0.1)', 'norm ', sqrt(squared(1))
    if (abs(sqrt(squared(1)) - 3 * n) > 1e-9) error stop 'wrong result'
contains
    subroutine check(status)
        integer(c_int), intent(in) :: status
        if (status /= heddle_ok) error stop heddle_error()
    end subroutine
end program
