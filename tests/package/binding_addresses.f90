! A task changes a local variable whose address reached Heddle inside a derived type. An optimiser that takes the
! address to go nowhere keeps the old value.
module addresses
    use heddle
    use expectations
    implicit none
    type(heddle_codelet), target :: by_pointer, by_access
    type(c_ptr) :: rt
contains
    recursive subroutine increase(address)
        type(c_ptr), intent(in) :: address
        integer(c_int32_t), pointer :: cell
        call c_f_pointer(address, cell)
        cell = cell + 1
    end subroutine

    recursive integer(c_int) function by_pointer_cpu(call) bind(c)
        type(c_ptr), value :: call
        call increase(heddle_pointer_of(call, 0))
        by_pointer_cpu = 0
    end function

    recursive integer(c_int) function by_access_cpu(call) bind(c)
        type(c_ptr), value :: call
        type(heddle_view) :: view
        view = heddle_view_of(call, 0)
        call increase(view%ptr)
        by_access_cpu = 0
    end function

    recursive integer(c_int) function record_one(user) bind(c)
        type(c_ptr), value :: user
        record_one = heddle_submit(rt, by_pointer, [heddle_parameter(0, heddle_pointer(user))])
    end function

    subroutine test_arguments()
        integer(c_int32_t), target :: submitted, tried, replayed
        type(c_ptr) :: region
        submitted = 1
        tried = 1
        replayed = 1
        call expect(heddle_submit(rt, by_pointer, [heddle_pointer(c_loc(submitted))]) == 0, 'submit')
        call expect(heddle_try_submit(rt, by_pointer, [heddle_pointer(c_loc(tried))]) == 0, 'try')
        call expect(heddle_record(rt, region, record_one) == 0, 'record')
        call expect(heddle_replay(rt, region, [heddle_pointer(c_loc(replayed))]) == 0, 'replay')
        call expect(heddle_wait(rt) == 0, 'wait')
        call expect(submitted == 2, 'a pointer in a submission')
        call expect(tried == 2, 'a pointer in an attempt')
        call expect(replayed == 2, 'a pointer in a replay')
    end subroutine

    subroutine increase_and_unregister(data)
        type(heddle_data), intent(in) :: data
        call expect(heddle_submit(rt, by_access, [heddle_update(data)]) == 0, 'submit')
        call expect(heddle_unregister(rt, data) == 0, 'unregister')
    end subroutine

    subroutine test_homes()
        integer(c_int32_t), target :: in_view, in_tensor, in_alias
        in_view = 1
        in_tensor = 1
        in_alias = 1
        call increase_and_unregister(heddle_register(rt, heddle_host, &
            heddle_view(c_loc(in_view), element_size=4, rows=1, cols=1, layers=1)))
        call increase_and_unregister(heddle_register_tensor(rt, heddle_host, &
            heddle_tensor(c_loc(in_tensor), element_size=4, dims=1, extent=1)))
        call increase_and_unregister(heddle_alias(rt, heddle_host, &
            heddle_tensor(c_loc(in_alias), element_size=4, dims=1, extent=1)))
        call expect(in_view == 2, 'a home in a view')
        call expect(in_tensor == 2, 'a home in a tensor')
        call expect(in_alias == 2, 'the home of an alias')
    end subroutine
end module

program binding_addresses
    use addresses
    implicit none
    call heddle_define(by_pointer, 'by pointer', cpu=by_pointer_cpu)
    call heddle_define(by_access, 'by access', cpu=by_access_cpu)
    call expect(heddle_start(rt, 'cpus=1 cuda=0 opencl=0 models=off') == 0, 'start')
    call test_arguments()
    call test_homes()
    call expect(heddle_stop(rt) == 0, 'stop')
end program
