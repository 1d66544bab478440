! Integrates 10,000 oscillators with a portable kernel, in a time step that is recorded once and replayed.
module oscillators
    use heddle
    implicit none
    character(*), parameter :: axpy_source = &
        '__kernel void axpy(__global const double *x, __global double *y, double a)' // &
        '{ size_t i = get_global_id(0); y[i] += a * x[i]; }'
    type(c_ptr) :: rt
    type(heddle_codelet), target :: axpy
    type(heddle_data) :: x, v
contains
    recursive integer(c_int) function axpy_cpu(call) bind(c)
        type(c_ptr), value :: call
        real(c_double), pointer :: from(:), to(:)
        call heddle_array_of(call, 0, from)
        call heddle_array_of(call, 1, to)
        to = to + heddle_double_of(call, 2) * from
        axpy_cpu = 0
    end function

    integer(c_int) function step(user) bind(c)
        type(c_ptr), value :: user
        real(c_double), pointer :: dt
        call c_f_pointer(user, dt)
        step = heddle_submit(rt, axpy, [heddle_read(x), heddle_update(v), heddle_double(-dt)])
        if (step == 0) step = heddle_submit(rt, axpy, [heddle_read(v), heddle_update(x), heddle_double(dt)])
    end function
end module

program steps
    use oscillators
    implicit none
    real(c_double), target, save :: positions(10000) = 1, speeds(10000) = 0, dt = 0.001_c_double
    type(c_ptr) :: region
    integer :: i

    call check(heddle_start(rt))
    x = heddle_array(rt, positions)
    v = heddle_array(rt, speeds)
    call check(heddle_kernel_create(rt, axpy, 'axpy', source=axpy_source, cpu=axpy_cpu))
    call check(heddle_record(rt, region, step, c_loc(dt)))
    do i = 1, 1000
        call check(heddle_replay(rt, region))
    end do
    call check(heddle_stop(rt))

    print '(a, f5.3)', 'x = ', positions(1)
    if (any(abs(positions - cos(1.0)) > 1e-3)) error stop 'wrong result'
contains
    subroutine check(status)
        integer(c_int), intent(in) :: status
        if (status /= heddle_ok) error stop heddle_error()
    end subroutine
end program
