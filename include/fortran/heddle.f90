! Heddle for Fortran 2018. Compile this file with the program, and link libheddle.
!
! Names and contracts are those of heddle.h, and arguments, tiles and workers count from 0 as they do there.
! A runtime or a call is a type(c_ptr). Only what differs from C is described here.
module heddle
    use, intrinsic :: iso_c_binding
    implicit none

    enum, bind(c)
        enumerator :: heddle_ok, heddle_bad_option, heddle_bad_argument, heddle_bad_handle, heddle_bad_context, &
            heddle_no_memory, heddle_no_worker, heddle_no_value, heddle_unsupported, heddle_failed, &
            heddle_skipped, heddle_cancelled, heddle_policy_fault, heddle_device_fault, heddle_io_error
        enumerator :: heddle_cpu = 0, heddle_cuda, heddle_opencl
        enumerator :: heddle_host = 0, heddle_all = -1
        enumerator :: heddle_restart = 0, heddle_accumulate
        enumerator :: heddle_blocking = 1, heddle_speculative = 2, heddle_capturable = 4
        enumerator :: heddle_tasks_submitted = 0, heddle_tasks_ended, heddle_tasks_run, heddle_launches, &
            heddle_bytes_received, heddle_copies_received, heddle_evictions, heddle_allocations, heddle_bytes_held
    end enum

    type, bind(c) :: heddle_data
        integer(c_int32_t) :: runtime = 0, slot = 0
        integer(c_int64_t) :: serial = 0
    end type

    type, bind(c) :: heddle_task
        integer(c_int32_t) :: runtime = 0, slot = 0
        integer(c_int64_t) :: serial = 0
    end type

    type, bind(c) :: heddle_view
        type(c_ptr) :: ptr, buffer
        integer(c_size_t) :: offset, element_size, rows, cols, layers, ld, plane
        integer(c_size_t) :: first_row, first_col, first_layer, reserved(4)
    end type

    type, bind(c) :: heddle_arg
        integer(c_int32_t) :: tag = 0, reserved = 0
        integer(c_int64_t) :: words(2) = 0
    end type

    type, bind(c), private :: c_codelet
        integer(c_size_t) :: size = 0
        type(c_ptr) :: name = c_null_ptr
        type(c_funptr) :: cpu = c_null_funptr, cuda = c_null_funptr, opencl = c_null_funptr
        type(c_funptr) :: batches_and_questions(5) = c_null_funptr
        type(c_ptr) :: alternative = c_null_ptr, user = c_null_ptr
        integer(c_int64_t) :: flags = 0
    end type

    ! Declare it with `target`, fill it with heddle_define, and let it outlive its tasks.
    type :: heddle_codelet
        private
        type(c_codelet) :: c
        character(kind=c_char), allocatable :: name(:)
    end type

    abstract interface
        ! Workers run it at the same time, so declare it `recursive` and give it no saved variables.
        integer(c_int) function heddle_body(call) bind(c)
            import
            type(c_ptr), value :: call
        end function
    end interface

    ! heddle_array(rt, a) registers a contiguous array of up to three dimensions, which must be a `target`.
    interface heddle_array
        module procedure array_double, array_float
    end interface

    ! `call heddle_array_of(call, i, p)` points p at an argument of a CPU body. It is null if kind or rank differ.
    interface heddle_array_of
        module procedure vector_of_double, matrix_of_double, vector_of_float, matrix_of_float
    end interface

    interface heddle_int
        module procedure int_32, int_64
    end interface

    private :: array_double, array_float, vector_of_double, matrix_of_double, vector_of_float, matrix_of_float
    private :: int_32, int_64, register_array, tagged, with_address, given

    include 'heddle_functions.inc'

