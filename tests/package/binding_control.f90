! The Fortran module's groups, events, time limits, pauses, hooks and tasks of several cores.
module control
    use heddle
    use expectations
    implicit none
    type(heddle_codelet), target :: note, spawn, give_up
    integer(c_int), target :: seen(3) = 0
contains
    recursive integer(c_int) function on_start(rt, worker, user) bind(c)
        type(c_ptr), value :: rt, user
        integer(c_int), value :: worker
        integer(c_int), pointer :: marks(:)
        call c_f_pointer(user, marks, [heddle_worker_count(rt)])
        marks(worker + 1) = 1
        on_start = 0
    end function

    recursive subroutine on_stop(rt, worker, user) bind(c)
        type(c_ptr), value :: rt, user
        integer(c_int), value :: worker
        integer(c_int), pointer :: marks(:)
        call c_f_pointer(user, marks, [heddle_worker_count(rt)])
        marks(worker + 1) = marks(worker + 1) + 10
    end subroutine

    ! Notes its worker, its width, and how many cores it was told of.
    recursive integer(c_int) function note_cpu(call) bind(c)
        type(c_ptr), value :: call
        integer(c_int), pointer :: notes(:)
        integer(c_int) :: cores(3)
        call heddle_array_of(call, 0, notes)
        cores = -2
        notes(1) = heddle_worker_of(call)
        notes(2) = heddle_cores_of(call, cores)
        notes(3) = count(cores /= -2)
        note_cpu = heddle_cores_of(call) - notes(2)
        if (heddle_is_cancelled(call)) note_cpu = 1
    end function

    ! It has declared no data, so only a detached task may use the datum in its value.
    recursive integer(c_int) function spawn_cpu(call) bind(c)
        type(c_ptr), value :: call
        type(heddle_data), pointer :: data
        call c_f_pointer(heddle_pointer_of(call, 0), data)
        spawn_cpu = heddle_submit(heddle_runtime_of(call), note, [heddle_write(data), heddle_detached()])
    end function

    recursive integer(c_int) function give_up_cpu(call) bind(c)
        type(c_ptr), value :: call
        give_up_cpu = heddle_cancel_all(heddle_runtime_of(call))
        if (heddle_is_cancelled(call)) give_up_cpu = heddle_cancelled
    end function
end module

program binding_control
    use control
    implicit none
    integer(c_int), target, save :: marks(2) = 0
    type(heddle_data), target :: notes
    type(heddle_task) :: event, task
    type(heddle_view) :: view
    type(c_ptr) :: rt, group, inner

    call heddle_define(note, 'note', cpu=note_cpu)
    call heddle_define(spawn, 'spawn', cpu=spawn_cpu)
    call heddle_define(give_up, 'give up', cpu=give_up_cpu)
    call expect(heddle_start(rt, 'cpus=2 cuda=0 opencl=0 window=4 env=off', worker_start=on_start, &
                             worker_stop=on_stop, user=c_loc(marks)) == 0, 'start')
    call expect(all(marks == 1), 'each worker has run the first hook')
    notes = heddle_array(rt, seen)

    call expect(heddle_group_open(rt, group, [1]) == 0, 'a group of one worker')
    call expect(heddle_group_open(group, inner) == 0, 'a group inside it')
    call expect(heddle_submit(inner, note, [heddle_write(notes)]) == 0, 'submit to a group')
    call expect(heddle_group_close(inner) == 0, 'close the inner group')
    call expect(heddle_group_close(group) == 0, 'close the outer group')
    call expect(all(seen == [1, 1, 1]), 'the task ran on that worker')

    call expect(heddle_event(rt, event) == 0, 'an event')
    call expect(heddle_submit(rt, note, [heddle_write(notes), heddle_after(event), heddle_cores(2, 2)], &
                              task=task) == 0, 'a task of two cores follows it')
    call expect(heddle_wait_for(rt, 0.01_c_double) == heddle_timed_out, 'a wait times out')
    call expect(heddle_wait_task_for(rt, task, 0.0_c_double) == heddle_timed_out, 'the task has not ended')
    call expect(heddle_acquire_for(rt, heddle_read(notes), heddle_host, 0.0_c_double) == heddle_timed_out, &
                'an acquire times out')
    call expect(heddle_finish(rt, event, 0) == 0, 'signal')
    call expect(heddle_acquire_for(rt, heddle_read(notes), heddle_host, 60.0_c_double, view) == 0, 'acquire')
    call expect(view%rows == 3 .and. all(seen(2:) == 2), 'the task had two cores')
    call expect(heddle_release(rt, notes) == 0, 'release')
    call expect(heddle_wait_for(rt, 60.0_c_double) == 0, 'a wait in time')

    call expect(heddle_pause(rt) == 0, 'pause')
    call expect(heddle_try_submit(rt, spawn, [heddle_pointer(c_loc(notes))], label='first', task=task) == 0, &
                'the window has room')
    call expect(fills_window(), 'the window fills')
    call expect(heddle_resume(rt) == 0, 'resume')
    call expect(heddle_wait_task(rt, task) == 0, 'a body submits a detached task')
    call expect(heddle_wait(rt) == 0, 'wait')
    call expect(seen(2) == 1, 'the detached task has run')

    call expect(heddle_submit(rt, give_up, [heddle_arg ::]) == 0, 'submit')
    call expect(heddle_wait(rt) == heddle_cancelled, 'a body learns that it is cancelled')
    call expect(heddle_stop(rt) == 0, 'stop')
    call expect(all(marks == 11), 'each worker has run the second hook')
contains
    logical function fills_window()
        integer :: i
        do i = 1, 4
            fills_window = heddle_try_submit(rt, spawn, [heddle_pointer(c_loc(notes))]) == heddle_window_full
        end do
    end function
end program
