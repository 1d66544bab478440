! The Fortran module against the C header, and against a running runtime.
module probes
    use heddle
    implicit none
    interface
        integer(c_int) function matches_header(data, task, args, numbers) bind(c)
            import
            type(heddle_data), value :: data
            type(heddle_task), value :: task
            type(heddle_arg), intent(in) :: args(*)
            integer(c_int64_t), intent(in) :: numbers(*)
        end function
    end interface
contains
    ! Fills a tile of floats with its values' sum, and fails if that is negative.
    recursive integer(c_int) function fill_cpu(call) bind(c)
        type(c_ptr), value :: call
        real(c_float), pointer :: tile(:, :), not_a_vector(:)
        real(c_double), pointer :: not_doubles(:, :)
        integer, pointer :: extra
        call heddle_array_of(call, 0, tile)
        call heddle_array_of(call, 0, not_a_vector)
        call heddle_array_of(call, 0, not_doubles)
        call c_f_pointer(heddle_pointer_of(call, 2), extra)
        tile = real(heddle_int_of(call, 1) + extra)
        fill_cpu = merge(1, 0, associated(not_a_vector) .or. associated(not_doubles) .or. tile(1, 1) < 0)
    end function

    recursive integer(c_int) function defer_cpu(call) bind(c)
        type(c_ptr), value :: call
        defer_cpu = heddle_finish(heddle_runtime_of(call), heddle_defer(call), heddle_worker_of(call))
    end function
end module

program binding
    use probes
    use expectations
    implicit none
    real(c_float), target, save :: a(6, 4)
    integer, target :: extra = 2
    type(heddle_codelet), target :: fill, defer
    type(heddle_data) :: matrix, corner
    type(heddle_task) :: task
    type(heddle_view) :: view
    type(heddle_tensor) :: tensor
    type(heddle_site) :: site
    type(c_ptr) :: rt

    matrix = heddle_data(1, 2, 3)
    task = heddle_task(4, 5, 6)
    call expect(matches_header(matrix, task, &
        [heddle_read(matrix), heddle_write(matrix), heddle_update(matrix), heddle_commute(matrix), &
         heddle_reduce(matrix), heddle_scratch(matrix), heddle_unordered(matrix), heddle_int(-7), &
         heddle_int(2_c_int64_t**40), heddle_double(0.5_c_double), heddle_pointer(c_null_ptr), heddle_priority(-1), &
         heddle_flops(8.0_c_double), heddle_after(task), heddle_on_worker(9), heddle_on_kind(heddle_opencl), &
         heddle_bytes(c_null_ptr, 11_c_size_t), heddle_parameter(3, heddle_int(1)), &
         heddle_tiled(heddle_read(matrix)), heddle_cores(2, 5), heddle_detached()], &
        [integer(c_int64_t) :: c_sizeof(view), heddle_failed, heddle_window_full, heddle_bytes_held, &
         heddle_prompt, heddle_accumulate, heddle_all, heddle_groups, c_sizeof(tensor), c_sizeof(site), &
         heddle_resizable]) == 1, 'the module differs from the header')

    call expect(heddle_start(rt, 'policy=nonesuch') == heddle_bad_option, 'a bad option is refused')
    call expect(index(heddle_error(), 'nonesuch') > 0, 'the message names it')

    call heddle_define(fill, 'fill', cpu=fill_cpu)
    call heddle_define(defer, 'defer', cpu=defer_cpu)
    a = 0
    call expect(heddle_start(rt, 'cpus=1 cuda=0 opencl=0') == 0, 'start')
    call expect(heddle_worker_count(rt) == 1, 'one worker')
    matrix = heddle_array(rt, a)
    call expect(heddle_name(rt, matrix, 'A') == 0, 'name')
    call expect(heddle_partition(rt, matrix, 4, 2) == 0, 'partition')
    corner = heddle_tile(rt, matrix, 1, 1)
    call expect(heddle_submit(rt, fill, [heddle_write(corner), heddle_int(5), heddle_pointer(c_loc(extra))], &
                              task=task) == 0, 'submit')
    call expect(heddle_wait_task(rt, task) == 0, 'the task succeeds')
    call expect(heddle_acquire(rt, heddle_read(corner), view) == 0, 'acquire')
    call expect(view%rows == 2 .and. view%ld == 6 .and. view%first_col == 2, 'the view of a tile')
    call expect(heddle_release(rt, corner) == 0, 'release')
    call expect(heddle_acquire(rt, heddle_read(matrix)) == 0, 'acquire with no view')
    call expect(all(nint(a(5:, 3:)) == 7) .and. nint(sum(a)) == 28, 'only the tile is filled')
    call expect(heddle_release(rt, matrix) == 0, 'release')

    call expect(heddle_submit(rt, defer, [heddle_arg ::]) == 0, 'a task with no arguments')
    call expect(heddle_wait(rt) == 0, 'a deferred task ends')
    call expect(heddle_count(rt, heddle_tasks_run, 0) == 2, 'two tasks have run')
    call expect(heddle_submit(rt, fill, [heddle_write(corner), heddle_int(-5), heddle_pointer(c_loc(extra))], &
                              label='the odd one') == 0, 'submit with a label')
    call expect(heddle_wait(rt) == heddle_failed, 'a failure is reported')
    call expect(index(heddle_error(), 'the odd one') > 0, 'by its label')
    call expect(heddle_discard(rt, matrix) == 0, 'discard')
    call expect(heddle_unregister(rt, matrix) == 0, 'unregister')
    call expect(heddle_stop(rt) == 0, 'stop')
end program
