! Part of heddle.f90: the functions that Fortran calls just as C does.
interface
    integer(c_int) function heddle_stop(rt) bind(c)
        import
        type(c_ptr), value :: rt
    end function
    integer(c_int) function heddle_group_close(group) bind(c)
        import
        type(c_ptr), value :: group
    end function
    integer(c_int) function heddle_pause(rt) bind(c)
        import
        type(c_ptr), value :: rt
    end function
    integer(c_int) function heddle_resume(rt) bind(c)
        import
        type(c_ptr), value :: rt
    end function
    integer(c_int) function heddle_worker_count(rt) bind(c)
        import
        type(c_ptr), value :: rt
    end function
    integer(c_int) function heddle_memory_count(rt) bind(c)
        import
        type(c_ptr), value :: rt
    end function
    integer(c_int64_t) function heddle_count(rt, counter, of) bind(c)
        import
        type(c_ptr), value :: rt
        integer(c_int), value :: counter, of
    end function
    real(c_double) function heddle_now(rt) bind(c)
        import
        type(c_ptr), value :: rt
    end function
    type(heddle_data) function heddle_vector(rt, home, length, element_size) bind(c)
        import
        type(c_ptr), value :: rt, home
        integer(c_size_t), value :: length, element_size
    end function
    type(heddle_data) function heddle_matrix(rt, home, rows, cols, ld, element_size) bind(c)
        import
        type(c_ptr), value :: rt, home
        integer(c_size_t), value :: rows, cols, ld, element_size
    end function
    type(heddle_data) function heddle_block(rt, home, rows, cols, layers, ld, plane, element_size) bind(c)
        import
        type(c_ptr), value :: rt, home
        integer(c_size_t), value :: rows, cols, layers, ld, plane, element_size
    end function
    type(heddle_data) function heddle_register(rt, memory, home) bind(c)
        import
        type(c_ptr), value :: rt
        integer(c_int), value :: memory
        type(heddle_view), value :: home
    end function
    type(heddle_data) function heddle_register_tensor(rt, memory, home) bind(c)
        import
        type(c_ptr), value :: rt
        integer(c_int), value :: memory
        type(heddle_tensor), target, intent(in) :: home
    end function
    type(heddle_data) function heddle_alias(rt, memory, home) bind(c)
        import
        type(c_ptr), value :: rt
        integer(c_int), value :: memory
        type(heddle_tensor), target, intent(in) :: home
    end function
    integer(c_int) function heddle_describe_tensor(rt, data, home) bind(c)
        import
        type(c_ptr), value :: rt
        type(heddle_data), value :: data
        type(heddle_tensor), intent(out) :: home
    end function
    type(heddle_data) function heddle_subview(rt, data, view) bind(c)
        import
        type(c_ptr), value :: rt
        type(heddle_data), value :: data
        type(heddle_tensor), intent(in) :: view
    end function
    logical(c_bool) function heddle_is_in(rt, data, memory) bind(c)
        import
        type(c_ptr), value :: rt
        type(heddle_data), value :: data
        integer(c_int), value :: memory
    end function
    integer(c_int) function heddle_unpin(rt, memory) bind(c)
        import
        type(c_ptr), value :: rt, memory
    end function
    integer(c_int) function heddle_pin(rt, memory, bytes) bind(c)
        import
        type(c_ptr), value :: rt, memory
        integer(c_size_t), value :: bytes
    end function
    integer(c_int) function heddle_unregister(rt, data) bind(c)
        import
        type(c_ptr), value :: rt
        type(heddle_data), value :: data
    end function
    integer(c_int) function heddle_unregister_async(rt, data) bind(c)
        import
        type(c_ptr), value :: rt
        type(heddle_data), value :: data
    end function
    integer(c_int) function heddle_discard(rt, data) bind(c)
        import
        type(c_ptr), value :: rt
        type(heddle_data), value :: data
    end function
    integer(c_int) function heddle_prefetch(rt, data, memory) bind(c)
        import
        type(c_ptr), value :: rt
        type(heddle_data), value :: data
        integer(c_int), value :: memory
    end function
    integer(c_int) function heddle_refuse(rt, status) bind(c)
        import
        type(c_ptr), value :: rt
        integer(c_int), value :: status
    end function
    integer(c_int) function heddle_as_callback(rt, callee, user) bind(c)
        import
        type(c_ptr), value :: rt, user
        type(c_funptr), value :: callee
    end function
    integer(c_int) function heddle_unregister_then(rt, data, ended, user) bind(c)
        import
        type(c_ptr), value :: rt, user
        type(heddle_data), value :: data
        type(c_funptr), value :: ended
    end function
    integer(c_int) function heddle_data_version(rt, data, takes_back, version) bind(c)
        import
        type(c_ptr), value :: rt
        type(heddle_data), value :: data
        logical(c_bool), value :: takes_back
        integer(c_int64_t), intent(out) :: version
    end function
    integer(c_int) function heddle_set_out_of_date(rt, data, out_of_date) bind(c)
        import
        type(c_ptr), value :: rt
        type(heddle_data), value :: data
        logical(c_bool), value :: out_of_date
    end function
    integer(c_int) function heddle_event(rt, event) bind(c)
        import
        type(c_ptr), value :: rt
        type(heddle_task), intent(out) :: event
    end function
    integer(c_int) function heddle_forget(rt, region) bind(c)
        import
        type(c_ptr), value :: rt, region
    end function
    integer(c_int) function heddle_wait(rt) bind(c)
        import
        type(c_ptr), value :: rt
    end function
    integer(c_int) function heddle_wait_in_place(rt) bind(c)
        import
        type(c_ptr), value :: rt
    end function
    integer(c_int) function heddle_wait_task(rt, task) bind(c)
        import
        type(c_ptr), value :: rt
        type(heddle_task), value :: task
    end function
    integer(c_int) function heddle_wait_for(rt, seconds) bind(c)
        import
        type(c_ptr), value :: rt
        real(c_double), value :: seconds
    end function
    integer(c_int) function heddle_wait_task_for(rt, task, seconds) bind(c)
        import
        type(c_ptr), value :: rt
        type(heddle_task), value :: task
        real(c_double), value :: seconds
    end function
    integer(c_int) function heddle_cancel(rt, task) bind(c)
        import
        type(c_ptr), value :: rt
        type(heddle_task), value :: task
    end function
    integer(c_int) function heddle_cancel_all(rt) bind(c)
        import
        type(c_ptr), value :: rt
    end function
    integer(c_int) function heddle_acquire(rt, access, view) bind(c)
        import
        type(c_ptr), value :: rt
        type(heddle_arg), value :: access
        type(heddle_view), intent(out), optional :: view
    end function
    integer(c_int) function heddle_acquire_in(rt, access, memory, view) bind(c)
        import
        type(c_ptr), value :: rt
        type(heddle_arg), value :: access
        integer(c_int), value :: memory
        type(heddle_view), intent(out), optional :: view
    end function
    integer(c_int) function heddle_acquire_for(rt, access, memory, seconds, view) bind(c)
        import
        type(c_ptr), value :: rt
        type(heddle_arg), value :: access
        integer(c_int), value :: memory
        real(c_double), value :: seconds
        type(heddle_view), intent(out), optional :: view
    end function
    integer(c_int) function heddle_acquired_tensor(rt, data, memory, tensor) bind(c)
        import
        type(c_ptr), value :: rt
        type(heddle_data), value :: data
        integer(c_int), value :: memory
        type(heddle_tensor), intent(out) :: tensor
    end function
    integer(c_int) function heddle_release(rt, data) bind(c)
        import
        type(c_ptr), value :: rt
        type(heddle_data), value :: data
    end function
    type(heddle_view) function heddle_view_of(call, index) bind(c)
        import
        type(c_ptr), value :: call
        integer(c_int), value :: index
    end function
    type(heddle_tensor) function heddle_tensor_of(call, index) bind(c)
        import
        type(c_ptr), value :: call
        integer(c_int), value :: index
    end function
    type(heddle_data) function heddle_data_of(call, index) bind(c)
        import
        type(c_ptr), value :: call
        integer(c_int), value :: index
    end function
    integer(c_int64_t) function heddle_int_of(call, index) bind(c)
        import
        type(c_ptr), value :: call
        integer(c_int), value :: index
    end function
    real(c_double) function heddle_double_of(call, index) bind(c)
        import
        type(c_ptr), value :: call
        integer(c_int), value :: index
    end function
    type(c_ptr) function heddle_pointer_of(call, index) bind(c)
        import
        type(c_ptr), value :: call
        integer(c_int), value :: index
    end function
    type(c_ptr) function heddle_bytes_of(call, index, count) bind(c)
        import
        type(c_ptr), value :: call
        integer(c_int), value :: index
        integer(c_size_t), intent(out), optional :: count
    end function
    type(c_ptr) function heddle_runtime_of(call) bind(c)
        import
        type(c_ptr), value :: call
    end function
    integer(c_int) function heddle_worker_of(call) bind(c)
        import
        type(c_ptr), value :: call
    end function
    logical(c_bool) function heddle_is_cancelled(call) bind(c)
        import
        type(c_ptr), value :: call
    end function
    type(heddle_task) function heddle_defer(call) bind(c)
        import
        type(c_ptr), value :: call
    end function
    integer(c_int) function heddle_finish(rt, task, status) bind(c)
        import
        type(c_ptr), value :: rt
        type(heddle_task), value :: task
        integer(c_int), value :: status
    end function
    type(c_ptr) function heddle_cuda_stream(call) bind(c)
        import
        type(c_ptr), value :: call
    end function
    type(c_ptr) function heddle_opencl_queue(call) bind(c)
        import
        type(c_ptr), value :: call
    end function
end interface