contains

    integer(c_int) function heddle_start(rt, options)
        type(c_ptr), intent(out) :: rt
        character(*), intent(in), optional :: options
        interface
            integer(c_int) function c_start(rt, options) bind(c, name='heddle_start')
                import
                type(c_ptr), intent(out) :: rt
                character(kind=c_char), intent(in) :: options(*)
            end function
        end interface
        if (present(options)) then
            heddle_start = c_start(rt, options // c_null_char)
        else
            heddle_start = c_start(rt, c_null_char)
        end if
    end function

    function heddle_error() result(message)
        character(:), allocatable :: message
        character(kind=c_char), pointer :: letters(:)
        interface
            type(c_ptr) function c_error() bind(c, name='heddle_error')
                import
            end function
            integer(c_size_t) function c_strlen(text) bind(c, name='strlen')
                import
                type(c_ptr), value :: text
            end function
        end interface
        call c_f_pointer(c_error(), letters, [c_strlen(c_error())])
        allocate(character(size(letters)) :: message)
        message = transfer(letters, message)
    end function

    ! Data

    recursive integer(c_size_t) function given(number)
        integer, intent(in), optional :: number
        given = 0
        if (present(number)) given = number
    end function

    recursive type(heddle_data) function register_array(rt, home, extents, element_size) result(data)
        type(c_ptr), intent(in) :: rt, home
        integer(c_size_t), intent(in) :: extents(:), element_size
        integer(c_size_t) :: three(3)
        three = reshape(extents, [3], pad=[1_c_size_t])
        three(3) = product(extents(3:))
        data = heddle_block(rt, home, three(1), three(2), three(3), 0_c_size_t, 0_c_size_t, element_size)
    end function

    recursive type(heddle_data) function array_double(rt, a)
        type(c_ptr), intent(in) :: rt
        real(c_double), pointer, contiguous, intent(in) :: a(..)
        array_double = register_array(rt, c_loc(a), shape(a, c_size_t), c_sizeof(0.0_c_double))
    end function

    recursive type(heddle_data) function array_float(rt, a)
        type(c_ptr), intent(in) :: rt
        real(c_float), pointer, contiguous, intent(in) :: a(..)
        array_float = register_array(rt, c_loc(a), shape(a, c_size_t), c_sizeof(0.0_c_float))
    end function

    recursive integer(c_int) function heddle_name(rt, data, name)
        type(c_ptr), intent(in) :: rt
        type(heddle_data), intent(in) :: data
        character(*), intent(in) :: name
        interface
            integer(c_int) function c_name(rt, data, name) bind(c, name='heddle_name')
                import
                type(c_ptr), value :: rt
                type(heddle_data), value :: data
                character(kind=c_char), intent(in) :: name(*)
            end function
        end interface
        heddle_name = c_name(rt, data, trim(name) // c_null_char)
    end function

    recursive integer(c_int) function heddle_partition(rt, data, rows, cols, layers)
        type(c_ptr), intent(in) :: rt
        type(heddle_data), intent(in) :: data
        integer, intent(in), optional :: rows, cols, layers
        interface
            integer(c_int) function c_partition(rt, data, rows, cols, layers) bind(c, name='heddle_partition')
                import
                type(c_ptr), value :: rt
                type(heddle_data), value :: data
                integer(c_size_t), value :: rows, cols, layers
            end function
        end interface
        heddle_partition = c_partition(rt, data, given(rows), given(cols), given(layers))
    end function

    recursive type(heddle_data) function heddle_tile(rt, parent, i, j, k)
        type(c_ptr), intent(in) :: rt
        type(heddle_data), intent(in) :: parent
        integer, intent(in), optional :: i, j, k
        interface
            type(heddle_data) function c_tile(rt, parent, i, j, k) bind(c, name='heddle_tile')
                import
                type(c_ptr), value :: rt
                type(heddle_data), value :: parent
                integer(c_size_t), value :: i, j, k
            end function
        end interface
        heddle_tile = c_tile(rt, parent, given(i), given(j), given(k))
    end function

    ! Codelets and submission

    subroutine heddle_define(codelet, name, cpu, cuda, opencl, flags)
        type(heddle_codelet), target, intent(out) :: codelet
        character(*), intent(in) :: name
        procedure(heddle_body), optional :: cpu, cuda, opencl
        integer, intent(in), optional :: flags
        codelet%name = transfer(trim(name) // c_null_char, [c_null_char])
        codelet%c%size = c_sizeof(codelet%c)
        codelet%c%name = c_loc(codelet%name)
        if (present(cpu)) codelet%c%cpu = c_funloc(cpu)
        if (present(cuda)) codelet%c%cuda = c_funloc(cuda)
        if (present(opencl)) codelet%c%opencl = c_funloc(opencl)
        codelet%c%flags = given(flags)
    end subroutine

    ! `label` and `task` stand for C's heddle_label() and heddle_handle().
    recursive integer(c_int) function heddle_submit(rt, codelet, args, label, task)
        type(c_ptr), intent(in) :: rt
        type(heddle_codelet), target, intent(in) :: codelet
        type(heddle_arg), intent(in) :: args(:)
        character(*), intent(in), optional :: label
        type(heddle_task), target, intent(out), optional :: task
        character(kind=c_char), allocatable, target :: text(:)
        type(heddle_arg) :: list(size(args) + 2)
        interface
            integer(c_int) function c_submit(rt, codelet, args, count) bind(c, name='heddle_submit')
                import
                type(c_ptr), value :: rt, codelet
                type(heddle_arg), intent(in) :: args(*)
                integer(c_size_t), value :: count
            end function
        end interface
        list(3:) = args
        if (present(label)) then
            text = transfer(trim(label) // c_null_char, [c_null_char])
            list(1) = with_address(34, c_loc(text))
        end if
        if (present(task)) list(2) = with_address(39, c_loc(task))
        heddle_submit = c_submit(rt, c_loc(codelet%c), list, size(list, kind=c_size_t))
    end function

    recursive integer(c_int) function heddle_begin_reduction(rt, data, start, identity, combine)
        type(c_ptr), intent(in) :: rt
        type(heddle_data), intent(in) :: data
        integer(c_int), intent(in) :: start
        type(heddle_codelet), target, intent(in) :: identity, combine
        interface
            integer(c_int) function c_begin_reduction(rt, data, start, identity, combine) &
                bind(c, name='heddle_begin_reduction')
                import
                type(c_ptr), value :: rt, identity, combine
                type(heddle_data), value :: data
                integer(c_int), value :: start
            end function
        end interface
        heddle_begin_reduction = c_begin_reduction(rt, data, start, c_loc(identity%c), c_loc(combine%c))
    end function

    ! Arguments. The numbers are those of enum heddle_arg_type.

    pure type(heddle_arg) function tagged(tag, word)
        integer, intent(in) :: tag
        integer(c_int64_t), intent(in) :: word
        tagged = heddle_arg(tag, 0, [word, 0_c_int64_t])
    end function

    pure type(heddle_arg) function with_address(tag, address)
        integer, intent(in) :: tag
        type(c_ptr), intent(in) :: address
        with_address = heddle_arg(tag, 0, transfer([address, c_null_ptr], [0_c_int64_t], 2))
    end function

    elemental type(heddle_arg) function heddle_read(data)
        type(heddle_data), intent(in) :: data
        heddle_read = heddle_arg(1, 0, transfer(data, [0_c_int64_t]))
    end function

    elemental type(heddle_arg) function heddle_write(data)
        type(heddle_data), intent(in) :: data
        heddle_write = heddle_arg(2, 0, transfer(data, [0_c_int64_t]))
    end function

    elemental type(heddle_arg) function heddle_update(data)
        type(heddle_data), intent(in) :: data
        heddle_update = heddle_arg(3, 0, transfer(data, [0_c_int64_t]))
    end function

    elemental type(heddle_arg) function heddle_commute(data)
        type(heddle_data), intent(in) :: data
        heddle_commute = heddle_arg(4, 0, transfer(data, [0_c_int64_t]))
    end function

    elemental type(heddle_arg) function heddle_reduce(data)
        type(heddle_data), intent(in) :: data
        heddle_reduce = heddle_arg(5, 0, transfer(data, [0_c_int64_t]))
    end function

    elemental type(heddle_arg) function heddle_scratch(data)
        type(heddle_data), intent(in) :: data
        heddle_scratch = heddle_arg(6, 0, transfer(data, [0_c_int64_t]))
    end function

    elemental type(heddle_arg) function heddle_unordered(data)
        type(heddle_data), intent(in) :: data
        heddle_unordered = heddle_arg(7, 0, transfer(data, [0_c_int64_t]))
    end function

    elemental type(heddle_arg) function int_32(value)
        integer(c_int32_t), intent(in) :: value
        int_32 = tagged(16, int(value, c_int64_t))
    end function

    elemental type(heddle_arg) function int_64(value)
        integer(c_int64_t), intent(in) :: value
        int_64 = tagged(16, value)
    end function

    elemental type(heddle_arg) function heddle_double(value)
        real(c_double), intent(in) :: value
        heddle_double = tagged(17, transfer(value, 0_c_int64_t))
    end function

    elemental type(heddle_arg) function heddle_pointer(value)
        type(c_ptr), intent(in) :: value
        heddle_pointer = with_address(18, value)
    end function

    elemental type(heddle_arg) function heddle_priority(priority)
        integer, intent(in) :: priority
        heddle_priority = tagged(32, int(priority, c_int64_t))
    end function

    elemental type(heddle_arg) function heddle_flops(flops)
        real(c_double), intent(in) :: flops
        heddle_flops = tagged(33, transfer(flops, 0_c_int64_t))
    end function

    elemental type(heddle_arg) function heddle_after(task)
        type(heddle_task), intent(in) :: task
        heddle_after = heddle_arg(35, 0, transfer(task, [0_c_int64_t]))
    end function

    elemental type(heddle_arg) function heddle_on_worker(worker)
        integer, intent(in) :: worker
        heddle_on_worker = tagged(36, int(worker, c_int64_t))
    end function

    elemental type(heddle_arg) function heddle_on_kind(kind)
        integer, intent(in) :: kind
        heddle_on_kind = tagged(37, int(kind, c_int64_t))
    end function

    ! Inside a body

    recursive subroutine matrix_of_double(call, index, matrix)
        type(c_ptr), intent(in) :: call
        integer(c_int), intent(in) :: index
        real(c_double), pointer, intent(out) :: matrix(:, :)
        type(heddle_view) :: view
        view = heddle_view_of(call, index)
        nullify(matrix)
        if (view%element_size /= c_sizeof(0.0_c_double) .or. view%layers > 1) return
        call c_f_pointer(view%ptr, matrix, [max(view%ld, view%rows), view%cols])
        matrix => matrix(:view%rows, :)
    end subroutine

    recursive subroutine vector_of_double(call, index, vector)
        type(c_ptr), intent(in) :: call
        integer(c_int), intent(in) :: index
        real(c_double), pointer, intent(out) :: vector(:)
        real(c_double), pointer :: matrix(:, :)
        call matrix_of_double(call, index, matrix)
        nullify(vector)
        if (.not. associated(matrix)) return
        if (size(matrix, 2) == 1) vector => matrix(:, 1)
    end subroutine

    recursive subroutine matrix_of_float(call, index, matrix)
        type(c_ptr), intent(in) :: call
        integer(c_int), intent(in) :: index
        real(c_float), pointer, intent(out) :: matrix(:, :)
        type(heddle_view) :: view
        view = heddle_view_of(call, index)
        nullify(matrix)
        if (view%element_size /= c_sizeof(0.0_c_float) .or. view%layers > 1) return
        call c_f_pointer(view%ptr, matrix, [max(view%ld, view%rows), view%cols])
        matrix => matrix(:view%rows, :)
    end subroutine

    recursive subroutine vector_of_float(call, index, vector)
        type(c_ptr), intent(in) :: call
        integer(c_int), intent(in) :: index
        real(c_float), pointer, intent(out) :: vector(:)
        real(c_float), pointer :: matrix(:, :)
        call matrix_of_float(call, index, matrix)
        nullify(vector)
        if (.not. associated(matrix)) return
        if (size(matrix, 2) == 1) vector => matrix(:, 1)
    end subroutine

end module
