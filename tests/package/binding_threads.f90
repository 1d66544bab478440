! Workers call the Fortran module at the same time. The module is built with gfortran's run-time checks, which stop
! a program when two threads meet in a procedure that is not recursive.
module recursion
    use heddle
    implicit none
    type(heddle_codelet), target :: fibonacci
contains
    recursive integer(c_int) function fibonacci_cpu(call) bind(c) result(status)
        type(c_ptr), value :: call
        integer(c_int64_t), pointer :: answer
        integer(c_int64_t), target :: parts(2)
        integer :: i
        call c_f_pointer(heddle_pointer_of(call, 0), answer)
        answer = heddle_int_of(call, 1)
        status = 0
        if (answer < 2) return
        do i = 1, 2
            status = heddle_submit(heddle_runtime_of(call), fibonacci, &
                                   [heddle_pointer(c_loc(parts(i))), heddle_int(answer - i), heddle_priority(i)])
        end do
        status = heddle_wait(heddle_runtime_of(call))
        answer = sum(parts)
    end function
end module

program binding_threads
    use recursion
    use expectations
    implicit none
    integer(c_int64_t), target, save :: answer = 0
    type(c_ptr) :: rt

    call heddle_define(fibonacci, 'fibonacci', cpu=fibonacci_cpu)
    call expect(heddle_start(rt, 'cpus=2 cuda=0 opencl=0 models=off') == 0, 'start')
    call expect(heddle_submit(rt, fibonacci, [heddle_pointer(c_loc(answer)), heddle_int(25)]) == 0, 'submit')
    call expect(heddle_stop(rt) == 0, 'stop')
    call expect(answer == 75025, 'the 25th number')
end program
