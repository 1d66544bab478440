! Part of heddle.f90: the arguments of a task. The numbers are those of enum heddle_arg_type.

pure recursive type(heddle_arg) function tagged(tag, word)
    integer, intent(in) :: tag
    integer(c_int64_t), intent(in) :: word
    tagged = heddle_arg(tag, 0, [word, 0_c_int64_t])
end function

pure recursive type(heddle_arg) function with_address(tag, address)
    integer, intent(in) :: tag
    type(c_ptr), intent(in) :: address
    with_address = heddle_arg(tag, 0, transfer([address, c_null_ptr], [0_c_int64_t], 2))
end function

elemental recursive type(heddle_arg) function heddle_read(data)
    type(heddle_data), intent(in) :: data
    heddle_read = heddle_arg(1, 0, transfer(data, [0_c_int64_t]))
end function

elemental recursive type(heddle_arg) function heddle_write(data)
    type(heddle_data), intent(in) :: data
    heddle_write = heddle_arg(2, 0, transfer(data, [0_c_int64_t]))
end function

elemental recursive type(heddle_arg) function heddle_update(data)
    type(heddle_data), intent(in) :: data
    heddle_update = heddle_arg(3, 0, transfer(data, [0_c_int64_t]))
end function

elemental recursive type(heddle_arg) function heddle_commute(data)
    type(heddle_data), intent(in) :: data
    heddle_commute = heddle_arg(4, 0, transfer(data, [0_c_int64_t]))
end function

elemental recursive type(heddle_arg) function heddle_reduce(data)
    type(heddle_data), intent(in) :: data
    heddle_reduce = heddle_arg(5, 0, transfer(data, [0_c_int64_t]))
end function

elemental recursive type(heddle_arg) function heddle_scratch(data)
    type(heddle_data), intent(in) :: data
    heddle_scratch = heddle_arg(6, 0, transfer(data, [0_c_int64_t]))
end function

elemental recursive type(heddle_arg) function heddle_unordered(data)
    type(heddle_data), intent(in) :: data
    heddle_unordered = heddle_arg(7, 0, transfer(data, [0_c_int64_t]))
end function

elemental recursive type(heddle_arg) function int_32(value)
    integer(c_int32_t), intent(in) :: value
    int_32 = tagged(16, int(value, c_int64_t))
end function

elemental recursive type(heddle_arg) function int_64(value)
    integer(c_int64_t), intent(in) :: value
    int_64 = tagged(16, value)
end function

elemental recursive type(heddle_arg) function heddle_double(value)
    real(c_double), intent(in) :: value
    heddle_double = tagged(17, transfer(value, 0_c_int64_t))
end function

elemental recursive type(heddle_arg) function heddle_pointer(value)
    type(c_ptr), intent(in) :: value
    heddle_pointer = with_address(18, value)
end function

elemental recursive type(heddle_arg) function heddle_bytes(start, count)
    type(c_ptr), intent(in) :: start
    integer(c_size_t), intent(in) :: count
    heddle_bytes = with_address(19, start)
    heddle_bytes%words(2) = count
end function

elemental recursive type(heddle_arg) function heddle_priority(priority)
    integer, intent(in) :: priority
    heddle_priority = tagged(32, int(priority, c_int64_t))
end function

elemental recursive type(heddle_arg) function heddle_flops(flops)
    real(c_double), intent(in) :: flops
    heddle_flops = tagged(33, transfer(flops, 0_c_int64_t))
end function

elemental recursive type(heddle_arg) function heddle_after(task)
    type(heddle_task), intent(in) :: task
    heddle_after = heddle_arg(35, 0, transfer(task, [0_c_int64_t]))
end function

elemental recursive type(heddle_arg) function heddle_on_worker(worker)
    integer, intent(in) :: worker
    heddle_on_worker = tagged(36, int(worker, c_int64_t))
end function

elemental recursive type(heddle_arg) function heddle_on_kind(kind)
    integer, intent(in) :: kind
    heddle_on_kind = tagged(37, int(kind, c_int64_t))
end function

recursive type(heddle_arg) function heddle_on_end(callback, user)
    procedure(heddle_end_callback) :: callback
    type(c_ptr), intent(in), optional :: user
    heddle_on_end = heddle_arg(38, 0, [transfer(c_funloc(callback), 0_c_int64_t), &
                                       transfer(or_null(user), 0_c_int64_t)])
end function

elemental recursive type(heddle_arg) function heddle_cores(least, most)
    integer, intent(in) :: least, most
    heddle_cores = tagged(40, transfer(int([least, most], c_int), 0_c_int64_t))
end function

pure recursive type(heddle_arg) function heddle_detached()
    heddle_detached = tagged(41, 0_c_int64_t)
end function

elemental recursive type(heddle_arg) function heddle_parameter(number, value)
    integer, intent(in) :: number
    type(heddle_arg), intent(in) :: value
    heddle_parameter = heddle_arg(value%tag, shiftl(number + 1, 8), value%words)
end function

elemental recursive type(heddle_arg) function heddle_tiled(access)
    type(heddle_arg), intent(in) :: access
    heddle_tiled = heddle_arg(access%tag, ior(access%reserved, 1), access%words)
end function
